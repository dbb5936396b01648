#include "ops/gen/preinline/preinliner.h"

#include "model/summary.h"
#include "ops/gen/preinline/order.h"
#include "ops/gen/preinline/sizes.h"

enum { HOTTEST_CUTOFF = 100000, HOT_THRESHOLD_SCALE = 100 };

struct candidate {
    context_id context;
    uint32_t size;
    uint64_t calls, key;
};

struct preinliner {
    struct contexts *contexts;
    const pk_gen_inliner_options *options;
    uint64_t cold, hottest;
    struct sizes sizes;
    /*
     * A promotion may move samples to another context, and their turn is still that of the context
     * that they started in, their origin.
     */
    context_id *holders;        /* by origin; ROOT_CONTEXT once the samples are added to others */
    context_id *origins;        /* of the samples that each context has now */
    struct distribution groups; /* the contexts, by name */
    context_children children;
    VEC(struct candidate) queue; /* a binary heap */
};

static void free_preinliner(struct preinliner *job)
{
    sizes_free(&job->sizes);
    distribution_free(&job->groups);
    free(job->holders);
    free(job->origins);
    free(job->children.items);
    free(job->queue.items);
}

static pk_error *merge_samples(void *user, context_id from, context_id to)
{
    const struct preinliner *job = user;
    struct context_samples *moved = &job->contexts->samples.items[from];
    struct context_samples *target = &job->contexts->samples.items[to];
    if (!moved->exists)
        return NULL;
    job->holders[job->origins[from]] = target->exists ? ROOT_CONTEXT : to;
    if (target->exists) {
        context_add_samples(sample_work_of(job->contexts->profile, 0), &target->node, &moved->node);
        target->flags |= moved->flags;
    } else {
        *target = *moved;
        job->origins[to] = job->origins[from];
    }
    moved->exists = false;
    return sample_take_flags(sample_work_of(job->contexts->profile, 0), &target->flags);
}

static pk_error *size_of(struct preinliner *job, context_id context, uint32_t *size)
{
    if (!job->options->sizes_by_lines)
        return sizes_of_context(&job->sizes, context, size);
    const pk_sample_node *node = &job->contexts->samples.items[context].node;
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
    const struct contexts *contexts = job->contexts;
    TRY(context_children_in_order(contexts->tree, caller, contexts->profile->keys, &job->children));
    TRY_ALLOC(vec_reserve(&job->queue, job->children.count));
    for (size_t i = 0; i < job->children.count; i++) {
        struct candidate callee = {.context = (context_id)job->children.items[i].value};
        if (!contexts->samples.items[callee.context].exists)
            continue;
        callee.calls = context_calls(contexts, callee.context);
        callee.key = contexts->profile->keys[contexts->tree->nodes.items[callee.context].name];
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
        job->contexts->samples.items[callee->context].node.attributes & PK_SAMPLE_WAS_INLINED;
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
        job->contexts->samples.items[callee.context].is_inlined = true;
        job->contexts->samples.items[callee.context].node.attributes |= PK_SAMPLE_SHOULD_INLINE;
        size += callee.size;
        TRY(queue_callees(job, callee.context));
    }
    return NULL;
}

static pk_error *decide_function(struct preinliner *job, name_id name)
{
    const struct contexts *contexts = job->contexts;
    for (size_t i = job->groups.starts[name]; i < job->groups.starts[name + 1]; i++) {
        context_id holder = job->holders[job->groups.items[i]];
        if (holder && !contexts->samples.items[holder].is_inlined &&
            contexts->tree->nodes.items[holder].parent != ROOT_CONTEXT)
            TRY(context_promote(contexts->tree, holder, merge_samples, job));
    }
    context_id own = context_find(contexts->tree, ROOT_CONTEXT, 0, name);
    return contexts->samples.items[own].exists ? inline_into(job, own) : NULL;
}

static pk_error *start_holders(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct preinliner *job = context;
    for (context_id i = (context_id)begin; i < end; i++)
        job->holders[i] = job->origins[i] =
            job->contexts->samples.items[i].exists ? i : ROOT_CONTEXT;
    return NULL;
}

pk_error *preinline(struct contexts *contexts, const pk_summary *summary, uint64_t cold)
{
    pk_cutoff hottest;
    TRY(summary_at_cutoff(summary, HOTTEST_CUTOFF, &hottest));
    SCOPED(free_preinliner)
    struct preinliner job = {contexts,
                             &contexts->options->inliner,
                             cold,
                             hottest.min_count,
                             .sizes.contexts = contexts,
                             .holders = NEW_ARRAY(context_id, contexts->tree->nodes.count),
                             .origins = NEW_ARRAY(context_id, contexts->tree->nodes.count)};
    AUTO_FREE path_items order = {0};
    TRY_ALLOC(job.holders && job.origins);
    TRY(parallel_ranges(contexts->env, contexts->tree->nodes.count, CONTEXTS_GRAIN, start_holders,
                        &job));
    if (!job.options->sizes_by_lines)
        TRY(sizes_start(&job.sizes));
    TRY(counting_sort(&contexts->tree->nodes.items->name, sizeof(struct context_node),
                      contexts->tree->nodes.count, contexts->profile->name_count, &job.groups));
    TRY(order_shallow_first(contexts, &job.groups));
    TRY(order_functions(contexts, &job.groups, job.cold, &order));
    for (size_t i = 0; i < order.count; i++)
        TRY(decide_function(&job, order.items[i]));
    contexts->profile->flags |= PK_SAMPLE_PRE_INLINED;
    return NULL;
}
