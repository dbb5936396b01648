#include "base/md5.h"
#include "ops/gen/gen.h"
#include "symbol/name.h"

/* At a call, a binary with probes has the probe in place of a discriminator. */
static bool is_probe_discriminator(uint32_t bits)
{
    return (bits & 7) == 7 && bits > 7;
}

static bool probe_keeps_base(uint32_t bits)
{
    return bits >> 28 & 1;
}

static uint32_t probe_index(uint32_t bits)
{
    return bits >> 3 & (probe_keeps_base(bits) ? 0x1fff : 0xffff);
}

/* LLVM packs numbers from the low end: 1 bit for zero, 7 bits up to 31, otherwise 14 bits. */
static uint32_t take_component(uint32_t *bits)
{
    uint32_t packed = *bits;
    if (packed & 1) {
        *bits >>= 1;
        return 0;
    }
    bool is_wide = packed & 0x40;
    *bits >>= is_wide ? 14 : 7;
    return (packed >> 1 & 0x1f) | (is_wide ? packed >> 2 & 0xfe0 : 0);
}

sample_loc source_base_loc(const struct binary *binary, sample_loc loc)
{
    uint32_t bits = sample_loc_discriminator(loc);
    if (!bits || binary->has_plain_discriminators)
        return loc;
    if (is_probe_discriminator(bits))
        bits = probe_keeps_base(bits) ? bits >> 16 & 7 : probe_index(bits);
    else
        bits = take_component(&bits);
    return sample_loc_of(sample_loc_line(loc), bits);
}

uint32_t source_duplication(const struct binary *binary, sample_loc loc)
{
    uint32_t bits = binary->has_plain_discriminators ? 0 : sample_loc_discriminator(loc);
    take_component(&bits);
    uint32_t factor = take_component(&bits);
    return factor ? factor : 1;
}

