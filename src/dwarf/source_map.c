/* Laying one function's inlined calls and line rows over its addresses. */
#include "base/search.h"
#include "dwarf/symbolizer_state.h"

#include <dwarf.h>

static pk_error *add_scope(struct symbolizer_worker *own, const struct code_entry *entry,
                           size_t entry_depth)
{
    size_t depth = own->open_scopes.count;
    if (depth > MAX_INLINE_DEPTH)
        return error_new(PK_LIMIT, "calls are inlined more than %d deep", MAX_INLINE_DEPTH);
    struct source_scope scope = {
        .name = identity_name(&entry->identity),
        .parent = depth ? own->open_scopes.items[depth - 1].scope : NO_INDEX,
        .start_line = entry->identity.line,
        .call_line = entry->call_line,
        .call_column = entry->call_column,
        .call_discriminator = entry->call_discriminator,
    };
    TRY_ALLOC(
        vec_push(&own->open_scopes, (struct open_scope){entry_depth, (uint32_t)own->scopes.count}));
    TRY_ALLOC(vec_push(&own->scopes, scope));
    return NULL;
}

static pk_error *add_inlined_call(struct symbolizer_worker *own, const struct debug_unit *unit,
                                  const struct function_range *within, struct entry_walk *walk)
{
    struct code_entry entry;
    TRY(worker_read_entry(own, unit, &walk->entry, &entry));
    for (size_t i = 0; i < own->ranges.count; i++) {
        struct address_range range = own->ranges.items[i];
        range =
            (struct address_range){MAX(range.start, within->start), MIN(range.end, within->end)};
        if (range.start < range.end)
            TRY_ALLOC(
                vec_push(&own->extents, (struct scope_extent){range, (uint32_t)own->scopes.count}));
    }
    return add_scope(own, &entry, walk->depth);
}

static pk_error *read_scopes(void *context, size_t index, unsigned worker)
{
    struct symbolizer *symbolizer = context;
    const struct function_range *range = &symbolizer->ranges.items[index];
    struct symbolizer_worker *own = worker_of(symbolizer, worker);
    const struct debug_unit *unit = &symbolizer->info->units.items[range->unit];
    own->scopes.count = own->open_scopes.count = own->extents.count = 0;
    Dwarf_Die function;
    struct code_entry entry;
    TRY(debug_info_entry(symbolizer->info, worker, range->unit, range->entry, &function));
    TRY(worker_read_entry(own, unit, &function, &entry));
    TRY(add_scope(own, &entry, 0));

    size_t nested_function_depth = SIZE_MAX;
    struct entry_walk walk = entry_walk_start(symbolizer->info, range->unit, function);
    while (entry_walk_next(&walk)) {
        if (walk.depth > nested_function_depth)
            continue;
        int tag = dwarf_tag(&walk.entry);
        nested_function_depth = tag == DW_TAG_subprogram ? walk.depth : SIZE_MAX;
        while (own->open_scopes.items[own->open_scopes.count - 1].entry_depth >= walk.depth)
            own->open_scopes.count--;
        if (tag == DW_TAG_inlined_subroutine)
            TRY(add_inlined_call(own, unit, range, &walk));
    }
    return walk.failed ? dwarf_failure() : NULL;
}

pk_error *symbolizer_prepare(struct symbolizer *symbolizer, size_t unit)
{
    const struct debug_info *info = symbolizer->info;
    uint64_t offset = info->units.items[unit].line_table;
    struct unit_lines *lines = &symbolizer->lines[unit];
    if (lines->is_open || offset == NO_LINE_TABLE)
        return NULL;
    pk_error *error = NULL;
    os_lock(&lines->lock);
    if (!lines->is_open)
        error =
            line_table_open(&lines->table, debug_section_at(&info->sections, DEBUG_LINE, offset),
                            symbolizer->lowest_code);
    lines->is_open = !error;
    os_unlock(&lines->lock);
    return error_in_file(error, info->object->path);
}

