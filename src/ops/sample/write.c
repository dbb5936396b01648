/* Writing a sample profile: what the format and the target can hold, and the size limit. */
#include "formats/sample/write.h"
#include "base/output.h"

#include "base/md5.h"
#include "base/sort.h"
#include "formats/sample/gcc.h"
#include "formats/sample/read.h"
#include "formats/sample/text_line.h"

#include <inttypes.h>
#include <math.h>

static pk_error *cannot_write(const struct sample_writing *writing, const char *what,
                              const char *remedy)
{
    pk_error *error = error_new(PK_UNSUPPORTED, "the %s format cannot hold %s",
                                sample_format_name(writing->options.format), what);
    error = error_headline(error, "Profile encoding format unsupported for writing operations");
    return error_in_file(error_remedy(error, "%s", remedy), output_path(writing->output));
}

static pk_error *check_target(const pk_sample_write_options *options, bool is_used, uint32_t since,
                              const char *feature)
{
    if (!is_used || sample_target_reads(options, since))
        return NULL;
    return error_remedy(
        error_new(PK_UNSUPPORTED, "LLVM %" PRIu32 " cannot read %s", options->target_llvm, feature),
        "write for LLVM %" PRIu32 " or newer", since);
}

static pk_error *check_kind(const struct sample_writing *writing)
{
    const pk_sample_write_options *options = &writing->options;
    uint32_t flags = writing->profile->flags;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    if (options->format >= PK_SAMPLE_COMPACT)
        return error_new(PK_INVALID_ARGUMENT, "there is no writer for that format");
    if (!is_ext && options->format != PK_SAMPLE_TEXT &&
        flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES))
        return cannot_write(writing,
                            flags & PK_SAMPLE_PROBES ? "pseudo-probes" : "calling contexts",
                            "write ext-binary or text");
    if (options->format == PK_SAMPLE_GCC && !gcc_version_is_known(options->gcov_version))
        return error_remedy(error_new(PK_INVALID_ARGUMENT, "there is no gcov version %" PRIu32,
                                      options->gcov_version),
                            "use 1, 2, 3 or *704");
    TRY(check_target(options, is_ext, LLVM_WITH_EXT_BINARY, "the ext-binary format"));
    TRY(check_target(options, is_ext && options->md5, LLVM_WITH_MD5, "MD5 names"));
    TRY(check_target(options, is_ext && flags & PK_SAMPLE_FLOW_SENSITIVE, LLVM_WITH_FLOW_SENSITIVE,
                     "flow-sensitive discriminators"));
    return check_target(options, flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES),
                        LLVM_WITH_METADATA, "calling contexts or pseudo-probes");
}

static pk_error *check_locations(const struct sample_writing *writing)
{
    const struct sample_census *census = writing->census;
    bool is_gcc = writing->options.format == PK_SAMPLE_GCC;
    if (writing->options.format != PK_SAMPLE_TEXT &&
        (census->wide_lines || (is_gcc && census->wide_call_sites)))
        return cannot_write(writing, "a line offset over 65535", "write text");
    if (is_gcc && census->wide_discriminators)
        return cannot_write(writing, "a discriminator over 65535",
                            "shorten them with --profile-isfs --fs-discriminator-pass=Base");
    return NULL;
}

static bool holds_origins(const pk_sample_write_options *options)
{
    return options->format == PK_SAMPLE_GCC && options->gcov_version == GCC_VERSION_WITH_FILES;
}

static pk_error *check_namesakes(const struct sample_writing *writing)
{
    const pk_sample_profile *profile = writing->profile;
    if (!profile->origins.has_files || holds_origins(&writing->options))
        return NULL;
    for (size_t i = 0; i < profile->name_count; i++) {
        struct str name =
            sample_unqualified(&profile->origins, profile->names[i], profile->keys[i]);
        if (!writing->census->names[i] || name.size == profile->names[i].size)
            continue;
        struct str first = sample_origin_of(&profile->origins, name, md5_key(name)).file;
        struct str other =
            sample_origin_of(&profile->origins, profile->names[i], profile->keys[i]).file;
        pk_error *error = error_new(
            PK_UNSUPPORTED, "only gcov version 3 can tell %.*s in %.*s from its namesake in %.*s",
            STR_EXCERPT(name), STR_EXCERPT(first), STR_EXCERPT(other));
        return error_remedy(
            error, "write --gcc --gcov-version=3, or convert each input first to add them up");
    }
    return NULL;
}

/* Text that would read back as something else. */
static bool breaks_text_header(const struct sample_function *function, struct str name)
{
    return !function->frame_count && name.size && (*name.data == '#' || text_strip_brackets(&name));
}

