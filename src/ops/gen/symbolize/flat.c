#include "ops/gen/symbolize/flat.h"

#include "model/sample/builder.h"

struct flat_worker {
    struct sample_builder builder;
    sample_functions functions;
    struct u64_map roots;          /* name -> handle, within the current batch */
    struct u64_map heads;          /* name -> the sum of the calls to it */
    VEC(pk_sample_handle) handles; /* for each scope of the current fragment, or NO_INDEX */
};

struct flat_job {
    struct locator *locator;
    const struct address_counts *counts;
    pk_sample_profile *profile;
    struct run_counts runs;
    bool *is_zero_filled; /* for each function: its lines are listed even if they never ran */
    PER_WORKER(struct flat_worker) workers;
};

/* One fragment, on one worker. */
struct fragment_job {
    const struct flat_job *job;
    struct flat_worker *own;
    unsigned worker;
    const struct fragment *fragment;
    struct line_map map;
};

static void free_worker(struct flat_worker *own)
{
    sample_builder_free(&own->builder);
    u64_map_free(&own->roots);
    u64_map_free(&own->heads);
    free(own->functions.items);
    free(own->handles.items);
}

static void free_job(struct flat_job *job)
{
    per_worker_free(&job->workers, free_worker);
    free(job->is_zero_filled);
    run_counts_free(&job->runs);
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
static pk_error *line_node(const struct fragment_job *at, uint32_t scope, pk_sample_handle *node)
{
    pk_sample_handle *known = &at->own->handles.items[scope];
    const struct inline_scope *found = &at->map.scopes[scope];
    if (*known == NO_INDEX && found->parent == NO_INDEX) {
        TRY(root_node(at->own, found->name, known));
    } else if (*known == NO_INDEX) {
        TRY(line_node(at, found->parent, node));
        sample_loc site = base_loc(at->job->locator->binary, found->site);
        TRY(sample_builder_inlinee(&at->own->builder, *node, site, found->name, known));
    }
    *node = *known;
    return NULL;
}

static pk_error *probe_node(const struct fragment_job *at, uint32_t scope, pk_sample_handle *node)
{
    const struct locator *locator = at->job->locator;
    const struct inline_scope *found = &locator->probe_scopes[scope];
    if (found->parent == NO_INDEX || !found->site) {
        TRY(root_node(at->own, found->name, node));
    } else {
        TRY(probe_node(at, found->parent, node));
        TRY(sample_builder_inlinee(&at->own->builder, *node, found->site, found->name, node));
    }
    sample_builder_node(&at->own->builder, *node)->checksum =
        probes_checksum(&locator->probes, scope);
    return NULL;
}

/* Reads the run counts upwards. */
struct run_reader {
    const struct run_counts *runs;
    size_t next;
};

static struct run_reader runs_from(const struct run_counts *runs, code_pos pos)
{
    return (struct run_reader){runs, COUNT_UP_TO(runs->steps.items, runs->steps.count, start, pos)};
}

static code_pos next_change(const struct run_reader *reader)
{
    const struct run_counts *runs = reader->runs;
    return reader->next < runs->steps.count ? runs->steps.items[reader->next].start : UINT32_MAX;
}

static uint64_t count_at(struct run_reader *reader, code_pos pos)
{
    while (next_change(reader) <= pos)
        reader->next++;
    return reader->next ? reader->runs->steps.items[reader->next - 1].count : 0;
}

/* A line ran as often as its hottest instruction. Totals weigh each instruction by its size. */
static pk_error *add_line(const struct fragment_job *at, const struct place *place, uint64_t count,
                          uint64_t bytes)
{
    const struct binary *binary = at->job->locator->binary;
    struct sample_builder *builder = &at->own->builder;
    pk_sample_handle node;
    uint64_t *line;
    TRY(line_node(at, place->scope, &node));
    struct sample_record key = {.loc = base_loc(binary, place->loc)};
    TRY(sample_builder_count(builder, node, key, &line));
    if (!count)
        return NULL;
    uint64_t runs = saturating_mul(count, duplication_factor(binary, place->loc));
    *line = MAX(*line, runs);
    sample_builder_add_total(builder, node, saturating_mul(count, bytes));
    return NULL;
}

static pk_error *add_lines(const struct fragment_job *at)
{
    const struct code *code = &at->job->locator->binary->code;
    const struct fragment *fragment = at->fragment;
    const struct place *place = at->map.places;
    const struct place *last_place = place + at->map.place_count - 1;
    struct run_reader reader = runs_from(&at->job->runs, fragment->start);
    for (code_pos pos = code_align(code, fragment->start, fragment->end); pos < fragment->end;) {
        place = line_map_advance(&at->map, place, pos);
        uint64_t count = count_at(&reader, pos), bytes = 0;
        code_pos stop =
            MIN(next_change(&reader), place < last_place ? place[1].start : fragment->end);
        for (; pos < stop; pos = code_next(code, pos, fragment->end))
            bytes += code_size(code, pos);
        if (count || at->job->is_zero_filled[fragment->function])
            TRY(add_line(at, place, count, bytes));
    }
    return NULL;
}

static pk_error *add_probes(const struct fragment_job *at)
{
    const struct locator *locator = at->job->locator;
    const struct probes *probes = &locator->probes;
    struct sample_builder *builder = &at->own->builder;
    uint64_t start = code_address(&locator->binary->code, at->fragment->start);
    struct run_reader reader = runs_from(&at->job->runs, at->fragment->start);
    for (size_t i = probes_first_from(probes, start); i < probes->by_address.count; i++) {
        const struct probe *probe = &probes->all.items[probes->by_address.items[i].value];
        if (probe->address - start >= at->fragment->end - at->fragment->start)
            break;
        code_pos pos = code_instruction(&locator->binary->code, probe->address);
        uint64_t count = count_at(&reader, pos);
        if (!pos || (!count && !at->job->is_zero_filled[at->fragment->function]))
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
static pk_error *add_target(const struct fragment_job *at, code_pos pos,
                            struct sample_record record)
{
    const struct locator *locator = at->job->locator;
    pk_sample_handle node;
    if (locator->binary->has_probes) {
        const struct probe *probe =
            probes_call_at(&locator->probes, code_address(&locator->binary->code, pos));
        if (!probe)
            return NULL;
        record.loc = sample_loc_of(probe->index, 0);
        TRY(probe_node(at, probe->scope, &node));
    } else {
        const struct place *place = line_map_place(&at->map, pos);
        record.loc = base_loc(locator->binary, place->loc);
        TRY(line_node(at, place->scope, &node));
    }
    return sample_builder_add(&at->own->builder, node, record);
}

/* The first item of a sorted list whose `field` is at or after a position. */
#define FIRST_FROM(list, field, pos) COUNT_UP_TO((list).items, (list).count, field, (pos) - 1)

static pk_error *add_targets(const struct fragment_job *at)
{
    const struct address_counts *counts = at->job->counts;
    const count_list *branches = &counts->by_stack.branches;
    for (size_t i = FIRST_FROM(*branches, from, at->fragment->start);
         i < branches->count && branches->items[i].from < at->fragment->end; i++) {
        struct sample_record call = {.count = branches->items[i].count, .kind = PK_SAMPLE_CALL};
        TRY(locator_callee(at->job->locator, at->worker, branches->items[i].to, &call.name));
        if (call.name != NO_NAME)
            TRY(add_target(at, branches->items[i].from, call));
    }
    for (size_t i = FIRST_FROM(counts->vtable_uses, load, at->fragment->start);
         i < counts->vtable_uses.count && counts->vtable_uses.items[i].load < at->fragment->end;
         i++) {
        struct vtable_use use = counts->vtable_uses.items[i];
        TRY(add_target(at, use.load,
                       (struct sample_record){0, use.count, use.vtable, PK_SAMPLE_VTABLE}));
    }
    return NULL;
}

static bool has_counts(const struct flat_job *job, const struct fragment *fragment)
{
    const struct address_counts *counts = job->counts;
    struct run_reader reader = runs_from(&job->runs, fragment->start);
    return count_at(&reader, fragment->start) || next_change(&reader) < fragment->end ||
           FIRST_FROM(counts->by_stack.branches, from, fragment->start) <
               FIRST_FROM(counts->by_stack.branches, from, fragment->end) ||
           FIRST_FROM(counts->vtable_uses, load, fragment->start) <
               FIRST_FROM(counts->vtable_uses, load, fragment->end);
}

static pk_error *add_fragment(const struct flat_job *job, unsigned worker,
                              const struct fragment *fragment)
{
    struct locator *locator = job->locator;
    if (!job->is_zero_filled[fragment->function] && !has_counts(job, fragment))
        return NULL;
    struct fragment_job at = {job, per_worker_at(&job->workers, worker), worker,
                              .fragment = fragment};
    if (locator->binary->has_probes) {
        TRY(add_probes(&at));
    } else if (!fragment_has_lines(fragment)) {
        return NULL;
    } else {
        arena_reset(&per_worker_at(&locator->workers, worker)->arena);
        TRY(line_map_load(locator, worker, fragment, &at.map));
        TRY_ALLOC(vec_reserve(&at.own->handles, at.map.scope_count));
        memset(at.own->handles.items, 0xff, at.map.scope_count * sizeof(pk_sample_handle));
        TRY(add_lines(&at));
    }
    return add_targets(&at);
}

static pk_error *add_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct flat_job *job = context;
    const struct binary *binary = job->locator->binary;
    struct flat_worker *own = per_worker_at(&job->workers, worker);
    own->builder.work = sample_work_of(job->profile, worker);
    for (size_t i = begin; i < end; i++)
        for (uint32_t fragment = binary->functions.items[i].first_fragment; fragment != NO_INDEX;
             fragment = binary->fragments.items[fragment].next)
            TRY(add_fragment(job, worker, &binary->fragments.items[fragment]));
    u64_map_free(&own->roots);
    return sample_builder_take(&own->builder, &own->functions);
}

static pk_error *count_heads(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct flat_job *job = context;
    for (size_t i = begin; i < end; i++) {
        const struct count *branch = &job->counts->by_stack.branches.items[i];
        name_id callee;
        TRY(locator_callee(job->locator, worker, branch->to, &callee));
        if (callee == NO_NAME)
            continue;
        uint64_t *head = u64_map_insert(&per_worker_at(&job->workers, worker)->heads, callee, 0);
        TRY_ALLOC(head);
        *head = saturating_add(*head, branch->count);
    }
    return NULL;
}

/* Each callee is also a function with only a head count, which normalizing adds to the rest of it.
 */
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

pk_error *flat_make_functions(struct locator *locator, const struct address_counts *counts,
                              bool zero_all_functions, pk_sample_profile *profile)
{
    SCOPED(free_job) struct flat_job job = {locator, counts, .profile = profile};
    const count_list *ranges = &counts->by_stack.ranges;
    size_t function_count = locator->binary->functions.count;
    TRY_ALLOC(per_worker_reserve(&job.workers, locator->env));
    TRY_ALLOC(job.is_zero_filled = NEW_ARRAY(bool, function_count));
    memset(job.is_zero_filled, zero_all_functions, function_count);
    for (size_t i = 0; i < ranges->count; i++) {
        uint32_t function = binary_function_at(locator->binary, ranges->items[i].from);
        if (function != NO_INDEX)
            job.is_zero_filled[function] = true;
    }
    TRY(run_counts_of(&job.runs, (struct count_slice){ranges->items, ranges->count}));
    if (!locator->binary->has_probes) {
        TRY(locator_prepare(locator));
        TRY(parallel_ranges(locator->env, counts->by_stack.branches.count, COUNTS_GRAIN,
                            count_heads, &job));
    }
    TRY(parallel_ranges(locator->env, function_count, SAMPLE_GRAIN / 2, add_functions, &job));
    FOR_EACH_WORKER (own, &job.workers)
        TRY(hand_in(own, &profile->functions));
    return NULL;
}
