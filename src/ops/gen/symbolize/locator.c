#include "ops/gen/symbolize/locator.h"

#include "base/md5.h"
#include "symbol/name.h"

/* `text` is the only one that is ever asked for at its address. */
static pk_error *intern_once(struct locator *locator, unsigned worker, const void *address,
                             struct str (*text)(const void *), name_id *name)
{
    uint64_t *known = u64_map_insert(&per_worker_at(&locator->workers, worker)->name_ids,
                                     (uintptr_t)address, NO_NAME);
    TRY_ALLOC(known);
    *name = (name_id)*known;
    if (*name == NO_NAME)
        TRY(name_pool_intern(locator->names, worker, text(address), name));
    *known = *name;
    return NULL;
}

static struct str scope_text(const void *name)
{
    return str_of(name);
}

static struct str callee_text(const void *name)
{
    return strip_clone_suffixes(*(const struct str *)name);
}

static sample_loc loc_in(const struct source_scope *scope, uint32_t line, uint32_t discriminator)
{
    return sample_loc_of((line - scope->start_line) & SAMPLE_MAX_LINE, discriminator);
}

/* A scope without a name keeps NO_NAME, and so do those inside it. */
static pk_error *convert_scopes(struct locator *locator, unsigned worker,
                                const struct function *function, const struct source_map *map,
                                struct inline_scope *scopes)
{
    for (size_t i = 0; i < map->scope_count; i++) {
        const struct source_scope *from = &map->scopes[i];
        struct inline_scope *to = &scopes[i];
        *to = (struct inline_scope){.name = NO_NAME, .parent = from->parent};
        if (i) {
            const struct inline_scope *parent = &scopes[from->parent];
            to->site =
                locator->binary->has_probes
                    ? sample_loc_of(discriminator_probe(from->call_discriminator), 0)
                    : loc_in(&map->scopes[from->parent], from->call_line, from->call_discriminator);
            to->callers = hash_pair(hash_pair(parent->callers, parent->name), to->site);
        }
        if (!i)
            TRY(name_pool_intern(locator->names, worker, function->name, &to->name));
        else if (from->name && scopes[from->parent].name != NO_NAME)
            TRY(intern_once(locator, worker, from->name, scope_text, &to->name));
    }
    return NULL;
}

pk_error *line_map_load(struct locator *locator, unsigned worker, const struct fragment *fragment,
                        struct line_map *lines)
{
    *lines = (struct line_map){0};
    if (!fragment->dwarf)
        return NULL;
    struct source_map map;
    TRY(symbolizer_map(&locator->binary->symbolizer, worker, fragment->dwarf, &map));
    struct arena *arena = &per_worker_at(&locator->workers, worker)->arena;
    struct inline_scope *scopes = ARENA_ARRAY(arena, struct inline_scope, map.scope_count);
    struct place *places = ARENA_ARRAY(arena, struct place, map.span_count);
    TRY_ALLOC(scopes && places);
    TRY(convert_scopes(locator, worker, &locator->binary->functions.items[fragment->function], &map,
                       scopes));
    uint32_t count = 0;
    for (size_t i = 0; i < map.span_count; i++) {
        const struct source_span *span = &map.spans[i];
        uint64_t offset = span->address - fragment->dwarf->start;
        if (offset >= fragment->end - fragment->start)
            break;
        struct place place = {fragment->start + (uint32_t)offset, span->scope,
                              loc_in(&map.scopes[span->scope], span->line, span->discriminator)};
        for (; scopes[place.scope].name == NO_NAME; place.scope = scopes[place.scope].parent)
            place.loc = scopes[place.scope].site;
        if (!count || places[count - 1].scope != place.scope || places[count - 1].loc != place.loc)
            places[count++] = place;
    }
    *lines = (struct line_map){scopes, places, (uint32_t)map.scope_count, count};
    return NULL;
}

static bool is_needed(const struct locator *locator, size_t fragment)
{
    return locator->is_sampled[fragment] ||
           locator->is_profiled[locator->binary->fragments.items[fragment].function];
}