static pk_error *check_names(const struct sample_writing *writing)
{
    const pk_sample_profile *profile = writing->profile;
    bool is_text = writing->options.format == PK_SAMPLE_TEXT;
    for (size_t i = 0; !writing->options.md5 && i < profile->name_count; i++) {
        struct str name = profile->names[i];
        if (writing->census->names[i] && is_text &&
            (!name.size || str_find(name, '\n') < name.size || str_trim(name).size != name.size))
            return cannot_write(writing,
                                "a name that is empty, has a line break, or has a space at an end",
                                "write ext-binary");
        if (writing->census->names[i] && !is_text && str_find(name, '\0') < name.size)
            return cannot_write(writing, "a name with a NUL byte", "rename it, or write text");
    }
    for (size_t i = 0; is_text && i < profile->functions.count; i++)
        if (breaks_text_header(&profile->functions.items[i],
                               profile->names[profile->functions.items[i].node.name]))
            return cannot_write(writing, "a function whose name starts with # or [",
                                "write ext-binary");
    return NULL;
}

static bool uses_md5_only_names(const struct sample_writing *writing)
{
    for (name_id name = 0; name < writing->profile->name_count; name++)
        if (writing->census->names[name] && sample_name_is_key(writing->profile, name))
            return true;
    return false;
}

static pk_error *warn_of_equal_keys(const struct sample_writing *writing)
{
    const pk_sample_profile *profile = writing->profile;
    AUTO_FREE VEC(struct keyed) keys = {0};
    for (size_t i = 0; i < profile->name_count; i++)
        if (writing->census->names[i])
            TRY_ALLOC(vec_push(&keys, (struct keyed){profile->keys[i], i}));
    TRY_ALLOC(sort_keyed(keys.items, keys.count));
    for (size_t i = 1; i < keys.count; i++)
        if (keys.items[i - 1].key == keys.items[i].key)
            TRY(warn(writing->env,
                     error_remedy(error_new(PK_CONFLICT,
                                            "%.*s and %.*s have one MD5, and will be read as one",
                                            STR_EXCERPT(profile->names[keys.items[i - 1].value]),
                                            STR_EXCERPT(profile->names[keys.items[i].value])),
                                  "write plain names")));
    return NULL;
}

static pk_error *warn_if(const struct sample_writing *writing, bool is_lost, const char *what,
                         const char *remedy)
{
    if (!is_lost)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE, "the %s output leaves out %s",
                                  sample_format_name(writing->options.format), what);
    return warn(writing->env, error_remedy(warning, "%s", remedy));
}

static pk_error *warn_of_omissions(const struct sample_writing *writing,
                                   const pk_sample_write_options *asked)
{
    const pk_sample_profile *profile = writing->profile;
    const pk_sample_write_options *options = &writing->options;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    for (size_t i = 0; i < profile->unkept.count; i++)
        TRY(warn(writing->env, error_new(PK_NOTICE, "the output leaves out %.*s",
                                         STR_ARG(profile->unkept.items[i]))));
    if (!is_ext && profile->symbols.count)
        TRY(warn(writing->env,
                 error_new(PK_UNSUPPORTED,
                           "Profile Symbol list is not empty but the output format is "
                           "not ExtBinary format. The list will be lost in the output. ")));
    TRY(warn_if(writing, writing->census->vtables && options->drop_vtables && !asked->drop_vtables,
                "the vtable counts", "only ext-binary and text for LLVM 22 or newer hold them"));
    TRY(warn_if(writing, !is_ext && profile->flags & PK_SAMPLE_PARTIAL,
                "that the profile is partial", "only ext-binary says so"));
    TRY(warn_if(writing, !is_ext && profile->flags & PK_SAMPLE_FLOW_SENSITIVE,
                "that discriminators are flow-sensitive", "read it with --profile-isfs"));
    TRY(warn_if(writing, writing->census->attributes && !writing->with_attributes,
                "the attributes of a profile that is neither context-sensitive nor pre-inlined",
                "text for LLVM 14 or newer holds them"));

    TRY(warn_if(writing, profile->origins.by_name.count && !holds_origins(options),
                "the source files and timestamps of functions",
                "only --gcc --gcov-version=3 holds them"));
    return warn_if(writing, asked->split_layout && !options->split_layout, "the split layout",
                   "ext-binary has it from LLVM 12, and text from LLVM 20");
}

/* Turns the caller's wishes into exactly what will be written. */
static void resolve_options(struct sample_writing *writing)
{
    pk_sample_write_options *options = &writing->options;
    uint32_t flags = writing->profile->flags;
    bool is_ext = options->format == PK_SAMPLE_EXT_BINARY;
    bool is_text = options->format == PK_SAMPLE_TEXT;
    options->gcov_version = options->gcov_version ? options->gcov_version : GCC_DEFAULT_VERSION;
    options->md5 =
        is_ext && (options->md5 || flags & PK_SAMPLE_MD5 || uses_md5_only_names(writing));
    options->force_vtables =
        !options->drop_vtables && (writing->census->vtables || options->force_vtables);
    options->drop_vtables = !options->force_vtables;
    options->split_layout &=
        (is_ext || is_text) &&
        sample_target_reads(options, is_ext ? LLVM_WITH_SPLIT_SECTIONS : LLVM_WITH_FLAT_LINES);
    writing->with_attributes =
        sample_target_reads(options, LLVM_WITH_METADATA) &&
        (is_text || (is_ext && flags & (PK_SAMPLE_CONTEXTS | PK_SAMPLE_PRE_INLINED)));
}

