/*
 * Finding the contexts of all counts. Stacks are in depth-first order, so a run of them gives a
 * small tree that shares little with the others, and grafting it on is nearly a copy.
 */
#include "ops/gen/chains.h"

enum { RANGES_PER_TASK = 2048 };

struct filing {
    struct gen *gen;
    counts_filer *file;
    void *context;
    struct counts_parts parts;              /* for each task */
    struct context_tree trees[MAX_WORKERS]; /* of each worker's last task */
};

static void free_filing(struct filing *job)
{
    counts_parts_free(&job->parts);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        context_tree_free(&job->trees[i]);
}

/* The branches from the stack on that a task's first range has. */
static struct count_slice branches_from(const struct filing *job, size_t task)
{
    const struct counts *counts = &job->gen->by_stack;
    if (task == job->parts.count)
        return (struct count_slice){0};
    return counts_from_owner(
        &counts->branches, task ? counts->ranges.items[task * RANGES_PER_TASK].owner : EMPTY_PATH);
}

static pk_error *file_some(void *context, size_t task, unsigned worker)
{
    struct filing *job = context;
    const count_list *all = &job->gen->by_stack.ranges;
    size_t first = task * RANGES_PER_TASK;
    struct count_slice ranges = {all->count ? all->items + first : NULL,
                                 MIN(all->count - first, RANGES_PER_TASK)};
    struct count_slice branches = branches_from(job, task);
    branches.count -= branches_from(job, task + 1).count;
    SCOPED(chains_free) struct chains chains = {job->gen, job->context, .worker = worker};
    TRY(context_tree_start(&chains.tree));
    TRY(job->file(&chains, ranges, branches, &job->parts.items[task].counts));
    job->trees[worker] = chains.tree;
    chains.tree = (struct context_tree){0};
    return NULL;
}

static pk_error *graft(void *context, size_t task, unsigned worker)
{
    struct filing *job = context;
    struct context_tree *tree = &job->trees[worker];
    TRY_ALLOC(job->parts.items[task].new_owners = NEW_ARRAY(context_id, tree->nodes.count));
    TRY(context_tree_graft(&job->gen->tree, tree, job->parts.items[task].new_owners));
    context_tree_free(tree);
    return NULL;
}

pk_error *file_by_context(struct gen *gen, counts_filer *file, void *context)
{
    size_t task_count =
        MAX((gen->by_stack.ranges.count + RANGES_PER_TASK - 1) / RANGES_PER_TASK, 1);
    SCOPED(free_filing)
    struct filing job = {gen, file, .context = context};
    TRY(counts_parts_new(&job.parts, task_count));
    TRY(parallel_pipeline(gen->env, task_count, file_some, graft, &job));
    counts_free(&gen->by_stack);
    paths_free(&gen->stacks);
    TRY(counts_gather(gen->env, &gen->by_context, &job.parts));
    return counts_settle(gen->env, &gen->by_context);
}
