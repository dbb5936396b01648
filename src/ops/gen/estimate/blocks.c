#include "ops/gen/estimate/blocks.h"

#define FOR_EACH_FRAGMENT(each, binary, function)                                                  \
    for (const struct fragment *each =                                                             \
             &(binary)->fragments.items[(binary)->functions.items[function].first_fragment];       \
         each; each = each->next == NO_INDEX ? NULL : &(binary)->fragments.items[each->next])

struct search {
    struct blocks *blocks;
    const struct binary *binary;
    uint32_t function;
    bool jumps_indirectly, has_table;
};

static bool is_inside(const struct search *job, code_pos pos)
{
    return pos && binary_function_at(job->binary, pos) == job->function;
}

static pk_error *add_start(const struct search *job, code_pos pos, bool is_indirect)
{
    uint64_t *start = u64_map_insert(&job->blocks->starts, pos, false);
    TRY_ALLOC(start);
    *start |= is_indirect;
    return NULL;
}

static pk_error *find_direct_starts(struct search *job, const struct fragment *fragment)
{
    const struct code *code = &job->binary->code;
    for (code_pos pos = code_align(code, fragment->start, fragment->end); pos < fragment->end;
         pos = code_next(code, pos, fragment->end)) {
        enum instruction_kind kind = code_kind(code, pos);
        job->jumps_indirectly |= kind == INSTRUCTION_INDIRECT_JUMP;
        if (kind != INSTRUCTION_JUMP && kind != INSTRUCTION_CONDITIONAL_JUMP)
            continue;
        code_pos target = code_target(code, pos);
        if (is_inside(job, target))
            TRY(add_start(job, target, false));
    }
    return NULL;
}

/* Fills `to` with what the file has at an address, and with zeros after that. */
static pk_error *read_data(const struct object *object, uint64_t address, char *to, size_t size)
{
    memset(to, 0, size);
    for (size_t i = 0; i < object->segments.count; i++) {
        const struct object_segment *segment = &object->segments.items[i];
        uint64_t offset = saturating_add(segment->offset, address - segment->address);
        if (address - segment->address < segment->size && offset < object->size)
            return input_file_read(object->file, object->start + offset, to,
                                   MIN(size, object->size - offset));
    }
    return NULL;
}

/*
 * A table has addresses, or offsets of 4 bytes from its own start. It ends at the first entry that
 * is no instruction of the function, so other data passes for an empty table.
 */
static pk_error *read_table(struct search *job, uint64_t table)
{
    const struct code *code = &job->binary->code;
    char bytes[256];
    for (size_t at = 0, width = 0;; at += width) {
        const char *entry = bytes + (at % sizeof bytes);
        if (entry == bytes)
            TRY(read_data(&job->binary->object, table + at, bytes, sizeof bytes));
        if (!at)
            width = is_inside(job, code_byte(code, load_u64(entry))) ? 8 : 4;
        code_pos target = code_byte(code, width == 8 ? load_u64(entry)
                                                     : table + (uint64_t)(int32_t)load_u32(entry));
        if (!load_u32(entry) || !is_inside(job, target) || !code_size(code, target))
            return NULL;
        /* Another table, or the same one indexed from elsewhere, starts there. */
        if (at && u64_map_find(&job->blocks->tables, table + at))
            return NULL;
        job->has_table = true;
        TRY(add_start(job, target, true));
    }
}

/* Code is aligned because a jump leads there. The code before it may never run. */
static pk_error *find_tables_and_padding(const struct search *job, const struct fragment *fragment)
{
    const struct code *code = &job->binary->code;
    bool follows_padding = false;
    for (code_pos pos = code_align(code, fragment->start, fragment->end); pos < fragment->end;
         pos = code_next(code, pos, fragment->end)) {
        struct instruction found = code_decode(code, pos);
        if (follows_padding && !found.is_padding && !u64_map_find(&job->blocks->starts, pos))
            TRY(add_start(job, pos, true));
        follows_padding = found.is_padding;
        uint64_t base = found.address_kind == RELATIVE_ADDRESS ? code_address(code, pos) : 0;
        if (found.address_kind != NO_ADDRESS)
            TRY_ALLOC(u64_map_insert(&job->blocks->tables, base + (uint64_t)found.address, 0));
    }
    return NULL;
}

static bool falls_through(enum instruction_kind kind)
{
    return kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CALL ||
           kind == INSTRUCTION_CONDITIONAL_JUMP;
}

