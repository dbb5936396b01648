/* Profiles without calling contexts: one inline tree for each function, made on all cores. */
#include "model/sample/builder.h"
#include "ops/gen/gen.h"

struct flat_worker {
    struct sample_builder builder;
    sample_functions functions;
    struct u64_map roots;          /* name -> handle, within the current batch */
    struct u64_map heads;          /* name -> the sum of the calls to it */
    VEC(pk_sample_handle) handles; /* for each scope of the current part, or NO_INDEX */
    char cache_line_gap[64];
};

struct flat_job {
    struct gen *gen;
    struct coverage coverage;
    bool *is_zero_filled; /* for each function: its lines are listed even if they never ran */
    struct flat_worker *workers;
};

/* One part, on one worker. */
struct part_job {
    const struct flat_job *job;
    struct flat_worker *own;
    unsigned worker;
    const struct part *part;
    struct part_source source;
};

static void free_job(struct flat_job *job)
{
    for (unsigned i = 0; job->workers && i < job->gen->env->threads; i++) {
        sample_builder_free(&job->workers[i].builder);
        u64_map_free(&job->workers[i].roots);
        u64_map_free(&job->workers[i].heads);
        free(job->workers[i].functions.items);
        free(job->workers[i].handles.items);
    }
    free(job->workers);
    free(job->is_zero_filled);
    coverage_free(&job->coverage);
}

static pk_error *root_node(struct flat_worker *own, name_id name, pk_sample_handle *node)
{
    uint64_t *known = u64_map_insert(&own->roots, name, NO_INDEX);
    TRY_ALLOC(known);
    *node = (pk_sample_handle)*known;
    if (*node == NO_INDEX)
        TRY(sample_builder_function(&own->builder, name, NULL, 0, node));
    *known = *node;
    return NULL;
}

/* Scopes nest less than MAX_INLINE_DEPTH deep, so these two may recurse. */
static pk_error *line_node(const struct part_job *at, uint32_t scope, pk_sample_handle *node)
{
    pk_sample_handle *known = &at->own->handles.items[scope];
    const struct inline_scope *found = &at->source.scopes[scope];
    if (*known == NO_INDEX && found->parent == NO_INDEX) {
        TRY(root_node(at->own, found->name, known));
    } else if (*known == NO_INDEX) {
        TRY(line_node(at, found->parent, node));
        sample_loc site = source_base_loc(&at->job->gen->binary, found->site);
        TRY(sample_builder_inlinee(&at->own->builder, *node, site, found->name, known));
    }
    *node = *known;
    return NULL;
}

static pk_error *probe_node(const struct part_job *at, uint32_t scope, pk_sample_handle *node)
{
    const struct gen *gen = at->job->gen;
    const struct inline_scope *found = &gen->probe_scopes[scope];
    if (found->parent == NO_INDEX || !found->site) {
        TRY(root_node(at->own, found->name, node));
    } else {
        TRY(probe_node(at, found->parent, node));
        TRY(sample_builder_inlinee(&at->own->builder, *node, found->site, found->name, node));
    }
    sample_builder_node(&at->own->builder, *node)->checksum = probes_checksum(&gen->probes, scope);
    return NULL;
}

/* Reads the coverage upwards. */
struct coverage_reader {
    const struct coverage *coverage;
    size_t next;
};

static struct coverage_reader coverage_from(const struct coverage *coverage, code_pos pos)
{
    return (struct coverage_reader){
        coverage, COUNT_UP_TO(coverage->steps.items, coverage->steps.count, start, pos)};
}

static code_pos next_change(const struct coverage_reader *reader)
{
    const struct coverage *coverage = reader->coverage;
    return reader->next < coverage->steps.count ? coverage->steps.items[reader->next].start
                                                : UINT32_MAX;
}

static uint64_t count_at(struct coverage_reader *reader, code_pos pos)
{
    while (next_change(reader) <= pos)
        reader->next++;
    return reader->next ? reader->coverage->steps.items[reader->next - 1].count : 0;
}

