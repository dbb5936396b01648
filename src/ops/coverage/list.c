#include "ops/coverage/list.h"

#include "base/per_worker.h"

enum { WORTH_THREADS = 1000 };

void cov_lister_free(struct cov_lister *lister)
{
    cov_listing_free(&lister->listing);
    cov_source_free(&lister->source);
}

static pk_error *find_markers(struct cov_lister *lister, const struct cov_file *file)
{
    uint32_t unclosed;
    TRY(cov_find_markers(&lister->source, &lister->listing.exclusions, &unclosed));
    if (!unclosed)
        return NULL;
    pk_error *error = error_remedy(error_new(PK_MALFORMED, "this exclusion starts and never stops"),
                                   "add its _STOP marker");
    return error_in_file(error_at_line(error, unclosed), file->local_path);
}

pk_error *cov_lister_read(struct cov_lister *lister, const pk_coverage *coverage, uint32_t file)
{
    pk_error *error = cov_source_read(&lister->source, &coverage->map->files[file]);
    if (error && error_is_shortage(error))
        return error;
    lister->state = error ? SOURCE_IS_MISSING : cov_source_check(&lister->source, coverage, file);
    pk_error_free(error);
    return coverage->excludes_marked ? find_markers(lister, &coverage->map->files[file]) : NULL;
}

pk_error *cov_list(struct cov_lister *lister, const pk_coverage *coverage, uint32_t file,
                   bool wants_source)
{
    lister->state = SOURCE_FITS;
    lister->source.line_starts.count = 0;
    lister->listing.exclusions.lines.count = lister->listing.exclusions.branches.count = 0;
    if (wants_source || coverage->excludes_marked)
        TRY(cov_lister_read(lister, coverage, file));
    return cov_listing_build(&lister->listing, coverage, file);
}

pk_error *pk_coverage_list(const pk_coverage *coverage, size_t file, pk_listing **listing)
{
    *listing = NULL;
    if (file >= coverage->files.count)
        return error_new(PK_INVALID_ARGUMENT, "there is no file %zu", file);
    struct cov_lister *lister = NEW_ZEROED(struct cov_lister, 1);
    TRY_ALLOC(lister);
    pk_error *error = cov_list(lister, coverage, coverage->files.items[file], false);
    if (error)
        pk_listing_free(&lister->listing.data);
    else
        *listing = &lister->listing.data;
    return error;
}

void pk_listing_free(pk_listing *listing)
{
    _Static_assert(offsetof(struct cov_lister, listing.data) == 0,
                   "the listing leads to its lister");
    if (listing)
        cov_lister_free((struct cov_lister *)listing);
    free(listing);
}

pk_error *cov_file_totals(struct cov_lister *lister, const pk_coverage *coverage, uint32_t file,
                          pk_totals_definition definition, pk_coverage_totals *totals)
{
    if (definition == PK_TOTALS_LLVM)
        return cov_llvm_totals(&lister->listing, coverage, file, totals);
    TRY(cov_list(lister, coverage, file, false));
    *totals = lister->listing.data.totals;
    return NULL;
}

const pk_env *cov_threads(const pk_env *env, const pk_coverage *coverage)
{
    return threads_if(coverage->map->functions.count >= WORTH_THREADS, env);
}

struct summing {
    const pk_coverage *coverage;
    pk_totals_definition definition;
    pk_coverage_totals *totals;
    PER_WORKER(struct cov_lister) listers;
};

static pk_error *sum_file(void *context, size_t index, unsigned worker)
{
    struct summing *job = context;
    return cov_file_totals(per_worker_at(&job->listers, worker), job->coverage,
                           job->coverage->files.items[index], job->definition, &job->totals[index]);
}

pk_error *pk_coverage_sum(const pk_env *env, const pk_coverage *coverage,
                          pk_totals_definition definition, pk_coverage_totals *totals,
                          pk_coverage_totals *sum)
{
    if (definition != PK_TOTALS_LLVM && definition != PK_TOTALS_LISTING)
        return error_new(PK_INVALID_ARGUMENT, "there is no definition %d of totals",
                         (int)definition);
    struct summing job = {coverage, definition, totals, {0}};
    env = cov_threads(env, coverage);
    TRY_ALLOC(per_worker_reserve(&job.listers, env));
    pk_error *error = parallel_for(env, coverage->files.count, sum_file, &job);
    per_worker_free(&job.listers, cov_lister_free);
    if (sum)
        *sum = (pk_coverage_totals){0};
    for (size_t i = 0; sum && !error && i < coverage->files.count; i++)
        cov_totals_add(sum, &totals[i]);
    return error;
}