/* Where no table was found, a call that does not return may hide the start of a case. */
static pk_error *cut_blocks(const struct search *job, const struct fragment *fragment)
{
    const struct code *code = &job->binary->code;
    struct blocks *blocks = job->blocks;
    bool cuts_at_calls = job->jumps_indirectly && !job->has_table;
    enum instruction_kind previous = INSTRUCTION_CONDITIONAL_JUMP;
    for (code_pos pos = code_align(code, fragment->start, fragment->end); pos < fragment->end;
         pos = code_next(code, pos, fragment->end)) {
        const uint64_t *start = u64_map_find(&blocks->starts, pos);
        if (!start && !falls_through(previous) && code_decode(code, pos).is_padding)
            continue;
        bool is_case = (start && *start) || (cuts_at_calls && previous == INSTRUCTION_CALL);
        if (start || is_case || (previous != INSTRUCTION_PLAIN && previous != INSTRUCTION_CALL))
            TRY_ALLOC(
                vec_push(&blocks->all, (struct code_block){pos, .is_indirect_target = is_case}));
        blocks->all.items[blocks->all.count - 1].last = pos;
        previous = code_kind(code, pos);
    }
    return NULL;
}

static pk_error *add_edge(struct blocks *blocks, size_t from, size_t to)
{
    if (to < blocks->all.count)
        blocks->all.items[to].is_reached |= to != from;
    TRY_ALLOC(vec_push(&blocks->edges, (struct flow_edge){(uint32_t)from, (uint32_t)to, 0}));
    return NULL;
}

static size_t block_at(const struct blocks *blocks, code_pos pos)
{
    size_t after = COUNT_UP_TO(blocks->all.items, blocks->all.count, first, pos);
    return after && blocks->all.items[after - 1].first == pos ? after - 1 : NO_INDEX;
}

static pk_error *add_exits(const struct search *job, size_t block)
{
    const struct code *code = &job->binary->code;
    struct blocks *blocks = job->blocks;
    code_pos last = blocks->all.items[block].last;
    enum instruction_kind kind = code_kind(code, last);
    if (falls_through(kind))
        TRY(add_edge(blocks, block, block_at(blocks, last + code_size(code, last))));
    if (kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CONDITIONAL_JUMP)
        return add_edge(blocks, block, block_at(blocks, code_target(code, last)));
    if (kind == INSTRUCTION_INDIRECT_JUMP)
        return add_edge(blocks, block, blocks->all.count);
    return kind == INSTRUCTION_RETURN ? add_edge(blocks, block, NO_INDEX) : NULL;
}

/* What nothing reaches may be a case, a landing pad, or the entry of a clone. */
static pk_error *add_entries(const struct search *job, size_t block)
{
    struct blocks *blocks = job->blocks;
    struct code_block found = blocks->all.items[block];
    const struct fragment *fragment = binary_fragment_at(job->binary, found.first);
    bool is_entry = fragment->start == found.first && (fragment->is_entry || !found.is_reached);
    if (is_entry || (!found.is_reached && !job->jumps_indirectly))
        TRY(add_edge(blocks, NO_INDEX, block));
    if (found.is_indirect_target || (!found.is_reached && job->jumps_indirectly && !is_entry))
        TRY(add_edge(blocks, blocks->all.count, block));
    return NULL;
}

pk_error *blocks_find(struct blocks *blocks, const struct binary *binary, uint32_t function)
{
    struct search job = {blocks, binary, .function = function};
    blocks->all.count = blocks->edges.count = 0;
    u64_map_free(&blocks->starts);
    u64_map_free(&blocks->tables);
    FOR_EACH_FRAGMENT(fragment, binary, function)
    TRY(find_direct_starts(&job, fragment));
    FOR_EACH_FRAGMENT(fragment, binary, function)
    TRY(job.jumps_indirectly ? find_tables_and_padding(&job, fragment) : NULL);
    for (size_t i = 0; i < blocks->tables.entries.count; i++)
        TRY(read_table(&job, blocks->tables.entries.items[i].key));
    FOR_EACH_FRAGMENT(fragment, binary, function)
    TRY(cut_blocks(&job, fragment));
    for (size_t i = 0; i < blocks->all.count; i++)
        TRY(add_exits(&job, i));
    for (size_t i = 0; i < blocks->all.count; i++)
        TRY(add_entries(&job, i));
    /* An indirect jump may be a tail call. */
    return job.jumps_indirectly ? add_edge(blocks, blocks->all.count, NO_INDEX) : NULL;
}

void blocks_free(struct blocks *blocks)
{
    free(blocks->all.items);
    free(blocks->edges.items);
    u64_map_free(&blocks->starts);
    u64_map_free(&blocks->tables);
}
