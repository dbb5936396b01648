#include "formats/correlate/reader.h"

#include <inttypes.h>

void correlation_free(struct correlation *correlation)
{
    vec_free(&correlation->functions);
    vec_free(&correlation->names);
    arena_free(&correlation->arena);
}

pk_error *correlation_section(const struct correlation_reader *reader, const char *name,
                              const struct object_section **section)
{
    if ((*section = object_find_section(&reader->object, name)))
        return NULL;
    pk_error *error = error_new(PK_NOT_FOUND, "could not find section (%s)", name);
    return error_remedy(error_headline(error, UNABLE_TO_CORRELATE),
                        "give the unstripped program; one built with -profile-correlate=binary "
                        "goes with --binary-file, and =debug-info with --debug-info");
}

pk_error *correlation_reader_open(struct correlation_reader *reader, const char *path)
{
    struct correlation *result = reader->result;
    TRY(object_open(&reader->object, &(const pk_input){.path = path}));
    struct str id = reader->object.build_id;
    TRY_ALLOC(result->path = arena_string(&result->arena, path, strlen(path)));
    TRY_ALLOC(result->build_id.data = arena_string(&result->arena, id.data, id.size));
    result->build_id.size = id.size;
    const struct object_section *counters;
    TRY(correlation_section(reader, "__llvm_prf_cnts", &counters));
    reader->counters_address = counters->address;
    result->counters_size = counters->size;
    return NULL;
}

void correlation_reader_close(struct correlation_reader *reader)
{
    debug_info_close(&reader->debug_info);
    object_close(&reader->object);
    u64_map_free(&reader->first_word_of_page);
    vec_free(&reader->taken);
}

pk_error *correlation_add(struct correlation_reader *reader, struct correlated_function function)
{
    enum { PAGE_WORDS = 16 };
    uint64_t word = function.counter_offset / 64;
    const uint64_t *page =
        u64_map_insert(&reader->first_word_of_page, word / PAGE_WORDS, reader->taken.count);
    TRY_ALLOC(page);
    while (reader->taken.count < *page + PAGE_WORDS)
        TRY_ALLOC(vec_push(&reader->taken, 0));
    uint64_t *taken = &reader->taken.items[*page + (word % PAGE_WORDS)];
    uint64_t bit = UINT64_C(1) << (function.counter_offset % 64);
    if (!(*taken & bit))
        TRY_ALLOC(vec_push(&reader->result->functions, function));
    *taken |= bit;
    return NULL;
}

pk_error *correlation_warn(struct correlation_reader *reader, pk_error *warning)
{
    bool is_shown = ++reader->warning_count <= reader->max_warnings || !reader->max_warnings;
    return warn(is_shown ? reader->env : NULL, warning);
}

pk_error *correlation_finish(struct correlation_reader *reader, const char *place)
{
    if (reader->max_warnings && reader->warning_count > reader->max_warnings)
        TRY(warn(reader->env, error_new(PK_NOTICE, "Suppressed %" PRIu64 " additional warnings",
                                        reader->warning_count - reader->max_warnings)));
    if (reader->result->functions.count)
        return NULL;
    pk_error *error =
        error_new(PK_NOT_FOUND, "could not find any profile data metadata in %s", place);
    return error_remedy(error_headline(error, UNABLE_TO_CORRELATE),
                        "give the unstripped program, built with -g -mllvm "
                        "-profile-correlate=debug-info for --debug-info");
}

static bool has_bytes(const struct object *object, const char *name)
{
    const struct object_section *section = object_find_section(object, name);
    return section && section->file_size;
}

static pk_error *read_as(struct correlation_reader *reader, pk_correlation_kind kind)
{
    bool any = kind == PK_CORRELATE_ANY;
    if (kind == PK_CORRELATE_BINARY || (any && has_bytes(&reader->object, "__llvm_covdata")))
        return read_profile_sections(reader, "__llvm_covdata", "__llvm_covnames");
    if (any && has_bytes(&reader->object, "__llvm_prf_data"))
        return read_profile_sections(reader, "__llvm_prf_data", "__llvm_prf_names");
    return read_debug_probes(reader, NULL);
}

pk_error *correlation_read(const pk_env *env, const char *path, pk_correlation_kind kind,
                           uint32_t max_warnings, struct correlation *correlation)
{
    SCOPED(correlation_reader_close)
    struct correlation_reader reader = {
        .env = env, .result = correlation, .max_warnings = max_warnings};
    pk_error *error = correlation_reader_open(&reader, path);
    return error_in_file(error ? error : read_as(&reader, kind), path);
}

pk_error *correlation_read_any(const pk_env *env, const char *path, struct correlation *correlation)
{
    const pk_env quiet = {.threads = parallel_workers(env)};
    return correlation_read(&quiet, path, PK_CORRELATE_ANY, 0, correlation);
}
