/* The content of the ext-binary sections other than the summary and the functions. */
#include "base/u64_map.h"
#include "formats/sample/ext.h"

enum { MIN_FRAME_SIZE = 3, MIN_OFFSET_SIZE = 2 };

static struct cursor cursor_in(const struct ext_section *section)
{
    return cursor_over(section->content.data, section->content.size);
}

static pk_error *check_end(const struct ext_section *section, const struct cursor *cursor)
{
    if (!cursor->failed && !cursor_left(cursor))
        return NULL;
    return ext_fault_in(section, error_new(PK_MALFORMED, "the %s is %s than its content",
                                           ext_type_name(section->type),
                                           cursor->failed ? "shorter" : "longer"));
}

pk_error *ext_read_names(const struct ext_section *section, struct name_table *names)
{
    if (!section)
        return NULL;
    enum name_encoding encoding = section->flags & EXT_NAMES_FIXED_MD5 ? NAMES_FIXED_MD5
                                  : section->flags & EXT_NAMES_MD5     ? NAMES_ULEB_MD5
                                                                       : NAMES_PLAIN;
    struct cursor cursor = cursor_in(section);
    TRY(ext_fault_in(section, name_table_read(&cursor, encoding, names)));
    return check_end(section, &cursor);
}

static pk_error *read_context(struct cursor *cursor, const struct binary_tables *tables,
                              struct sample_work *work, struct sample_function *context)
{
    uint64_t count = cursor_uleb(cursor);
    if (!count || !cursor_has(cursor, count, MIN_FRAME_SIZE))
        return error_new(PK_MALFORMED, "a context has no frames, or more than its section holds");
    struct sample_frame *frames = sample_alloc(work, count, sizeof *frames);
    TRY_ALLOC(frames);
    for (size_t i = 0; i < count; i++) {
        if (!binary_name_at(tables, cursor_uleb(cursor), &frames[i].name))
            return binary_bad_index();
        uint64_t line = cursor_uleb(cursor);
        uint64_t discriminator = cursor_uleb(cursor);
        if (line > SAMPLE_MAX_LINE || discriminator > UINT32_MAX)
            return binary_bad_line();
        frames[i].site = i + 1 < count ? sample_loc_of((uint32_t)line, (uint32_t)discriminator) : 0;
    }
    *context = (struct sample_function){
        .node.name = frames[count - 1].name, .frames = frames, .frame_count = (uint32_t)count};
    return NULL;
}

pk_error *ext_read_contexts(const struct ext_section *section, const struct binary_tables *tables,
                            struct sample_work *work, sample_functions *contexts)
{
    if (!section)
        return NULL;
    struct cursor cursor = cursor_in(section);
    uint64_t count = cursor_uleb(&cursor);
    if (cursor_has(&cursor, count, 1 + MIN_FRAME_SIZE))
        TRY_ALLOC(vec_reserve(contexts, count));
    for (; count && !cursor.failed; count--)
        TRY(ext_fault_in(section,
                         read_context(&cursor, tables, work, &contexts->items[contexts->count++])));
    return check_end(section, &cursor);
}

pk_error *ext_read_offsets(const struct ext_section *section, uint64_t size, ext_offsets *offsets)
{
    if (!section)
        return NULL;
    struct cursor cursor = cursor_in(section);
    uint64_t count = cursor_uleb(&cursor);
    if (cursor_has(&cursor, count, MIN_OFFSET_SIZE))
        TRY_ALLOC(vec_reserve(offsets, count));
    bool rising = true;
    for (uint64_t last = 0; count && !cursor.failed; count--) {
        uint64_t index = cursor_uleb(&cursor);
        uint64_t offset = cursor_uleb(&cursor);
        if (offset >= size)
            return ext_fault_in(section,
                                error_new(PK_MALFORMED, "a function lies outside its section"));
        offsets->items[offsets->count++] = (struct keyed){offset, index};
        rising &= offset >= last;
        last = offset;
    }
    TRY(check_end(section, &cursor));
    TRY_ALLOC(rising || sort_keyed(offsets->items, offsets->count));
    return NULL;
}

struct metadata_reader {
    struct cursor cursor;
    const struct binary_tables *tables;
    uint64_t flags;
};

/* With a NULL node it only steps over the entry. */
static pk_error *read_node_metadata(struct metadata_reader *reader, pk_sample_node *node,
                                    unsigned depth)
{
    struct cursor *cursor = &reader->cursor;
    uint64_t checksum = reader->flags & EXT_METADATA_CHECKSUMS ? cursor_uleb(cursor) : 0;
    uint64_t attributes = reader->flags & EXT_METADATA_ATTRIBUTES ? cursor_uleb(cursor) : 0;
    if (depth > PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    if (node) {
        node->checksum = checksum;
        node->attributes = (uint32_t)attributes;
    }
    if (reader->tables->contexts)
        return NULL;
    for (uint64_t count = cursor_uleb(cursor); count && !cursor->failed; count--) {
        uint64_t line = cursor_uleb(cursor);
        sample_loc site = sample_loc_of((uint32_t)line, (uint32_t)cursor_uleb(cursor));
        name_id name;
        if (!binary_name_at(reader->tables, cursor_uleb(cursor), &name))
            return binary_bad_index();
        pk_sample_node *inlinee =
            node ? sample_find_inlinee(node, site & reader->tables->mask, name) : NULL;
        TRY(read_node_metadata(reader, inlinee, depth + 1));
    }
    return NULL;
}

/* Until they are settled, the functions of one context share the frames of its table entry. */
static uint64_t identity_of(const struct sample_function *function)
{
    return function->frames ? (uintptr_t)function->frames : function->node.name;
}

pk_error *ext_read_metadata(const struct ext_section *section, const struct binary_tables *tables,
                            const sample_functions *functions)
{
    SCOPED(u64_map_free) struct u64_map places = {0};
    TRY_ALLOC(hash_index_reserve(&places.index, functions->count));
    for (size_t i = 0; i < functions->count; i++)
        TRY_ALLOC(u64_map_insert(&places, identity_of(&functions->items[i]), i));
    struct metadata_reader reader = {cursor_in(section), tables, section->flags};
    while (cursor_left(&reader.cursor) && !reader.cursor.failed) {
        struct sample_function key;
        TRY(ext_fault_in(section, binary_function_at(tables, cursor_uleb(&reader.cursor), &key)));
        const uint64_t *place = u64_map_find(&places, identity_of(&key));
        pk_sample_node *node = place ? &functions->items[*place].node : NULL;
        TRY(ext_fault_in(section, read_node_metadata(&reader, node, 0)));
    }
    return check_end(section, &reader.cursor);
}

pk_error *ext_read_symbols(const struct ext_section *section, uint64_t limit, struct arena *arena,
                           sample_texts *symbols)
{
    struct cursor cursor = cursor_in(section);
    for (; cursor_left(&cursor) && !cursor.failed; limit--) {
        if (!limit)
            return NULL;
        TRY_ALLOC(sample_texts_add(symbols, arena, cursor_c_string(&cursor)));
    }
    return check_end(section, &cursor);
}
