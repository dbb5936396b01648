#include "model/sample/transform.h"

#include "model/summary.h"

struct summary_job {
    const sample_functions *functions;
    struct summary_builder *builders; /* one for each worker */
    const uint32_t *cutoffs;
    size_t cutoff_count;
    sample_functions by_leaf;
    struct sample_work *work;
};

static void add_counts(struct summary_builder *builder, const pk_sample_node *node)
{
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            summary_add(builder, node->records[i].count);
    for (size_t i = 0; i < node->inlinee_count; i++)
        if (!(node->inlinees[i].attributes & PK_SAMPLE_COPIED_TO_BASE))
            add_counts(builder, &node->inlinees[i]);
}

static pk_error *add_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summary_job *job = context;
    struct summary_builder *builder = &job->builders[worker];
    uint64_t max_head = builder->max_function_count;
    for (size_t i = begin; i < end; i++) {
        const pk_sample_node *node = &job->functions->items[i].node;
        max_head = MAX(max_head, node->head);
        add_counts(builder, node);
    }
    builder->max_function_count = max_head;
    builder->functions += end - begin;
    return NULL;
}

static pk_error *sum_contexts(const pk_env *env, struct summary_job *job)
{
    TRY_ALLOC(job->work = NEW_ZEROED(struct sample_work, MAX_WORKERS));
    TRY_ALLOC(vec_reserve(&job->by_leaf, job->functions->count));
    for (size_t i = 0; i < job->functions->count; i++)
        job->by_leaf.items[job->by_leaf.count++] =
            (struct sample_function){.node = job->functions->items[i].node};
    job->functions = &job->by_leaf;
    return sample_functions_settle(env, &job->by_leaf, job->work);
}

static pk_error *summarize(const pk_env *env, struct summary_job *job, bool by_context,
                           pk_summary *summary)
{
    if (!by_context && job->functions->count && job->functions->items[0].frame_count)
        TRY(sum_contexts(env, job));
    TRY(parallel_ranges(env, job->functions->count, SAMPLE_GRAIN, add_functions, job));
    for (size_t i = 1; i < env->threads; i++)
        summary_absorb(&job->builders[0], &job->builders[i]);
    return summary_finish(&job->builders[0], job->cutoffs, job->cutoff_count, summary);
}

pk_error *sample_summarize_at(const pk_env *env, const sample_functions *functions, bool by_context,
                              const uint32_t *cutoffs, size_t count, pk_summary *summary)
{
    const pk_env fixed = {.threads = parallel_workers(env)};
    AUTO_FREE struct summary_builder *builders = NEW_ZEROED(struct summary_builder, fixed.threads);
    TRY_ALLOC(builders);
    struct summary_job job = {
        .functions = functions, .builders = builders, .cutoffs = cutoffs, .cutoff_count = count};
    pk_error *error = summarize(&fixed, &job, by_context, summary);
    for (size_t i = 0; i < fixed.threads; i++)
        summary_builder_free(&builders[i]);
    if (job.work)
        sample_work_free(job.work);
    free(job.work);
    vec_free(&job.by_leaf);
    return error;
}

pk_error *sample_summarize(const pk_env *env, const sample_functions *functions, bool by_context,
                           pk_summary *summary)
{
    return sample_summarize_at(env, functions, by_context, NULL, 0, summary);
}
