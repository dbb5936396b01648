#include "formats/sample/read.h"

#include "formats/identify.h"
#include "formats/sample/binary.h"

enum { BASE_DISCRIMINATOR_BITS = 8, BITS_PER_PASS = 6 };

static bool is_binary(struct str head, pk_sample_format *format)
{
    struct cursor cursor = cursor_over(head.data, head.size);
    uint64_t magic = cursor_uleb(&cursor);
    if (magic == SAMPLE_MAGIC_BINARY)
        *format = PK_SAMPLE_BINARY;
    else if (magic == SAMPLE_MAGIC_EXT)
        *format = PK_SAMPLE_EXT_BINARY;
    else if (magic == SAMPLE_MAGIC_COMPACT)
        *format = PK_SAMPLE_COMPACT;
    else if (str_starts_with(head, STR("adcg")) && str_find(head, '\0') < head.size)
        *format = PK_SAMPLE_GCC;
    else
        return false;
    return true;
}

const char *sample_format_name(pk_sample_format format)
{
    static const char *const names[] = {
        [PK_SAMPLE_EXT_BINARY] = "ext-binary",
        [PK_SAMPLE_BINARY] = "binary",
        [PK_SAMPLE_TEXT] = "text",
        [PK_SAMPLE_GCC] = "GCC",
        [PK_SAMPLE_COMPACT] = "compact binary",
    };
    return names[format];
}

sample_loc sample_loc_mask(const pk_sample_read_options *options, uint32_t flags)
{
    if (!(flags & PK_SAMPLE_FLOW_SENSITIVE) || options->pass == PK_SAMPLE_PASS_LAST)
        return UINT64_MAX;
    unsigned bits =
        BASE_DISCRIMINATOR_BITS + (BITS_PER_PASS * (options->pass - PK_SAMPLE_PASS_BASE));
    return sample_loc_of(UINT32_MAX, (UINT32_C(1) << bits) - 1);
}

pk_error *sample_read_error(pk_error *error, const char *path)
{
    switch (error ? pk_error_code(error) : PK_NO_MEMORY) {
    case PK_TRUNCATED:
        error = error_headline(error, "Truncated profile data");
        break;
    case PK_MALFORMED:
        error = error_headline(error, "Malformed sample profile data");
        break;
    case PK_UNSUPPORTED:
        error = error_headline(error, "Unsupported sample profile format version");
        break;
    case PK_UNRECOGNIZED:
    case PK_EMPTY:
        error = error_headline(error, "Unrecognized sample profile encoding format");
        break;
    default:
        break;
    }
    return error_in_file(error, path);
}

pk_error *sample_format_of(struct input_file *infile, pk_sample_format *format)
{
    if (is_binary(input_file_head(infile), format))
        return NULL;
    *format = PK_SAMPLE_TEXT;
    pk_kind kind;
    TRY(identify_input(infile, &kind));
    if (kind == PK_KIND_SAMPLE)
        return NULL;
    if (kind == PK_KIND_EMPTY)
        return error_new(PK_EMPTY, "the file is empty");
    if (kind == PK_KIND_UNKNOWN)
        return error_remedy(error_new(PK_UNRECOGNIZED, "the file is no profile"),
                            "a text profile starts with a line such as 'main:100:1'");
    pk_error *error = error_new(PK_INCOMPATIBLE, "it is %s profile",
                                kind == PK_KIND_INSTR ? "an instrumentation" : "a MemProf");
    error = error_headline(error, "Unrecognized sample profile encoding format");
    return error_remedy(error, "do not use %s for it, and give only one kind of profile in a call",
                        OPERATION(pk_sample_read));
}

static pk_error *read_any_format(struct sample_reading *reading)
{
    reading->flags = reading->options->flow_sensitive ? PK_SAMPLE_FLOW_SENSITIVE : 0;
    TRY(sample_format_of(reading->infile, &reading->format));
    if (reading->format == PK_SAMPLE_TEXT) {
        TRY(sample_read_text(reading));
    } else if (reading->format == PK_SAMPLE_EXT_BINARY) {
        TRY(sample_read_ext(reading));
    } else {
        TRY(reading->format == PK_SAMPLE_GCC ? sample_read_gcc(reading)
                                             : sample_read_binary(reading));
    }
    return input_file_check_unchanged(reading->infile);
}

pk_error *sample_read(struct sample_reading *reading)
{
    return sample_read_error(read_any_format(reading), reading->infile->path);
}

void sample_reading_free(struct sample_reading *reading)
{
    vec_free(&reading->functions);
    vec_free(&reading->symbols);
    vec_free(&reading->unkept);
    sample_origins_free(&reading->origins);
    vec_free(&reading->names);
}

pk_error *sample_reading_take_names(sample_texts *own_names, struct name_pool *pool,
                                    pk_sample_profile *profile)
{
    if (!own_names->count)
        return name_pool_take(pool, &profile->texts, &profile->names, &profile->name_count);
    profile->names = own_names->items;
    profile->name_count = own_names->count;
    *own_names = (sample_texts){0};
    return NULL;
}

pk_error *sample_reading_normalize(const pk_env *env, bool has_own_names,
                                   pk_sample_profile *profile)
{
    TRY(has_own_names ? sample_normalize_tidy(env, profile) : sample_normalize(env, profile));
    return sample_join_namesakes(env, profile);
}

pk_error *sample_load_options(const pk_sample_read_options *given, pk_sample_read_options *options)
{
    TRY(OPTIONS_LOAD(options, given));
    if (options->pass > PK_SAMPLE_PASS_3)
        return error_new(PK_INVALID_ARGUMENT, "there is no such discriminator pass");
    return NULL;
}

pk_error *sample_load(const pk_env *env, struct input_file *infile,
                      const pk_sample_read_options *options, pk_sample_profile **profile)
{
    SCOPED(sample_profile_release) pk_sample_profile *loaded = NULL;
    SCOPED(name_pool_release) struct name_pool *pool = name_pool_new();
    TRY_ALLOC(pool);
    TRY(sample_profile_new(&loaded));
    SCOPED(sample_reading_free)
    struct sample_reading reading = {.env = env,
                                     .options = options,
                                     .infile = infile,
                                     .pool = pool,
                                     .workers = per_worker_from(&loaded->workers, 0),
                                     .is_alone = true};
    TRY(sample_read(&reading));
    loaded->functions = reading.functions;
    loaded->symbols = reading.symbols;
    loaded->unkept = reading.unkept;
    loaded->origins = reading.origins;
    loaded->flags = reading.flags;
    loaded->has_stored_summary = reading.has_summary;
    loaded->stored_summary = reading.summary;
    reading = (struct sample_reading){.names = reading.names};
    TRY(sample_sort_symbols(env, loaded));
    bool has_own_names = reading.names.count > 0;
    TRY(sample_reading_take_names(&reading.names, pool, loaded));
    TRY(sample_reading_normalize(env, has_own_names, loaded));
    *profile = sample_profile_move(&loaded);
    return NULL;
}