/* `text` is the only one that is ever asked for at its address. */
static pk_error *intern_once(struct gen *gen, unsigned worker, const void *address,
                             struct str (*text)(const void *), name_id *name)
{
    uint64_t *known = u64_map_insert(&gen->workers[worker].name_ids, (uintptr_t)address, NO_NAME);
    TRY_ALLOC(known);
    *name = (name_id)*known;
    if (*name == NO_NAME)
        TRY(name_pool_intern(gen->names, worker, text(address), name));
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
static pk_error *convert_scopes(struct gen *gen, unsigned worker, const struct source_map *map,
                                struct inline_scope *scopes)
{
    for (size_t i = 0; i < map->scope_count; i++) {
        const struct source_scope *from = &map->scopes[i];
        struct inline_scope *to = &scopes[i];
        *to = (struct inline_scope){.name = NO_NAME, .parent = from->parent};
        if (i) {
            const struct inline_scope *parent = &scopes[from->parent];
            to->site =
                gen->binary.has_probes
                    ? sample_loc_of(probe_index(from->call_discriminator), 0)
                    : loc_in(&map->scopes[from->parent], from->call_line, from->call_discriminator);
            to->callers = hash_pair(hash_pair(parent->callers, parent->name), to->site);
        }
        if (from->name && (!i || scopes[from->parent].name != NO_NAME))
            TRY(intern_once(gen, worker, from->name, scope_text, &to->name));
    }
    return NULL;
}

pk_error *source_load(struct gen *gen, unsigned worker, const struct part *part,
                      struct part_source *source)
{
    *source = (struct part_source){0};
    if (!part->dwarf)
        return NULL;
    struct source_map map;
    TRY(symbolizer_map(&gen->binary.symbolizer, worker, part->dwarf, &map));
    struct arena *arena = &gen->workers[worker].arena;
    struct inline_scope *scopes = ARENA_ARRAY(arena, struct inline_scope, map.scope_count);
    struct place *places = ARENA_ARRAY(arena, struct place, map.span_count);
    TRY_ALLOC(scopes && places);
    TRY(convert_scopes(gen, worker, &map, scopes));
    uint32_t count = 0;
    for (size_t i = 0; i < map.span_count; i++) {
        const struct source_span *span = &map.spans[i];
        uint64_t offset = span->address - part->dwarf->start;
        if (offset >= part->end - part->start)
            break;
        struct place place = {part->start + (uint32_t)offset, span->scope,
                              loc_in(&map.scopes[span->scope], span->line, span->discriminator)};
        for (; scopes[place.scope].name == NO_NAME; place.scope = scopes[place.scope].parent)
            place.loc = scopes[place.scope].site;
        if (!count || places[count - 1].scope != place.scope || places[count - 1].loc != place.loc)
            places[count++] = place;
    }
    *source = (struct part_source){scopes, places, (uint32_t)map.scope_count, count};
    return NULL;
}

static bool is_needed(const struct gen *gen, size_t part)
{
    return gen->is_sampled[part] || gen->is_profiled[gen->binary.parts.items[part].function];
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

pk_error *source_prepare(struct gen *gen)
{
    struct binary *binary = &gen->binary;
    AUTO_FREE bool *is_unit_needed = NEW_ZEROED(bool, binary->debug_info.units.count);
    TRY_ALLOC(is_unit_needed);
    for (size_t i = 0; i < binary->parts.count; i++)
        if (binary->parts.items[i].dwarf && is_needed(gen, i))
            is_unit_needed[binary->parts.items[i].dwarf->unit] = true;
    struct preparing job = {&binary->symbolizer, is_unit_needed};
    return parallel_for(gen->env, binary->debug_info.units.count, prepare_unit, &job);
}

static pk_error *load_parts(void *context, size_t begin, size_t end, unsigned worker)
{
    struct gen *gen = context;
    for (size_t i = begin; i < end; i++)
        if (is_needed(gen, i))
            TRY(source_load(gen, worker, &gen->binary.parts.items[i], &gen->source[i]));
    return NULL;
}

pk_error *source_load_profiled(struct gen *gen)
{
    if (gen->source)
        return NULL;
    TRY(source_prepare(gen));
    TRY_ALLOC(gen->source = NEW_ZEROED(struct part_source, gen->binary.parts.count));
    return parallel_ranges(gen->env, gen->binary.parts.count, SAMPLE_GRAIN, load_parts, gen);
}

/* Most marks are set already, and only reading them keeps their cache lines shared. */
static void mark(atomic_bool *flag)
{
    if (!atomic_load_explicit(flag, memory_order_relaxed))
        atomic_store_explicit(flag, true, memory_order_relaxed);
}

static void mark_function_at(const struct gen *gen, code_pos pos)
{
    uint32_t function = binary_function_at(&gen->binary, pos);
    if (function != NO_INDEX)
        mark(&gen->is_profiled[function]);
}

static void mark_parts(const struct gen *gen, code_pos first, code_pos last)
{
    const struct binary *binary = &gen->binary;
    for (size_t i = binary_part_from(binary, first);
         i < binary->parts.count && binary->parts.items[i].start <= last; i++)
        mark(&gen->is_sampled[i]);
}

static void mark_counts(const struct gen *gen, const struct counts *counts, size_t begin,
                        size_t end)
{
    for (size_t i = begin; i < MIN(end, counts->ranges.count); i++) {
        mark_function_at(gen, counts->ranges.items[i].from);
        mark_parts(gen, counts->ranges.items[i].from, counts->ranges.items[i].to);
    }
    for (size_t i = begin; i < MIN(end, counts->branches.count); i++) {
        mark_function_at(gen, counts->branches.items[i].from);
        mark_function_at(gen, counts->branches.items[i].to);
    }
}

static pk_error *mark_some(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct gen *gen = context;
    mark_counts(gen, &gen->by_stack, begin, end);
    mark_counts(gen, &gen->by_context, begin, end);
    for (size_t i = begin; i < MIN(end, gen->stacks.steps.count); i++) {
        code_pos call = gen->stacks.steps.items[i].item;
        mark_parts(gen, call, call);
        if (gen->binary.has_probes)
            mark_function_at(gen, call);
    }
    return NULL;
}

pk_error *source_mark_profiled(struct gen *gen)
{
    size_t longest = MAX(MAX(counts_longest(&gen->by_stack), counts_longest(&gen->by_context)),
                         gen->stacks.steps.count);
    return parallel_ranges(gen->env, longest, COUNTS_GRAIN, mark_some, gen);
}

/* A function's probes go by its name in the source, and count from the symbol of each part. */
static pk_error *list_wanted_probes(const struct gen *gen, struct u64_map *wanted)
{
    const struct binary *binary = &gen->binary;
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        const struct part *part = binary_part_of_symbol(binary, symbol);
        if (!part || !gen->is_profiled[part->function] ||
            code_address(&binary->code, part->start) != symbol->address)
            continue;
        struct str name = str_of(symbol->name), plain = strip_symbol_suffixes(name);
        uint64_t *address = u64_map_insert(wanted, md5_key(name), 0);
        TRY_ALLOC(address);
        *address = symbol->address;
        if (plain.size != name.size)
            TRY_ALLOC(u64_map_insert(wanted, md5_key(plain), 0));
    }
    for (size_t i = 0; i < binary->functions.count; i++)
        if (gen->is_profiled[i])
            TRY_ALLOC(u64_map_insert(wanted, md5_key(binary->functions.items[i].name), 0));
    return NULL;
}

static struct str descriptor_text(const void *descriptor)
{
    return ((const struct probe_descriptor *)descriptor)->name;
}

pk_error *source_load_probes(struct gen *gen)
{
    SCOPED(u64_map_free) struct u64_map wanted = {0};
    struct probes *probes = &gen->probes;
    TRY(list_wanted_probes(gen, &wanted));
    TRY(probes_read_descriptors(probes, binary_probe_file(&gen->binary)));
    TRY(probes_read(probes, binary_probe_file(&gen->binary), &wanted));
    TRY_ALLOC(gen->probe_scopes = NEW_ARRAY(struct inline_scope, probes->scopes.count));
    for (size_t i = 0; i < probes->scopes.count; i++) {
        const struct probe_scope *from = &probes->scopes.items[i];
        struct inline_scope *to = &gen->probe_scopes[i];
        *to = (struct inline_scope){.parent = from->parent,
                                    .site = sample_loc_of(from->call_index, 0)};
        TRY(intern_once(gen, 0, &probes->descriptors.items[from->descriptor], descriptor_text,
                        &to->name));
    }
    gen->profile->flags |= PK_SAMPLE_PROBES;
    return NULL;
}

/* Where the DWARF and the symbol table disagree, the probes know the compiler's name. */
static const struct str *name_by_probes(const struct gen *gen, const struct part *part)
{
    const struct probes *probes = &gen->probes;
    uint64_t start = code_address(&gen->binary.code, part->start);
    size_t first = probes_first_from(probes, start);
    if (first == probes->by_address.count ||
        probes->by_address.items[first].key - start >= part->end - part->start)
        return NULL;
    uint32_t scope = probes->all.items[probes->by_address.items[first].value].scope;
    while (probes->scopes.items[scope].parent != NO_INDEX)
        scope = probes->scopes.items[scope].parent;
    return &probes->descriptors.items[probes->scopes.items[scope].descriptor].name;
}

pk_error *source_callee(struct gen *gen, unsigned worker, code_pos pos, name_id *name)
{
    *name = NO_NAME;
    const struct part *part = binary_part_at(&gen->binary, pos);
    if (!part || part->start != pos || !part->is_entry)
        return NULL;
    const struct function *function = &gen->binary.functions.items[part->function];
    const struct str *text = function->has_other_name ? name_by_probes(gen, part) : NULL;
    return intern_once(gen, worker, text ? text : &function->name, callee_text, name);
}
