#include "ops/gen/preinliner.h"

#include "model/summary.h"
#include "ops/gen/preinliner_order.h"
#include "ops/gen/sizes.h"

enum { HOTTEST_CUTOFF = 100000, HOT_THRESHOLD_SCALE = 100 };

/* Samples go by the context that they started in, which they may leave. */
struct holding {
    context_id where; /* of these samples; ROOT_CONTEXT once they are merged into others */
    context_id whose; /* the samples that this context has now */
    bool is_inlined;  /* these samples */
};

struct candidate {
    context_id context;
    uint32_t size;
    uint64_t calls, key;
};

struct merge_step {
    context_id from, to_parent;
};

struct preinliner {
    struct gen *gen;
    const pk_gen_inliner_options *options;
    uint64_t cold, hottest;
    struct sizes sizes;
    struct holding *holdings;
    const struct contexts_by_name *groups;
    context_children children;
    VEC(struct candidate) queue; /* a binary heap */
    VEC(struct merge_step) steps;
};

static void free_preinliner(struct preinliner *job)
{
    sizes_free(&job->sizes);
    free(job->holdings);
    free(job->children.items);
    free(job->queue.items);
    free(job->steps.items);
}

static pk_error *merge_samples(struct preinliner *job, context_id from, context_id to)
{
    struct context_samples *source = &job->gen->samples.items[from];
    struct context_samples *target = &job->gen->samples.items[to];
    struct holding *moved = &job->holdings[job->holdings[from].whose];
    if (!source->exists)
        return NULL;
    source->exists = false;
    if (!target->exists) {
        *target = (struct context_samples){source->node, true, source->marks};
        job->holdings[to].whose = job->holdings[from].whose;
        moved->where = to;
        return NULL;
    }
    moved->where = ROOT_CONTEXT;
    sample_node_add(job->gen->profile->work, &target->node, &source->node, 1);
    target->node.attributes |= source->node.attributes & PK_SAMPLE_SHOULD_INLINE;
    target->marks |= source->marks;
    return sample_take_marks(job->gen->profile->work, &target->marks);
}

/* Moves a context to the top, and merges it and all beneath it with what is there. */
static pk_error *promote(struct preinliner *job, context_id context)
{
    struct context_tree *tree = &job->gen->tree;
    context_detach(tree, context);
    TRY_ALLOC(vec_push(&job->steps, (struct merge_step){context, ROOT_CONTEXT}));
    while (job->steps.count) {
        struct merge_step step = job->steps.items[--job->steps.count];
        const struct context_node *from = &tree->nodes.items[step.from];
        sample_loc site = step.to_parent == ROOT_CONTEXT ? 0 : from->site;
        context_id to = context_find(tree, step.to_parent, site, from->name);
        if (!to) {
            TRY(context_attach(tree, step.from, step.to_parent, site));
            continue;
        }
        TRY(merge_samples(job, step.from, to));
        for (context_id child = from->first_child; child; child = tree->nodes.items[child].next)
            TRY_ALLOC(vec_push(&job->steps, (struct merge_step){child, to}));
    }
    return NULL;
}

static pk_error *size_of(struct preinliner *job, context_id context, uint32_t *size)
{
    if (!job->options->sizes_by_lines)
        return sizes_of_context(&job->sizes, context, size);
    const pk_sample_node *node = &job->gen->samples.items[context].node;
    *size = 0;
    for (size_t i = 0; i < node->record_count; i++)
        *size += node->records[i].kind == PK_SAMPLE_LINE;
    return NULL;
}

/* What costs nothing goes first, then the hottest, then the smallest. */
static bool goes_after(const struct candidate *a, const struct candidate *b)
{
    if (!a->size != !b->size)
        return !b->size;
    if (a->calls != b->calls)
        return a->calls < b->calls;
    return a->size != b->size ? a->size > b->size : a->key < b->key;
}