static pk_error *order_extents(struct symbolizer_worker *own)
{
    own->order.count = 0;
    for (size_t i = 0; i < own->extents.count; i++)
        TRY_ALLOC(vec_push(&own->order, (struct keyed){own->extents.items[i].range.start, i}));
    TRY_ALLOC(sort_keyed(own->order.items, own->order.count));
    return NULL;
}

/* Sweeps upwards with a stack of the extents that cover the address, the innermost on top. */
static pk_error *make_spans(struct symbolizer_worker *own, const struct function_range *range)
{
    TRY(order_extents(own));
    own->spans.count = own->covering.count = 0;
    TRY_ALLOC(vec_reserve(&own->covering, own->extents.count + 1));
    struct scope_extent *top = own->covering.items;
    *top = (struct scope_extent){{range->start, range->end}, 0};
    const struct line_row *row = own->rows.items;
    const struct line_row *last_row = row + own->rows.count - 1;
    size_t next = 0;
    for (uint64_t address = range->start; address < range->end;) {
        while (top->range.end <= address)
            top--;
        for (; next < own->order.count && own->order.items[next].key <= address; next++)
            *++top = own->extents.items[own->order.items[next].value];
        if (row < last_row && row[1].address <= address)
            row++;
        TRY_ALLOC(
            vec_push(&own->spans, (struct source_span){address, top->scope, row->line, row->column,
                                                       row->discriminator, row->file}));
        address = top->range.end;
        if (row < last_row)
            address = MIN(address, row[1].address);
        if (next < own->order.count)
            address = MIN(address, own->order.items[next].key);
    }
    return NULL;
}

static pk_error *make_map(struct symbolizer *symbolizer, unsigned worker,
                          const struct function_range *range)
{
    struct symbolizer_worker *own = worker_of(symbolizer, worker);
    own->mapped = NULL;
    TRY(debug_info_run(symbolizer->info, read_scopes, symbolizer,
                       (size_t)(range - symbolizer->ranges.items), worker));
    TRY(symbolizer_prepare(symbolizer, range->unit));
    TRY(line_table_rows(&symbolizer->lines[range->unit].table, range->start, range->end,
                        &own->rows));
    TRY(make_spans(own, range));
    own->mapped = range;
    return NULL;
}

pk_error *symbolizer_map(struct symbolizer *symbolizer, unsigned worker,
                         const struct function_range *range, struct source_map *map)
{
    const struct symbolizer_worker *own = worker_of(symbolizer, worker);
    if (own->mapped != range)
        TRY(error_in_file(make_map(symbolizer, worker, range), symbolizer->info->object->path));
    *map = (struct source_map){own->scopes.items, own->spans.items, own->scopes.count,
                               own->spans.count};
    return NULL;
}

pk_error *symbolizer_stack(struct symbolizer *symbolizer, unsigned worker, uint64_t address,
                           struct inline_stack *stack)
{
    stack->frames.count = 0;
    const struct function_range *range = symbolizer_find(symbolizer, address);
    if (!range)
        return NULL;
    struct source_map map;
    TRY(symbolizer_map(symbolizer, worker, range, &map));
    const struct source_span *span =
        &map.spans[COUNT_UP_TO(map.spans, map.span_count, address, address) - 1];
    stack->unit = range->unit;
    stack->file = span->file;
    struct source_frame frame = {NULL, 0, span->line, span->column, span->discriminator};
    for (uint32_t i = span->scope; i != NO_INDEX; i = map.scopes[i].parent) {
        const struct source_scope *scope = &map.scopes[i];
        frame.name = scope->name;
        frame.start_line = scope->start_line;
        TRY_ALLOC(vec_push(&stack->frames, frame));
        frame = (struct source_frame){NULL, 0, scope->call_line, scope->call_column,
                                      scope->call_discriminator};
    }
    return NULL;
}