struct preparing {
    struct symbolizer *symbolizer;
    const bool *is_unit_needed;
};

static pk_error *prepare_unit(void *context, size_t unit, unsigned worker)
{
    const struct preparing *job = context;
    return job->is_unit_needed[unit] ? symbolizer_prepare(job->symbolizer, unit) : NULL;
}

pk_error *locator_prepare(struct locator *locator)
{
    struct binary *binary = locator->binary;
    AUTO_FREE bool *is_unit_needed = NEW_ZEROED(bool, binary->debug_info.units.count);
    TRY_ALLOC(is_unit_needed);
    for (size_t i = 0; i < binary->fragments.count; i++)
        if (binary->fragments.items[i].dwarf && is_needed(locator, i))
            is_unit_needed[binary->fragments.items[i].dwarf->unit] = true;
    struct preparing job = {&binary->symbolizer, is_unit_needed};
    return parallel_for(locator->env, binary->debug_info.units.count, prepare_unit, &job);
}

static pk_error *load_fragments(void *context, size_t begin, size_t end, unsigned worker)
{
    struct locator *locator = context;
    for (size_t i = begin; i < end; i++)
        if (is_needed(locator, i))
            TRY(line_map_load(locator, worker, &locator->binary->fragments.items[i],
                              &locator->maps[i]));
    return NULL;
}

pk_error *locator_load_maps(struct locator *locator)
{
    if (locator->maps)
        return NULL;
    TRY(locator_prepare(locator));
    TRY_ALLOC(locator->maps = NEW_ZEROED(struct line_map, locator->binary->fragments.count));
    return parallel_ranges(locator->env, locator->binary->fragments.count, SAMPLE_GRAIN,
                           load_fragments, locator);
}

/* Most flags are set already, and only reading them keeps their cache lines shared. */
static void mark(atomic_bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}

static void mark_function_at(const struct locator *locator, code_pos pos)
{
    uint32_t function = binary_function_at(locator->binary, pos);
    if (function != NO_INDEX)
        mark(&locator->is_profiled[function]);
}

static void mark_fragments(const struct locator *locator, code_pos first, code_pos last)
{
    const struct binary *binary = locator->binary;
    for (size_t i = binary_fragment_from(binary, first);
         i < binary->fragments.count && binary->fragments.items[i].start <= last; i++)
        mark(&locator->is_sampled[i]);
}

static void mark_counts(const struct locator *locator, const struct counts *counts, size_t begin,
                        size_t end)
{
    for (size_t i = begin; i < MIN(end, counts->ranges.count); i++) {
        mark_function_at(locator, counts->ranges.items[i].from);
        mark_fragments(locator, counts->ranges.items[i].from, counts->ranges.items[i].to);
    }
    for (size_t i = begin; i < MIN(end, counts->branches.count); i++) {
        mark_function_at(locator, counts->branches.items[i].from);
        mark_function_at(locator, counts->branches.items[i].to);
    }
}

struct marking {
    const struct locator *locator;
    const struct address_counts *counts;
};

static pk_error *mark_some(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct marking *job = context;
    const struct address_counts *counts = job->counts;
    mark_counts(job->locator, &counts->by_stack, begin, end);
    mark_counts(job->locator, &counts->by_context, begin, end);
    for (size_t i = begin; i < MIN(end, counts->stacks.steps.count); i++) {
        code_pos call = counts->stacks.steps.items[i].item;
        mark_fragments(job->locator, call, call);
        if (job->locator->binary->has_probes)
            mark_function_at(job->locator, call);
    }
    return NULL;
}

pk_error *locator_start(struct locator *locator, const struct address_counts *counts)
{
    TRY_ALLOC(per_worker_reserve(&locator->workers, locator->env));
    TRY_ALLOC(locator->is_profiled = NEW_ZEROED(atomic_bool, locator->binary->functions.count));
    TRY_ALLOC(locator->is_sampled = NEW_ZEROED(atomic_bool, locator->binary->fragments.count));
    size_t longest =
        MAX(MAX(counts_longest(&counts->by_stack), counts_longest(&counts->by_context)),
            counts->stacks.steps.count);
    return parallel_ranges(locator->env, longest, COUNTS_GRAIN, mark_some,
                           &(struct marking){locator, counts});
}

