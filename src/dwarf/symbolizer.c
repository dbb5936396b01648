/* Listing the functions of all units. */
#include "base/parallel.h"
#include "base/search.h"
#include "dwarf/symbolizer_state.h"

#include <dwarf.h>

enum { REMEMBERED_IDENTITIES = 8192 };

/* A function is inlined many times, so the identity behind each origin is worked out once. */
static pk_error *cached_identity(struct symbolizer_worker *worker, Dwarf_Die origin,
                                 struct function_identity *identity)
{
    const uint64_t *known = u64_map_find(&worker->identity_of_origin, (uintptr_t)origin.addr);
    if (known) {
        *identity = worker->identities.items[*known];
        return NULL;
    }
    if (worker->identities.count == REMEMBERED_IDENTITIES) {
        worker->identities.count = worker->identity_of_origin.entries.count = 0;
        hash_index_clear(&worker->identity_of_origin.index);
    }
    TRY(identity_complete(identity, origin));
    TRY_ALLOC(vec_push(&worker->identities, *identity));
    TRY_ALLOC(u64_map_insert(&worker->identity_of_origin, (uintptr_t)origin.addr,
                             worker->identities.count - 1));
    return NULL;
}

pk_error *worker_read_entry(struct symbolizer_worker *worker, const struct debug_unit *unit,
                            Dwarf_Die *die, struct code_entry *entry)
{
    TRY(code_entry_read(die, entry));
    TRY(code_entry_ranges(unit, entry, &worker->ranges));
    Dwarf_Die origin;
    struct function_identity *identity = &entry->identity;
    if (!worker->ranges.count || !entry->origin.valp || !dwarf_formref_die(&entry->origin, &origin))
        return NULL;
    if (dwarf_tag(die) == DW_TAG_subprogram || identity_name(identity) || identity->has_line)
        return identity_complete(identity, origin);
    return cached_identity(worker, origin, identity);
}

/* Linkers move the functions that they discard to address 0 or -1. */
static bool is_linked(const struct symbolizer *symbolizer, struct address_range range)
{
    return range.start >= symbolizer->lowest_code && range.end <= symbolizer->highest_code;
}

static pk_error *list_function(const struct symbolizer *symbolizer, struct symbolizer_worker *own,
                               size_t unit, Dwarf_Die *die)
{
    struct code_entry entry;
    TRY(worker_read_entry(own, &symbolizer->info->units.items[unit], die, &entry));
    const char *name = identity_name(&entry.identity);
    bool lacks_start_line = !entry.identity.has_line && !entry.identity.linkage_name &&
                            !symbolizer->info->units.items[unit].is_assembly &&
                            !dwarf_hasattr_integrate(die, DW_AT_artificial);
    for (size_t i = 0; name && i < own->ranges.count; i++) {
        struct address_range range = own->ranges.items[i];
        if (is_linked(symbolizer, range))
            TRY_ALLOC(vec_push(&own->found, (struct function_range){
                                                range.start, range.end, name, dwarf_dieoffset(die),
                                                (uint32_t)unit, lacks_start_line}));
    }
    return NULL;
}

static pk_error *list_functions(void *context, size_t unit, unsigned worker)
{
    struct symbolizer *symbolizer = context;
    Dwarf_Die root;
    TRY(debug_info_entry(symbolizer->info, worker, unit, 0, &root));
    struct entry_walk walk = entry_walk_start(symbolizer->info, unit, root);
    while (entry_walk_next(&walk)) {
        Dwarf_Die *die = &walk.entry;
        if (dwarf_tag(die) == DW_TAG_subprogram &&
            (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges)))
            TRY(list_function(symbolizer, worker_of(symbolizer, worker), unit, die));
    }
    return walk.failed ? dwarf_failure() : NULL;
}

static pk_error *list_unit(void *context, size_t unit, unsigned worker)
{
    struct symbolizer *symbolizer = context;
    if (!symbolizer->info->units.items[unit].sections)
        return NULL;
    return debug_info_run(symbolizer->info, list_functions, symbolizer, unit, worker);
}

static pk_error *list_missing_unit(void *context, size_t unit, unsigned worker)
{
    struct symbolizer *symbolizer = context;
    address_ranges *ranges = &worker_of(symbolizer, worker)->ranges;
    struct debug_unit skeleton = symbolizer->info->units.items[unit];
    const char *name = skeleton.split_name;
    skeleton.sections = &symbolizer->info->sections;
    skeleton.split_name = NULL;
    Dwarf_Die root;
    struct code_entry entry;
    TRY(debug_info_entry(symbolizer->info, worker, unit, 0, &root));
    TRY(code_entry_read(&root, &entry));
    TRY(code_entry_ranges(&skeleton, &entry, ranges));
    for (size_t i = 0; i < ranges->count; i++)
        if (is_linked(symbolizer, ranges->items[i]))
            TRY_ALLOC(vec_push(&symbolizer->missing,
                               (struct function_range){ranges->items[i].start, ranges->items[i].end,
                                                       .name = name}));
    return NULL;
}

