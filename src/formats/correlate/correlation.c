#include "formats/correlate/reader.h"

#include <inttypes.h>

void correlation_free(struct correlation *correlation)
{
    vec_free(&correlation->functions);
    vec_free(&correlation->names);
    arena_free(&correlation->arena);
}

pk_error *correlation_section(const struct correlation_reader *reader, enum section_role role,
                              const struct object_section **section)
{
    if ((*section = object_find_role(reader->object, role)))
        return NULL;
    pk_error *error = error_new(PK_NOT_FOUND, "could not find section (%s)",
                                section_role_name(role, reader->object->format));
    return error_remedy(
        error_headline(error, UNABLE_TO_CORRELATE),
        "give the unstripped program; one built with -profile-correlate=binary "
        "goes with " SETTING(binary_files) ", and =debug-info with " SETTING(debug_info_files));
}

/* On Windows, the runtime finds these sections by a byte of its own at each end. */
struct address_span raw_span_of(const struct object *object, const struct object_section *section)
{
    uint64_t marker = object->format == OBJECT_COFF;
    if (!section || section->size < 2 * marker)
        return (struct address_span){0};
    return (struct address_span){section->address + marker, section->size - (2 * marker)};
}

pk_error *correlation_reader_open(struct correlation_reader *reader)
{
    const struct object *object = reader->object;
    struct correlation *result = reader->result;
    struct str id = object->build_id;
    TRY_ALLOC(result->path = arena_string(&result->arena, object->path, strlen(object->path)));
    TRY_ALLOC(result->build_id.data = arena_string(&result->arena, id.data, id.size));
    result->build_id.size = id.size;
    const struct object_section *section;
    TRY(correlation_section(reader, ROLE_COUNTERS, &section));
    struct address_span counters = raw_span_of(object, section);
    reader->counters_address = counters.address;
    result->counters_size = counters.size;
    result->may_end_within_counter = counters.size != section->size;
    return NULL;
}

void correlation_reader_close(struct correlation_reader *reader)
{
    debug_info_close(&reader->debug_info);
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

pk_error *correlation_warn_of_loss(struct correlation_reader *reader, pk_error *warning)
{
    reader->has_losses = true;
    return correlation_warn(reader, error_as_loss(warning));
}

pk_error *correlation_finish(struct correlation_reader *reader, const char *place)
{
    if (reader->max_warnings && reader->warning_count > reader->max_warnings) {
        pk_error *rest = error_new(PK_NOTICE, "Suppressed %" PRIu64 " additional warnings",
                                   reader->warning_count - reader->max_warnings);
        TRY(warn(reader->env, reader->has_losses ? error_as_loss(rest) : rest));
    }
    if (reader->result->functions.count)
        return NULL;
    pk_error *error =
        error_new(PK_NOT_FOUND, "could not find any profile data metadata in %s", place);
    return error_remedy(error_headline(error, UNABLE_TO_CORRELATE),
                        "give the unstripped program, built with -g -mllvm "
                        "-profile-correlate=debug-info for " SETTING(debug_info_files));
}

static bool has_bytes(const struct object *object, enum section_role role)
{
    const struct object_section *section = object_find_role(object, role);
    return section && section->file_size;
}

static pk_error *read_as(struct correlation_reader *reader, pk_correlation_kind kind)
{
    bool any = kind == PK_CORRELATE_ANY;
    if (kind == PK_CORRELATE_BINARY || (any && has_bytes(reader->object, ROLE_COVDATA)))
        return read_profile_sections(reader, ROLE_COVDATA, ROLE_COVNAMES);
    if (any && has_bytes(reader->object, ROLE_DATA))
        return read_profile_sections(reader, ROLE_DATA, ROLE_NAMES);
    return read_debug_probes(reader, NULL);
}

pk_error *correlation_read(const pk_env *env, const struct object *object, pk_correlation_kind kind,
                           uint32_t max_warnings, struct correlation *correlation)
{
    SCOPED(correlation_reader_close)
    struct correlation_reader reader = {env, correlation, object, .max_warnings = max_warnings};
    TRY(correlation_reader_open(&reader));
    return read_as(&reader, kind);
}

pk_error *correlation_read_any(const pk_env *env, const struct object *object,
                               struct correlation *correlation)
{
    const pk_env quiet = {.threads = parallel_workers(env)};
    return correlation_read(&quiet, object, PK_CORRELATE_ANY, 0, correlation);
}