static void free_worker(struct locator_worker *own)
{
    u64_map_free(&own->name_ids);
    arena_free(&own->arena);
}

void locator_free(struct locator *locator)
{
    per_worker_free(&locator->workers, free_worker);
    free((void *)locator->is_profiled);
    free((void *)locator->is_sampled);
    free(locator->maps);
    free(locator->probe_scopes);
    probes_free(&locator->probes);
}

/* A function's probes go by its name in the source, and count from the symbol of each fragment. */
static pk_error *list_wanted_probes(const struct locator *locator, struct u64_map *wanted)
{
    const struct binary *binary = locator->binary;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        const struct fragment *fragment = binary_fragment_of_symbol(binary, symbol);
        if (!fragment || !locator->is_profiled[fragment->function] ||
            code_address(&binary->code, fragment->start) != symbol->address)
            continue;
        struct str name = str_of(symbol->name), plain = strip_symbol_suffixes(name);
        uint64_t *address = u64_map_insert(wanted, md5_key(name), 0);
        TRY_ALLOC(address);
        *address = symbol->address;
        if (plain.size != name.size)
            TRY_ALLOC(u64_map_insert(wanted, md5_key(plain), 0));
    }
    for (size_t i = 0; i < binary->functions.count; i++)
        if (locator->is_profiled[i])
            TRY_ALLOC(u64_map_insert(wanted, md5_key(binary->functions.items[i].name), 0));
    return NULL;
}

static struct str descriptor_text(const void *descriptor)
{
    return ((const struct probe_descriptor *)descriptor)->name;
}

pk_error *locator_load_probes(struct locator *locator)
{
    SCOPED(u64_map_free) struct u64_map wanted = {0};
    struct probes *probes = &locator->probes;
    TRY(list_wanted_probes(locator, &wanted));
    TRY(probes_read_descriptors(probes, binary_probe_file(locator->binary)));
    TRY(probes_read(probes, binary_probe_file(locator->binary), &wanted));
    TRY_ALLOC(locator->probe_scopes = NEW_ARRAY(struct inline_scope, probes->scopes.count));
    for (size_t i = 0; i < probes->scopes.count; i++) {
        const struct probe_scope *from = &probes->scopes.items[i];
        struct inline_scope *to = &locator->probe_scopes[i];
        *to = (struct inline_scope){.parent = from->parent,
                                    .site = sample_loc_of(from->call_index, 0)};
        TRY(intern_once(locator, 0, &probes->descriptors.items[from->descriptor], descriptor_text,
                        &to->name));
    }
    return NULL;
}

/* Where the DWARF and the symbol table disagree, the probes know the compiler's name. */
static const struct str *name_by_probes(const struct locator *locator,
                                        const struct fragment *fragment)
{
    const struct probes *probes = &locator->probes;
    uint64_t start = code_address(&locator->binary->code, fragment->start);
    size_t first = probes_first_from(probes, start);
    if (first == probes->by_address.count ||
        probes->by_address.items[first].key - start >= fragment->end - fragment->start)
        return NULL;
    uint32_t scope = probes->all.items[probes->by_address.items[first].value].scope;
    while (probes->scopes.items[scope].parent != NO_INDEX)
        scope = probes->scopes.items[scope].parent;
    return &probes->descriptors.items[probes->scopes.items[scope].descriptor].name;
}

pk_error *locator_callee(struct locator *locator, unsigned worker, code_pos pos, name_id *name)
{
    *name = NO_NAME;
    const struct fragment *fragment = binary_fragment_at(locator->binary, pos);
    if (!fragment || fragment->start != pos || !fragment->is_entry)
        return NULL;
    const struct function *function = &locator->binary->functions.items[fragment->function];
    const struct str *text = function->has_other_name ? name_by_probes(locator, fragment) : NULL;
    return intern_once(locator, worker, text ? text : &function->name, callee_text, name);
}
