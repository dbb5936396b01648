#include "model/sample/usage.h"

#include "model/sample/normalize.h"
#include "model/summary.h"

enum { PENDING_COUNTS = 256, ITEMS_PER_CHUNK = 4096 };

/* One worker's findings. Locations and attributes are ORed together, which takes no branch. */
struct tally {
    struct summary_builder summary;
    sample_loc lines, call_sites;
    uint32_t attributes;
    bool vtables, inlinees;
    size_t items, pending_count;
    uint64_t pending[PENDING_COUNTS]; /* looked up together, so that their cache misses overlap */
};

struct usage_job {
    const sample_functions *functions;
    const struct sample_usage *usage;
    bool with_summary;
    struct tally *tallies;
    uint32_t *sizes;
};

/* Reading first keeps the cache line shared between the cores. */
static void mark_name(const struct sample_usage *usage, name_id name)
{
    if (usage->names && !atomic_load_explicit(&usage->names[name], memory_order_relaxed))
        atomic_store_explicit(&usage->names[name], true, memory_order_relaxed);
}

static void add_pending(struct tally *tally)
{
    for (size_t i = 0; i < tally->pending_count; i++)
        summary_add_large(&tally->summary, tally->pending[i], 1);
    tally->pending_count = 0;
}

static ALWAYS_INLINE void add_count(struct tally *tally, uint64_t count)
{
    bool is_small = count < SUMMARY_SMALL_COUNTS;
    tally->summary.small[count % SUMMARY_SMALL_COUNTS] += is_small;
    tally->pending[tally->pending_count] = count;
    tally->pending_count += !is_small;
    if (UNLIKELY(tally->pending_count == PENDING_COUNTS))
        add_pending(tally);
}

static void count_node(const struct sample_usage *usage, struct tally *tally,
                       const pk_sample_node *node, bool in_summary)
{
    sample_read_ahead(node);
    tally->items += 1 + node->record_count;
    mark_name(usage, node->name);
    tally->call_sites |= node->site;
    tally->attributes |= node->attributes;
    for (size_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (LIKELY(record->kind == PK_SAMPLE_LINE)) {
            tally->lines |= record->loc;
            if (in_summary)
                add_count(tally, record->count);
            continue;
        }
        tally->vtables |= record->kind == PK_SAMPLE_VTABLE;
        if (record->kind == PK_SAMPLE_CALL || usage->with_vtables)
            mark_name(usage, record->name);
    }
    for (size_t i = 0; i < node->inlinee_count; i++)
        count_node(usage, tally, &node->inlinees[i],
                   in_summary && !(node->inlinees[i].attributes & PK_SAMPLE_COPIED_TO_BASE));
}

static pk_error *count_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct usage_job *job = context;
    struct tally *tally = &job->tallies[worker];
    for (size_t i = begin; i < end; i++) {
        const struct sample_function *function = &job->functions->items[i];
        if (i + 1 < end)
            sample_prefetch(&function[1].node);
        tally->items = function->frame_count;
        count_node(job->usage, tally, &function->node, job->with_summary);
        if (job->sizes)
            job->sizes[i] = (uint32_t)MIN(tally->items, UINT32_MAX);
        tally->inlinees |= function->node.inlinee_count > 0;
        tally->summary.max_function_count =
            MAX(tally->summary.max_function_count, function->node.head);
        for (size_t j = 0; j < function->frame_count; j++) {
            mark_name(job->usage, function->frames[j].name);
            tally->lines |= function->frames[j].site;
        }
    }
    tally->summary.functions += end - begin;
    add_pending(tally);
    return NULL;
}

static void join_tallies(struct tally *tallies, size_t count, struct sample_usage *usage)
{
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = &tallies[i];
        usage->vtables |= tally->vtables;
        usage->attributes |= tally->attributes;
        usage->inlinees |= tally->inlinees;
        usage->wide_lines |= sample_loc_line(tally->lines) > SAMPLE_MAX_LINE;
        usage->wide_call_sites |= sample_loc_line(tally->call_sites) > SAMPLE_MAX_LINE;
        usage->wide_discriminators |=
            sample_loc_discriminator(tally->lines | tally->call_sites) > UINT16_MAX;
        if (i)
            summary_absorb(&tallies->summary, &tally->summary);
    }
}

static pk_error *walk(const pk_env *env, const sample_functions *functions, bool with_summary,
                      uint32_t *sizes, struct sample_usage *usage)
{
    const pk_env fixed = {
        .threads = (uint32_t)MIN(parallel_workers(env), (functions->count / SAMPLE_GRAIN) + 1)};
    AUTO_FREE struct tally *tallies = NEW_ZEROED(struct tally, fixed.threads);
    TRY_ALLOC(tallies);
    struct usage_job job = {functions, usage, with_summary, tallies, sizes};
    pk_error *error =
        parallel_ranges(&fixed, functions->count, SAMPLE_GRAIN, count_functions, &job);
    join_tallies(tallies, fixed.threads, usage);
    if (!error && with_summary)
        error =
            summary_finish(&tallies->summary, usage->cutoffs, usage->cutoff_count, &usage->summary);
    for (size_t i = 0; i < fixed.threads; i++)
        summary_builder_free(&tallies[i].summary);
    return error;
}

static pk_error *summarize_by_leaf(const pk_env *env, const sample_functions *contexts,
                                   struct sample_usage *usage)
{
    SCOPED(sample_workers_free) sample_workers workers = {0};
    AUTO_FREE sample_functions leaves = {0};
    TRY_ALLOC(per_worker_reserve(&workers, env) && vec_reserve(&leaves, contexts->count));
    for (; leaves.count < contexts->count; leaves.count++)
        leaves.items[leaves.count] =
            (struct sample_function){.node = contexts->items[leaves.count].node};
    TRY(sample_functions_sort_and_sum(env, &leaves, &workers));
    return walk(env, &leaves, true, NULL, usage);
}

pk_error *sample_find_usage(const pk_env *env, const sample_functions *functions, size_t name_count,
                            struct sample_usage *usage)
{
    if (name_count)
        TRY_ALLOC(usage->names = NEW_ZEROED(atomic_bool, name_count));
    if (usage->with_sizes)
        TRY_ALLOC(usage->sizes = NEW_ARRAY(uint32_t, functions->count));
    bool by_leaf = usage->with_summary && !usage->by_context && functions->count &&
                   functions->items[0].frame_count;
    TRY(walk(env, functions, usage->with_summary && !by_leaf, usage->sizes, usage));
    return by_leaf ? summarize_by_leaf(env, functions, usage) : NULL;
}

pk_error *sample_summarize(const pk_env *env, const sample_functions *functions, bool by_context,
                           pk_summary *summary)
{
    struct sample_usage usage = {.with_summary = true, .by_context = by_context};
    TRY(sample_find_usage(env, functions, 0, &usage));
    *summary = usage.summary;
    return NULL;
}

pk_error *sample_cut_by_size(const struct sample_usage *usage, const uint32_t *listed, size_t count,
                             sample_cuts *cuts)
{
    size_t items = ITEMS_PER_CHUNK;
    for (size_t i = 0; i < count; items += usage->sizes[listed[i++]]) {
        if (items < ITEMS_PER_CHUNK)
            continue;
        TRY_ALLOC(vec_push(cuts, i));
        items = 0;
    }
    TRY_ALLOC(vec_push(cuts, count));
    return NULL;
}
