/*
 * Finding the contexts of all counts. Stacks are in depth-first order, so a run of them gives a
 * small tree that shares little with the others, and grafting it on is nearly a copy.
 */
#include "ops/gen/contexts/chains.h"

enum { RANGES_PER_TASK = 2048 };

struct filing {
    struct contexts *contexts;
    counts_filer *file;
    void *context;
    struct counts_chunks chunks;           /* for each task */
    PER_WORKER(struct context_tree) trees; /* of each worker's last task */
};

static void free_filing(struct filing *job)
{
    counts_chunks_free(&job->chunks);
    per_worker_free(&job->trees, context_tree_free);
}

/* The branches from the stack on that a task's first range has. */
static struct count_slice branches_from(const struct filing *job, size_t task)
{
    const struct counts *counts = &job->contexts->counts->by_stack;
    if (task == job->chunks.count)
        return (struct count_slice){0};
    return counts_from_owner(
        &counts->branches, task ? counts->ranges.items[task * RANGES_PER_TASK].owner : EMPTY_PATH);
}

static pk_error *file_some(void *context, size_t task, unsigned worker)
{
    struct filing *job = context;
    const count_list *all = &job->contexts->counts->by_stack.ranges;
    size_t first = task * RANGES_PER_TASK;
    struct count_slice ranges = {all->count ? all->items + first : NULL,
                                 MIN(all->count - first, RANGES_PER_TASK)};
    struct count_slice branches = branches_from(job, task);
    branches.count -= branches_from(job, task + 1).count;
    SCOPED(chains_free) struct chains chains = {job->contexts, job->context, .worker = worker};
    TRY(context_tree_start(&chains.tree));
    SCOPED(counts_free) struct counts filed = {0};
    TRY(job->file(&chains, ranges, branches, &filed));
    TRY(counts_append(&ONE_THREAD, &job->chunks.items[task].counts, &filed));
    *per_worker_at(&job->trees, worker) = chains.tree;
    chains.tree = (struct context_tree){0};
    return NULL;
}

static pk_error *graft(void *context, size_t task, unsigned worker)
{
    struct filing *job = context;
    struct context_tree *tree = per_worker_at(&job->trees, worker);
    TRY_ALLOC(job->chunks.items[task].new_owners = NEW_ARRAY(context_id, tree->nodes.count));
    TRY(context_tree_graft(job->contexts->tree, tree, job->chunks.items[task].new_owners));
    context_tree_free(tree);
    return NULL;
}

pk_error *file_by_context(struct contexts *contexts, counts_filer *file, void *context)
{
    size_t task_count =
        MAX((contexts->counts->by_stack.ranges.count + RANGES_PER_TASK - 1) / RANGES_PER_TASK, 1);
    SCOPED(free_filing)
    struct filing job = {contexts, file, .context = context};
    TRY_ALLOC(per_worker_reserve(&job.trees, contexts->env));
    TRY(counts_chunks_new(&job.chunks, task_count));
    TRY(parallel_pipeline(contexts->env, task_count, file_some, graft, &job));
    counts_free(&contexts->counts->by_stack);
    paths_free(&contexts->counts->stacks);
    TRY(counts_gather(contexts->env, &contexts->counts->by_context, &job.chunks));
    return counts_sort_and_sum(contexts->env, &contexts->counts->by_context);
}
