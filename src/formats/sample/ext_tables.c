/* The content of the ext-binary sections that are lists: names, contexts, offsets and symbols. */
#include "formats/sample/ext.h"
#include "formats/sample/numbers.h"

enum { MIN_OFFSET_SIZE = 2, CONTEXTS_PER_TASK = 2048 };

pk_error *ext_check_end(const struct ext_section *section, struct cursor cursor)
{
    if (!cursor.failed && !cursor_left(&cursor))
        return NULL;
    return ext_fault_in(section, error_new(PK_MALFORMED, "the %s is %s than its content",
                                           ext_type_name(section->type),
                                           cursor.failed ? "shorter" : "longer"));
}

pk_error *ext_read_names(const pk_env *env, struct ext_file *file,
                         const struct ext_section *section, struct name_table *names)
{
    *names = (struct name_table){0};
    if (!section)
        return NULL;
    names->encoding = section->flags & EXT_NAMES_FIXED_MD5 ? NAMES_FIXED_MD5
                      : section->flags & EXT_NAMES_MD5     ? NAMES_ULEB_MD5
                                                           : NAMES_PLAIN;
    names->bytes = (struct str){section->content.data, ext_content_size(section)};
    names->infile = file->infile;
    names->offset = section->offset;
    return ext_fault_in(section, name_table_open(env, &file->tables, names));
}

struct context_table {
    const struct ext_section *section;
    const struct binary_tables *tables;
    VEC(struct keyed) starts; /* of each task: its first byte and its first frame */
    size_t frame_count;
    struct sample_frame *frames;
    struct sample_function *contexts;
};

static pk_error *find_contexts(struct context_table *table, size_t *count)
{
    struct cursor cursor = ext_cursor_in(table->section);
    *count = cursor_uleb(&cursor);
    for (size_t i = 0; i < *count && !cursor.failed; i++) {
        if (i % CONTEXTS_PER_TASK == 0)
            TRY_ALLOC(vec_push(&table->starts, (struct keyed){cursor.pos, table->frame_count}));
        uint64_t frames = cursor_uleb(&cursor);
        if (!frames || frames > MIN(cursor_left(&cursor), UINT32_MAX))
            return error_new(PK_MALFORMED,
                             "a context has no frames, or more than its section holds");
        for (table->frame_count += frames; frames; frames--)
            cursor_skip_numbers(&cursor, 3);
    }
    TRY(ext_check_end(table->section, cursor));
    return sample_check_function_count(*count);
}

static pk_error *decode_contexts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct context_table *table = context;
    struct keyed start = table->starts.items[begin / CONTEXTS_PER_TASK];
    struct cursor cursor = ext_cursor_in(table->section);
    cursor.pos = start.key;
    struct sample_frame *frames = table->frames + start.value;
    for (size_t at = begin; at < end; at++) {
        uint32_t count = (uint32_t)cursor_uleb(&cursor);
        for (size_t i = 0; i < count; i++) {
            if (!binary_name_at(table->tables, cursor_number(&cursor), &frames[i].name))
                return binary_bad_index();
            uint64_t line = cursor_number(&cursor);
            uint64_t discriminator = cursor_uleb(&cursor);
            if (line > SAMPLE_MAX_LINE || discriminator > UINT32_MAX)
                return binary_bad_line();
            frames[i].site =
                i + 1 < count ? sample_loc_of((uint32_t)line, (uint32_t)discriminator) : 0;
        }
        table->contexts[at] = (struct sample_function){
            .node.name = frames[count - 1].name, .frames = frames, .frame_count = count};
        frames += count;
    }
    return NULL;
}

static pk_error *read_contexts(const pk_env *env, struct context_table *table, struct arena *frames,
                               sample_functions *contexts)
{
    size_t count;
    TRY(find_contexts(table, &count));
    if (!count)
        return NULL;
    TRY_ALLOC(table->frames = ARENA_ARRAY(frames, struct sample_frame, table->frame_count));
    TRY_ALLOC(vec_reserve(contexts, count));
    table->contexts = contexts->items;
    TRY(parallel_ranges(env, count, CONTEXTS_PER_TASK, decode_contexts, table));
    contexts->count = count;
    return NULL;
}

pk_error *ext_read_contexts(const pk_env *env, const struct ext_section *section,
                            const struct binary_tables *tables, struct arena *frames,
                            sample_functions *contexts)
{
    contexts->count = 0;
    struct context_table table = {.section = section, .tables = tables};
    pk_error *error = section ? read_contexts(env, &table, frames, contexts) : NULL;
    vec_free(&table.starts);
    return ext_fault_in(section, error);
}

/* NULL if it is not clear which. A split layout has two of each, and the second pair is flat. */
static const struct ext_section *offsets_for(const struct ext_file *file,
                                             const struct ext_section *functions)
{
    const struct ext_section *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < file->count; i++) {
        const struct ext_section *other = &file->sections[i];
        if ((other->flags ^ functions->flags) & EXT_FLAT || !other->size)
            continue;
        found = other->type == EXT_OFFSETS ? other : found;
        matches += other->type == EXT_OFFSETS || other->type == EXT_FUNCTIONS;
    }
    return matches == 2 ? found : NULL;
}

pk_error *ext_read_offsets(struct ext_file *file, const struct ext_section *functions,
                           struct ext_offsets *offsets)
{
    *offsets = (struct ext_offsets){0};
    const struct ext_section *section = offsets_for(file, functions);
    if (!section)
        return NULL;
    struct cursor cursor = ext_cursor_in(section);
    uint64_t count = cursor_uleb(&cursor);
    if (!cursor_has(&cursor, count, MIN_OFFSET_SIZE))
        return ext_check_end(section, cursor);
    struct keyed *items = ARENA_ARRAY(&file->tables, struct keyed, count);
    TRY_ALLOC(items);
    bool rising = true;
    for (uint64_t i = 0, last = 0; i < count; last = items[i++].key) {
        items[i].value = cursor_number(&cursor);
        items[i].key = cursor_uleb(&cursor); /* these change their length rarely */
        rising &= items[i].key >= last;
    }
    TRY(ext_check_end(section, cursor));
    TRY_ALLOC(rising || sort_keyed(items, count));
    if (count && items[count - 1].key >= ext_content_size(functions))
        return ext_fault_in(section,
                            error_new(PK_MALFORMED, "a function lies outside its section"));
    *offsets = (struct ext_offsets){items, count};
    return NULL;
}

pk_error *ext_read_symbols(const struct ext_section *section, uint64_t limit, struct arena *arena,
                           sample_texts *symbols)
{
    struct cursor cursor = ext_cursor_in(section);
    for (; cursor_left(&cursor) && !cursor.failed; limit--) {
        if (!limit)
            return NULL;
        TRY_ALLOC(sample_texts_add(symbols, arena, cursor_c_string(&cursor)));
    }
    return ext_check_end(section, cursor);
}