/* A line ran as often as its hottest instruction. Totals weigh each instruction by its size. */
static pk_error *add_line(const struct part_job *at, const struct place *place, uint64_t count,
                          uint64_t bytes)
{
    const struct binary *binary = &at->job->gen->binary;
    struct sample_builder *builder = &at->own->builder;
    pk_sample_handle node;
    uint64_t *line;
    TRY(line_node(at, place->scope, &node));
    struct sample_record key = {.loc = source_base_loc(binary, place->loc)};
    TRY(sample_builder_count(builder, node, key, &line));
    if (!count)
        return NULL;
    uint64_t runs = saturating_mul(count, source_duplication(binary, place->loc));
    *line = MAX(*line, runs);
    sample_builder_add_total(builder, node, saturating_mul(count, bytes));
    return NULL;
}

static pk_error *add_lines(const struct part_job *at)
{
    const struct code *code = &at->job->gen->binary.code;
    const struct part *part = at->part;
    const struct place *place = at->source.places;
    const struct place *last_place = place + at->source.place_count - 1;
    struct coverage_reader reader = coverage_from(&at->job->coverage, part->start);
    for (code_pos pos = code_align(code, part->start, part->end); pos < part->end;) {
        place = source_advance(&at->source, place, pos);
        uint64_t count = count_at(&reader, pos), bytes = 0;
        code_pos stop = MIN(next_change(&reader), place < last_place ? place[1].start : part->end);
        for (; pos < stop; pos = code_next(code, pos, part->end))
            bytes += code_size(code, pos);
        if (count || at->job->is_zero_filled[part->function])
            TRY(add_line(at, place, count, bytes));
    }
    return NULL;
}

static pk_error *add_probes(const struct part_job *at)
{
    const struct gen *gen = at->job->gen;
    const struct probes *probes = &gen->probes;
    struct sample_builder *builder = &at->own->builder;
    uint64_t start = code_address(&gen->binary.code, at->part->start);
    struct coverage_reader reader = coverage_from(&at->job->coverage, at->part->start);
    for (size_t i = probes_first_from(probes, start); i < probes->by_address.count; i++) {
        const struct probe *probe = &probes->all.items[probes->by_address.items[i].value];
        if (probe->address - start >= at->part->end - at->part->start)
            break;
        code_pos pos = code_instruction(&gen->binary.code, probe->address);
        uint64_t count = count_at(&reader, pos);
        if (!pos || (!count && !at->job->is_zero_filled[at->part->function]))
            continue;
        pk_sample_handle node;
        TRY(probe_node(at, probe->scope, &node));
        sample_loc loc = sample_loc_of(probe->index, probe->discriminator);
        TRY(sample_builder_add(builder, node, (struct sample_record){.loc = loc, .count = count}));
        sample_builder_add_total(builder, node, count);
        if (probe->index == ENTRY_PROBE_INDEX)
            sample_builder_raise(builder, node, &sample_builder_node(builder, node)->head, count);
    }
    return NULL;
}

/* Adds a call or a vtable at the place of an instruction, if it has one. */
static pk_error *add_target(const struct part_job *at, code_pos pos, struct sample_record record)
{
    const struct gen *gen = at->job->gen;
    pk_sample_handle node;
    if (gen->binary.has_probes) {
        const struct probe *probe =
            probes_call_at(&gen->probes, code_address(&gen->binary.code, pos));
        if (!probe)
            return NULL;
        record.loc = sample_loc_of(probe->index, 0);
        TRY(probe_node(at, probe->scope, &node));
    } else {
        const struct place *place = source_place(&at->source, pos);
        record.loc = source_base_loc(&gen->binary, place->loc);
        TRY(line_node(at, place->scope, &node));
    }
    return sample_builder_add(&at->own->builder, node, record);
}

/* The items of a list, sorted by `from`, that come from the part. */
static struct count_slice from_part(const count_list *list, const struct part *part)
{
    size_t first = COUNT_UP_TO(list->items, list->count, from, part->start - 1);
    size_t end = COUNT_UP_TO(list->items, list->count, from, part->end - 1);
    return (struct count_slice){end > first ? list->items + first : NULL, end - first};
}

static pk_error *add_targets(const struct part_job *at, struct count_slice branches,
                             struct count_slice vtables)
{
    for (size_t i = 0; i < branches.count; i++) {
        struct sample_record call = {.count = branches.items[i].count, .kind = PK_SAMPLE_CALL};
        TRY(source_callee(at->job->gen, at->worker, branches.items[i].to, &call.name));
        if (call.name != NO_NAME)
            TRY(add_target(at, branches.items[i].from, call));
    }
    for (size_t i = 0; i < vtables.count; i++)
        TRY(add_target(at, vtables.items[i].from,
                       (struct sample_record){.count = vtables.items[i].count,
                                              .name = vtables.items[i].to,
                                              .kind = PK_SAMPLE_VTABLE}));
    return NULL;
}