static void sift_up(struct candidate *heap, size_t hole, struct candidate item)
{
    for (; hole && goes_after(&heap[(hole - 1) / 2], &item); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = item;
}

static struct candidate take_best(struct preinliner *job)
{
    struct candidate *heap = job->queue.items;
    struct candidate best = heap[0];
    size_t count = --job->queue.count, hole = 0;
    for (size_t child; (child = (2 * hole) + 1) < count; hole = child) {
        child += child + 1 < count && !goes_after(&heap[child + 1], &heap[child]);
        heap[hole] = heap[child];
    }
    sift_up(heap, hole, heap[count]);
    return best;
}

static pk_error *queue_callees(struct preinliner *job, context_id caller)
{
    const struct gen *gen = job->gen;
    TRY(context_children_in_order(&gen->tree, caller, gen->profile->keys, &job->children));
    TRY_ALLOC(vec_reserve(&job->queue, job->children.count));
    for (size_t i = 0; i < job->children.count; i++) {
        struct candidate callee = {.context = (context_id)job->children.items[i].value};
        if (!gen->samples.items[callee.context].exists)
            continue;
        callee.calls = context_calls(gen, callee.context);
        callee.key = gen->profile->keys[gen->tree.nodes.items[callee.context].name];
        TRY(size_of(job, callee.context, &callee.size));
        sift_up(job->queue.items, job->queue.count++, callee);
    }
    return NULL;
}

/* The size that a call may have grows with its count, up to that of the hottest tenth. */
static bool should_inline(const struct preinliner *job, const struct candidate *callee)
{
    const pk_gen_inliner_options *options = job->options;
    bool was_inlined =
        job->gen->samples.items[callee->context].node.attributes & PK_SAMPLE_WAS_INLINED;
    if (options->replays)
        return was_inlined;
    uint64_t threshold = setting_or(options->cold_threshold, 0);
    if (callee->calls > job->cold) {
        double hotness = callee->calls >= job->hottest ? 1
                                                       : (double)(callee->calls - job->cold) /
                                                             (double)(job->hottest - job->cold);
        double scaled =
            setting_or(options->hot_threshold, 1500) * hotness * (double)HOT_THRESHOLD_SCALE;
        threshold = (uint64_t)(scaled + (double)threshold + 1);
        if (was_inlined)
            threshold = saturating_mul(threshold, setting_or(options->inlined_factor, 100));
    }
    return callee->size < threshold;
}

static pk_error *inline_into(struct preinliner *job, context_id function)
{
    const pk_gen_inliner_options *options = job->options;
    uint32_t own_size;
    TRY(size_of(job, function, &own_size));
    uint64_t size = own_size, budget = size * setting_or(options->growth, 12);
    budget = MIN(budget, setting_or(options->max_size, 50000));
    budget = MAX(budget, setting_or(options->min_size, 100));
    job->queue.count = 0;
    TRY(queue_callees(job, function));
    while (job->queue.count && size < budget) {
        struct candidate callee = take_best(job);
        if (!should_inline(job, &callee))
            continue;
        job->holdings[job->holdings[callee.context].whose].is_inlined = true;
        job->gen->samples.items[callee.context].node.attributes |= PK_SAMPLE_SHOULD_INLINE;
        size += callee.size;
        TRY(queue_callees(job, callee.context));
    }
    return NULL;
}

/* A function's contexts lie far apart, but each is followed by its first few descendants. */
static ALWAYS_INLINE void fetch_ahead(const struct preinliner *job, const context_id *next,
                                      size_t left)
{
    enum { AHEAD = 3, LINES = 4 };
    const struct gen *gen = job->gen;
    if (left > 3 * AHEAD)
        __builtin_prefetch(&job->holdings[next[3 * AHEAD]]);
    context_id where = left > 2 * AHEAD ? job->holdings[next[2 * AHEAD]].where : ROOT_CONTEXT;
    for (size_t i = 0; where && i < LINES; i++) {
        __builtin_prefetch((const char *)&gen->tree.nodes.items[where] + (i * CACHE_LINE));
        __builtin_prefetch((const char *)&gen->samples.items[where] + (i * CACHE_LINE));
    }
    where = left > AHEAD ? job->holdings[next[AHEAD]].where : ROOT_CONTEXT;
    if (!where)
        return;
    const struct context_node *node = &gen->tree.nodes.items[where];
    __builtin_prefetch(&gen->tree.nodes.items[node->previous ? node->previous : node->parent]);
    __builtin_prefetch(&gen->tree.nodes.items[node->next]);
    const char *records = (const char *)gen->samples.items[where].node.records;
    for (size_t i = 0; records && i < LINES; i++)
        __builtin_prefetch(records + (i * CACHE_LINE));
}

static pk_error *decide_function(struct preinliner *job, name_id name)
{
    const struct gen *gen = job->gen;
    for (size_t i = job->groups->starts[name]; i < job->groups->starts[name + 1]; i++) {
        fetch_ahead(job, &job->groups->all[i], job->groups->starts[name + 1] - i);
        const struct holding *holding = &job->holdings[job->groups->all[i]];
        if (holding->where && !holding->is_inlined &&
            gen->tree.nodes.items[holding->where].parent != ROOT_CONTEXT)
            TRY(promote(job, holding->where));
    }
    context_id own = context_find(&gen->tree, ROOT_CONTEXT, 0, name);
    return gen->samples.items[own].exists ? inline_into(job, own) : NULL;
}

static pk_error *start_holdings(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct preinliner *job = context;
    for (context_id i = (context_id)begin; i < end; i++) {
        context_id own = job->gen->samples.items[i].exists ? i : ROOT_CONTEXT;
        job->holdings[i] = (struct holding){own, own, false};
    }
    return NULL;
}

pk_error *preinline(struct gen *gen, const struct contexts_by_name *groups,
                    const struct thresholds *thresholds)
{
    pk_cutoff hottest;
    TRY(summary_at_cutoff(&thresholds->summary, HOTTEST_CUTOFF, &hottest));
    SCOPED(free_preinliner)
    struct preinliner job = {gen,
                             &gen->options.inliner,
                             thresholds->cold,
                             hottest.min_count,
                             .sizes.gen = gen,
                             .holdings = NEW_ARRAY(struct holding, gen->tree.nodes.count),
                             .groups = groups};
    AUTO_FREE path_items order = {0};
    TRY_ALLOC(job.holdings);
    TRY(parallel_ranges(gen->env, gen->tree.nodes.count, CONTEXTS_GRAIN, start_holdings, &job));
    if (!job.options->sizes_by_lines)
        TRY(sizes_start(&job.sizes));
    TRY(order_shallow_first(gen, groups));
    TRY(order_functions(gen, groups, job.cold, &order));
    for (size_t i = 0; i < order.count; i++)
        TRY(decide_function(&job, order.items[i]));
    gen->profile->flags |= PK_SAMPLE_PRE_INLINED;
    return NULL;
}
