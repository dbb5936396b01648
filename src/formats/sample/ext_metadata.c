/* The section of checksums and attributes, which lists the functions in any order. */
#include "formats/sample/ext.h"
#include "formats/sample/numbers.h"

struct metadata {
    const struct ext_section *section;
    const struct binary_tables *tables;
    const sample_functions *functions;
    uint64_t *starts; /* by entry: where its values are in the section, or 0 */
};

/* With a NULL node it only steps over the values. */
static pk_error *read_node(const struct metadata *job, struct cursor *cursor, pk_sample_node *node,
                           unsigned depth)
{
    uint64_t flags = job->section->flags;
    uint64_t checksum = flags & EXT_METADATA_CHECKSUMS ? cursor_uleb(cursor) : 0;
    uint64_t attributes = flags & EXT_METADATA_ATTRIBUTES ? cursor_uleb(cursor) : 0;
    if (depth > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    if (node) {
        node->checksum = checksum;
        node->attributes = (uint32_t)attributes;
    }
    if (job->tables->contexts)
        return NULL;
    for (uint64_t count = cursor_uleb(cursor); count && !cursor->failed; count--) {
        uint64_t line = cursor_uleb(cursor);
        sample_loc site = sample_loc_of((uint32_t)line, (uint32_t)cursor_uleb(cursor));
        name_id name;
        if (!binary_name_at(job->tables, cursor_number(cursor), &name))
            return binary_bad_index();
        pk_sample_node *inlinee =
            node ? sample_find_inlinee(node, site & job->tables->mask, name) : NULL;
        TRY(read_node(job, cursor, inlinee, depth + 1));
    }
    return NULL;
}

static pk_error *find_starts(const struct metadata *job)
{
    struct cursor cursor = ext_cursor_in(job->section);
    while (cursor_left(&cursor) && !cursor.failed) {
        uint64_t entry = cursor_number(&cursor);
        if (entry >= binary_entry_count(job->tables))
            return binary_bad_index();
        job->starts[entry] = cursor.pos;
        TRY(read_node(job, &cursor, NULL, 0));
    }
    return ext_check_end(job->section, cursor);
}

static pk_error *apply(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct metadata *job = context;
    struct cursor cursor = ext_cursor_in(job->section);
    for (size_t i = begin; i < end; i++) {
        struct sample_function *function = &job->functions->items[i];
        cursor.pos = job->starts[function->entry];
        if (cursor.pos)
            TRY(read_node(job, &cursor, &function->node, 0));
    }
    return NULL;
}

pk_error *ext_read_metadata(const pk_env *env, const struct ext_section *section,
                            const struct binary_tables *tables, const sample_functions *functions)
{
    AUTO_FREE uint64_t *starts = NEW_ZEROED(uint64_t, binary_entry_count(tables));
    TRY_ALLOC(starts);
    struct metadata job = {section, tables, functions, starts};
    TRY(ext_fault_in(section, find_starts(&job)));
    return parallel_ranges(env, functions->count,
                           tables->contexts ? SAMPLE_LIGHT_GRAIN : 8 * SAMPLE_GRAIN, apply, &job);
}