static pk_error *add_part(const struct flat_job *job, unsigned worker, const struct part *part)
{
    struct gen *gen = job->gen;
    struct count_slice branches = from_part(&gen->by_stack.branches, part);
    struct count_slice vtables = from_part(&gen->vtable_uses, part);
    struct coverage_reader reader = coverage_from(&job->coverage, part->start);
    if (!job->is_zero_filled[part->function] && !branches.count && !vtables.count &&
        !count_at(&reader, part->start) && next_change(&reader) >= part->end)
        return NULL;
    struct part_job at = {job, &job->workers[worker], worker, .part = part};
    if (gen->binary.has_probes) {
        TRY(add_probes(&at));
    } else if (!part->dwarf) {
        return NULL;
    } else {
        arena_reset(&gen->workers[worker].arena);
        TRY(source_load(gen, worker, part, &at.source));
        TRY_ALLOC(vec_reserve(&at.own->handles, at.source.scope_count));
        memset(at.own->handles.items, 0xff, at.source.scope_count * sizeof(pk_sample_handle));
        TRY(add_lines(&at));
    }
    return add_targets(&at, branches, vtables);
}

static pk_error *add_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct flat_job *job = context;
    const struct binary *binary = &job->gen->binary;
    struct flat_worker *own = &job->workers[worker];
    own->builder.work = &job->gen->profile->work[worker];
    for (size_t i = begin; i < end; i++)
        for (uint32_t part = binary->functions.items[i].first_part; part != NO_INDEX;
             part = binary->parts.items[part].next)
            TRY(add_part(job, worker, &binary->parts.items[part]));
    u64_map_free(&own->roots);
    return sample_builder_take(&own->builder, &own->functions);
}

static pk_error *count_heads(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct flat_job *job = context;
    for (size_t i = begin; i < end; i++) {
        const struct count *branch = &job->gen->by_stack.branches.items[i];
        name_id callee;
        TRY(source_callee(job->gen, worker, branch->to, &callee));
        if (callee == NO_NAME)
            continue;
        uint64_t *head = u64_map_insert(&job->workers[worker].heads, callee, 0);
        TRY_ALLOC(head);
        *head = saturating_add(*head, branch->count);
    }
    return NULL;
}

/* Each callee is also a function with only a head count, which settling adds to the rest of it. */
static pk_error *hand_in(const struct flat_worker *own, sample_functions *functions)
{
    for (size_t i = 0; i < own->functions.count; i++)
        TRY_ALLOC(vec_push(functions, own->functions.items[i]));
    for (size_t i = 0; i < own->heads.entries.count; i++) {
        struct keyed head = own->heads.entries.items[i];
        TRY_ALLOC(vec_push(functions, (struct sample_function){.node = {.name = (name_id)head.key,
                                                                        .head = head.value}}));
    }
    return NULL;
}

pk_error *gen_make_functions(struct gen *gen)
{
    SCOPED(free_job) struct flat_job job = {.gen = gen};
    const count_list *ranges = &gen->by_stack.ranges;
    size_t function_count = gen->binary.functions.count;
    TRY_ALLOC(job.workers = NEW_ZEROED(struct flat_worker, gen->env->threads));
    TRY_ALLOC(job.is_zero_filled = NEW_ARRAY(bool, function_count));
    memset(job.is_zero_filled, gen->options.zero_all_functions, function_count);
    for (size_t i = 0; i < ranges->count; i++) {
        uint32_t function = binary_function_at(&gen->binary, ranges->items[i].from);
        if (function != NO_INDEX)
            job.is_zero_filled[function] = true;
    }
    TRY(coverage_of(&job.coverage, (struct count_slice){ranges->items, ranges->count}));
    if (!gen->binary.has_probes) {
        TRY(source_prepare(gen));
        TRY(parallel_ranges(gen->env, gen->by_stack.branches.count, COUNTS_GRAIN, count_heads,
                            &job));
    }
    TRY(parallel_ranges(gen->env, function_count, SAMPLE_GRAIN / 2, add_functions, &job));
    for (unsigned i = 0; i < gen->env->threads; i++)
        TRY(hand_in(&job.workers[i], &gen->profile->functions));
    return NULL;
}
