/* Filtering and demangling the functions of an open coverage. */
#include "base/per_worker.h"
#include "ops/coverage/list.h"
#include "symbol/demangle.h"

enum { NAMES_PER_TASK = 256 };

static pk_error *check_names(const pk_coverage *coverage)
{
    if (coverage->map->has_names)
        return NULL;
    return error_new(PK_INVALID_ARGUMENT, "this needs names, so do not set " SETTING(skip_names));
}

pk_error *pk_coverage_filter(pk_coverage *coverage,
                             bool (*keeps)(void *user, const pk_instance *instance,
                                           const pk_coverage_totals *totals),
                             void *user)
{
    TRY(check_names(coverage));
    SCOPED(cov_listing_free) struct cov_listing scratch = {0};
    coverage->is_filtered = true;
    for (uint32_t id = 0; id < coverage->map->functions.count; id++) {
        bool is_kept = cov_is_reported(coverage, id);
        if (is_kept) {
            pk_instance instance = cov_instance(coverage, id);
            pk_coverage_totals totals;
            TRY(cov_instance_totals(&scratch, coverage, id, &totals));
            is_kept = keeps(user, &instance, &totals);
        }
        coverage->counts[id].is_hidden = !is_kept;
    }
    return NULL;
}

struct demangling_worker {
    struct buffer text;
    struct arena arena;
};

struct demangling {
    pk_coverage *coverage;
    struct str *names;
    PER_WORKER(struct demangling_worker) workers;
};

static pk_error *demangle_range(void *context, size_t begin, size_t end, unsigned number)
{
    struct demangling *job = context;
    struct demangling_worker *worker = per_worker_at(&job->workers, number);
    for (uint32_t id = (uint32_t)begin; id < end; id++) {
        worker->text.size = 0;
        if (!cov_is_reported(job->coverage, id) || !demangle_full(job->names[id], &worker->text))
            continue;
        job->names[id] = (struct str){
            arena_copy(&worker->arena, worker->text.data, worker->text.size), worker->text.size};
        TRY_ALLOC(job->names[id].data);
    }
    return buffer_check(&worker->text);
}

static pk_error *demangle_here(const pk_env *env, pk_coverage *coverage, struct str *names)
{
    struct demangling job = {.coverage = coverage, .names = names};
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    pk_error *error =
        parallel_ranges(env, coverage->map->functions.count, NAMES_PER_TASK, demangle_range, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        buffer_free(&worker->text);
        arena_adopt(&coverage->arena, &worker->arena);
    }
    per_worker_free(&job.workers, (void));
    return error;
}

static pk_error *demangle_by_caller(pk_coverage *coverage, struct str *names,
                                    pk_demangler *demangler, void *user)
{
    SCOPED(buffer_free) struct buffer mangled = {0};
    for (uint32_t id = 0; id < coverage->map->functions.count; id++) {
        if (cov_is_reported(coverage, id)) {
            buffer_str(&mangled, names[id]);
            buffer_char(&mangled, '\n');
        }
    }
    TRY(buffer_check(&mangled));
    pk_bytes answer = {0};
    if (!demangler(user, (pk_bytes){(const uint8_t *)buffer_text(&mangled).data, mangled.size},
                   &answer))
        return error_new(PK_IO, "the demangler failed");
    struct lines lines = {
        .rest = {arena_copy(&coverage->arena, answer.data, answer.size), answer.size}};
    TRY_ALLOC(lines.rest.data);
    bool is_whole = true;
    for (uint32_t id = 0; id < coverage->map->functions.count && is_whole; id++)
        is_whole = !cov_is_reported(coverage, id) || lines_next(&lines, &names[id]);
    if (is_whole && !str_trim(lines.rest).size)
        return NULL;
    return error_remedy(
        error_new(PK_MALFORMED, "demangler did not provide expected number of symbols"),
        "use one that prints a line for each line that it reads");
}

pk_error *pk_coverage_demangle(const pk_env *env, pk_coverage *coverage, pk_demangler *demangler,
                               void *user)
{
    TRY(check_names(coverage));
    struct str *names = ARENA_ARRAY(&coverage->arena, struct str, coverage->map->functions.count);
    TRY_ALLOC(names);
    for (size_t id = 0; id < coverage->map->functions.count; id++)
        names[id] = coverage->map->functions.items[id].name;
    TRY(demangler ? demangle_by_caller(coverage, names, demangler, user)
                  : demangle_here(env, coverage, names));
    coverage->shown_names = names;
    return NULL;
}