static struct sample_census census_for(const pk_sample_write_options *options, bool with_vtables)
{
    return (struct sample_census){.with_vtables = with_vtables,
                                  .with_summary = options->format != PK_SAMPLE_TEXT,
                                  .by_context = options->summary_by_context};
}

static pk_error *write_format(const struct sample_writing *writing)
{
    switch (writing->options.format) {
    case PK_SAMPLE_TEXT:
        return sample_write_text(writing);
    case PK_SAMPLE_BINARY:
        return sample_write_binary(writing);
    case PK_SAMPLE_GCC:
        return sample_write_gcc(writing);
    default:
        return sample_write_ext(writing);
    }
}

static pk_error *write_hottest(struct sample_writing writing, size_t count, pk_output *output)
{
    const sample_functions *all = writing.functions;
    AUTO_FREE bool *kept = NEW_ZEROED(bool, all->count);
    AUTO_FREE sample_functions hottest = {0};
    TRY_ALLOC(kept);
    for (size_t i = 0; i < count; i++)
        kept[writing.order[i]] = true;
    for (size_t i = 0; i < all->count; i++)
        if (kept[i])
            TRY_ALLOC(vec_push(&hottest, all->items[i]));
    AUTO_FREE uint32_t *order = NULL;
    TRY(sample_order_by_total(&hottest, &order));
    SCOPED(sample_census_free)
    struct sample_census census = census_for(&writing.options, writing.options.force_vtables);
    TRY(sample_take_census(writing.env, &hottest, writing.profile->name_count, &census));
    writing.functions = &hottest;
    writing.order = order;
    writing.census = &census;
    writing.output = output;
    return write_format(&writing);
}

/* Cold functions are small, so LLVM's guess at how many fit falls with the square of the excess. */
static pk_error *write_within_limit(const struct sample_writing *writing)
{
    uint64_t limit = writing->options.size_limit;
    size_t count = writing->functions->count;
    do {
        SCOPED(output_release) pk_output *trial = NULL;
        TRY(pk_output_open_memory(&trial));
        TRY(write_hottest(*writing, count, trial));
        size_t size;
        const void *bytes = pk_output_data(trial, &size);
        if (size <= limit)
            return pk_output_write(writing->output, bytes, size);
        double share = (double)limit / (double)size;
        size_t guess = (size_t)round((double)count * share * share);
        count = count ? MIN(guess, count - 1) : 0;
    } while (count);
    pk_error *error = error_new(PK_LIMIT, "no function is left within %" PRIu64 " bytes", limit);
    return error_remedy(error_headline(error, "Too much profile data"), "raise the size limit");
}

pk_error *pk_sample_write(const pk_env *env, const pk_sample_profile *profile,
                          const pk_sample_write_options *options, pk_output *output)
{
    pk_sample_write_options asked;
    TRY(options_load(&asked, sizeof asked, options));
    asked.drop_vtables &= asked.format == PK_SAMPLE_EXT_BINARY;
    bool holds_vtables = (asked.format == PK_SAMPLE_EXT_BINARY || asked.format == PK_SAMPLE_TEXT) &&
                         sample_target_reads(&asked, LLVM_WITH_VTABLES) && !asked.drop_vtables;
    SCOPED(sample_census_free) struct sample_census census = census_for(&asked, holds_vtables);
    TRY(sample_take_census(env, &profile->functions, profile->name_count, &census));
    AUTO_FREE uint32_t *order = NULL;
    TRY(sample_order_by_total(&profile->functions, &order));
    struct sample_writing writing = {.env = env,
                                     .profile = profile,
                                     .functions = &profile->functions,
                                     .order = order,
                                     .census = &census,
                                     .options = asked,
                                     .output = output};
    writing.options.drop_vtables = !holds_vtables;
    resolve_options(&writing);
    TRY(check_kind(&writing));
    TRY(check_locations(&writing));
    TRY(check_names(&writing));
    TRY(check_namesakes(&writing));
    bool is_for_reading = asked.format == PK_SAMPLE_TEXT && !asked.target_llvm;
    if (asked.format != PK_SAMPLE_EXT_BINARY && !is_for_reading && uses_md5_only_names(&writing))
        TRY(warn(env, error_remedy(error_new(PK_NOTICE, "names known only by their MD5 are written "
                                                        "as numbers, which no compiler will match"),
                                   "write ext-binary")));
    if (writing.options.md5)
        TRY(warn_of_equal_keys(&writing));
    TRY(warn_of_omissions(&writing, &asked));
    return asked.size_limit ? write_within_limit(&writing) : write_format(&writing);
}