static pk_error *list_units(const pk_env *env, struct symbolizer *symbolizer)
{
    struct debug_info *info = symbolizer->info;
    for (size_t i = 0; i < info->units.count; i++)
        if (!info->units.items[i].sections)
            TRY(debug_info_run(info, list_missing_unit, symbolizer, i, 0));
    return parallel_for(env, info->units.count, list_unit, symbolizer);
}

/* One worker lists a whole unit, so a stable sort leaves only the units to compare. */
static pk_error *gather_ranges(struct symbolizer *symbolizer)
{
    AUTO_FREE VEC(struct keyed) order = {0};
    for (uint64_t worker = 0; worker < symbolizer->workers->all.count; worker++)
        for (size_t i = 0; i < worker_of(symbolizer, worker)->found.count; i++)
            TRY_ALLOC(
                vec_push(&order, (struct keyed){worker_of(symbolizer, worker)->found.items[i].start,
                                                worker << 32 | i}));
    TRY_ALLOC(sort_keyed(order.items, order.count));
    TRY_ALLOC(vec_reserve(&symbolizer->ranges, order.count));
    struct function_range *ranges = symbolizer->ranges.items;
    size_t count = 0;
    for (size_t i = 0; i < order.count; i++) {
        uint64_t place = order.items[i].value;
        struct function_range range =
            worker_of(symbolizer, place >> 32)->found.items[(uint32_t)place];
        if (!count || ranges[count - 1].start != range.start)
            ranges[count++] = range;
        else if (range.unit < ranges[count - 1].unit)
            ranges[count - 1] = range;
    }
    symbolizer->ranges.count = count;
    for (size_t worker = 0; worker < symbolizer->workers->all.count; worker++)
        vec_free(&worker_of(symbolizer, worker)->found);
    return NULL;
}

pk_error *symbolizer_open(const pk_env *env, struct symbolizer *symbolizer, struct debug_info *info)
{
    *symbolizer = (struct symbolizer){.info = info, .lowest_code = UINT64_MAX};
    for (size_t i = 0; i < info->object->sections.count; i++) {
        const struct object_section *section = &info->object->sections.items[i];
        uint64_t end = saturating_add(section->address, section->size);
        if (section_is_code(section)) {
            symbolizer->lowest_code = MIN(symbolizer->lowest_code, section->address);
            symbolizer->highest_code = MAX(symbolizer->highest_code, end);
        }
    }
    TRY_ALLOC((symbolizer->workers = NEW_ZEROED(struct symbolizer_workers, 1)) &&
              per_worker_reserve_count(&symbolizer->workers->all, info->worker_count));
    TRY_ALLOC(symbolizer->lines = NEW_ZEROED(struct unit_lines, info->units.count));
    symbolizer->line_count = info->units.count;
    TRY(error_in_file(list_units(env, symbolizer), info->object->path));
    return gather_ranges(symbolizer);
}

static void free_worker(struct symbolizer_worker *worker)
{
    u64_map_free(&worker->identity_of_origin);
    free(worker->found.items);
    free(worker->identities.items);
    free(worker->scopes.items);
    free(worker->spans.items);
    free(worker->ranges.items);
    free(worker->open_scopes.items);
    free(worker->extents.items);
    free(worker->covering.items);
    free(worker->order.items);
    free(worker->rows.items);
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (symbolizer->workers)
        per_worker_free(&symbolizer->workers->all, free_worker);
    for (size_t i = 0; i < symbolizer->line_count; i++)
        line_table_close(&symbolizer->lines[i].table);
    free(symbolizer->workers);
    free(symbolizer->lines);
    free(symbolizer->ranges.items);
    free(symbolizer->missing.items);
    *symbolizer = (struct symbolizer){0};
}

const struct function_range *symbolizer_find(const struct symbolizer *symbolizer, uint64_t address)
{
    const struct function_range *ranges = symbolizer->ranges.items;
    size_t after = COUNT_UP_TO(ranges, symbolizer->ranges.count, start, address);
    return after && address < ranges[after - 1].end ? &ranges[after - 1] : NULL;
}
