/*
 * A build directory collects programs from earlier versions of the sources. Their regions lie on
 * other lines, so they must not add to the report, while a current program that never ran must.
 * A program is an older build if one of three things shows it:
 *
 * - One of its sources changed after it was built, and another program was built from it since.
 * - It never ran, it has another version of a function than the programs that ran, and it has no
 *   source of its own. With one, it is a different program that was built with other options.
 * - It never ran, and its own sources are all gone while those of the programs that ran are there.
 */
#include "ops/cov_report/load/builds.h"

#include "model/coverage/view.h"

typedef void record_visitor(void *context, uint32_t function, const struct cov_body *body);

/* Visits a program's records that have code in a chosen file. */
static void visit_records(const struct cov_map *map, size_t program, record_visitor *visit,
                          void *context)
{
    const struct cov_program *entry = &map->programs.items[program];
    for (size_t run = 0; run < entry->run_count; run++) {
        for (uint32_t record = entry->runs[run].first; record < entry->runs[run].end; record++) {
            uint32_t function = map->function_of_record[record];
            if (function != NO_INDEX && map->body_of_record[record] &&
                map->files[map->functions.items[function].file].is_chosen)
                visit(context, function, map->body_of_record[record]);
        }
    }
}

struct comparing {
    const struct cov_map *map;
    uint64_t modified;                  /* of the program in hand */
    uint64_t *last_built;               /* for each file */
    bool *file_has_run;                 /* a program that ran has a function in it */
    const struct cov_body **run_bodies; /* for each function: that of a program that ran */
    bool predates_a_source, conflicts, has_own_source, has_lost_source;
    bool has_runs, runs_lack_sources;
};

static void note_build(void *context, uint32_t function, const struct cov_body *body)
{
    struct comparing *job = context;
    uint64_t *last = &job->last_built[job->map->functions.items[function].file];
    *last = MAX(*last, job->modified);
}

static void check_date(void *context, uint32_t function, const struct cov_body *body)
{
    struct comparing *job = context;
    uint32_t file = job->map->functions.items[function].file;
    uint64_t edited = job->map->files[file].modified;
    job->predates_a_source |= job->modified < edited && edited <= job->last_built[file];
}

static void note_run(void *context, uint32_t function, const struct cov_body *body)
{
    struct comparing *job = context;
    job->run_bodies[function] = body;
    uint32_t file = job->map->functions.items[function].file;
    job->has_runs = job->file_has_run[file] = true;
    job->runs_lack_sources |= !job->map->files[file].modified;
}

static void check_version(void *context, uint32_t id, const struct cov_body *body)
{
    struct comparing *job = context;
    const struct cov_map *map = job->map;
    const struct cov_function *function = &map->functions.items[id];
    if (!job->file_has_run[function->file])
        *(map->files[function->file].modified ? &job->has_own_source : &job->has_lost_source) =
            true;
    if (job->run_bodies[id]) {
        job->conflicts |= !cov_same_outline(body, job->run_bodies[id]);
        return;
    }
    /* The versions of one function in one file lie side by side. */
    for (int step = -1; step <= 1; step += 2) {
        for (size_t other = id + (size_t)step;
             other < map->functions.count && map->functions.items[other].key == function->key &&
             map->functions.items[other].file == function->file;
             other += (size_t)step)
            job->conflicts |= job->run_bodies[other] != NULL;
    }
}

pk_error *find_older_builds(const pk_coverage *coverage, struct build *builds, bool trusts_dates)
{
    const struct cov_map *map = coverage->map;
    size_t count = map->programs.count;
    if (count < 2)
        return NULL;
    AUTO_FREE uint64_t *last_built = NEW_ZEROED(uint64_t, map->file_count);
    AUTO_FREE bool *file_has_run = NEW_ZEROED(bool, map->file_count);
    AUTO_FREE const struct cov_body **run_bodies =
        NEW_ZEROED(const struct cov_body *, map->functions.count);
    TRY_ALLOC(last_built && file_has_run && run_bodies);
    struct comparing job = {.map = map,
                            .last_built = last_built,
                            .file_has_run = file_has_run,
                            .run_bodies = run_bodies};
    for (size_t i = 0; i < count && trusts_dates; i++) {
        job.modified = builds[i].modified;
        visit_records(map, i, note_build, &job);
    }
    for (size_t i = 0; i < count; i++) {
        job.modified = builds[i].modified;
        job.predates_a_source = false;
        visit_records(map, i, check_date, &job);
        builds[i].is_older = job.predates_a_source;
        if (builds[i].has_run && !builds[i].is_older)
            visit_records(map, i, note_run, &job);
    }
    for (size_t i = 0; i < count; i++) {
        job.conflicts = job.has_own_source = job.has_lost_source = false;
        if (!builds[i].has_run)
            visit_records(map, i, check_version, &job);
        bool was_removed = job.has_lost_source && job.has_runs && !job.runs_lack_sources;
        builds[i].is_older |= (job.conflicts || was_removed) && !job.has_own_source;
    }
    return NULL;
}

static void note_possible_run(void *context, uint32_t function)
{
    ((bool *)context)[function] = true;
}

pk_error *find_borrowed_counts(pk_coverage *coverage, const struct build *builds, bool clears,
                               bool *found)
{
    const struct cov_map *map = coverage->map;
    AUTO_FREE bool *may_have_run = NEW_ZEROED(bool, map->functions.count);
    TRY_ALLOC(may_have_run);
    for (size_t i = 0; i < map->programs.count; i++)
        if (!builds[i].surely_never_ran)
            cov_program_visit(map, i, note_possible_run, may_have_run);
    *found = false;
    for (uint32_t first = 0, end = 0; first < map->functions.count; first = end) {
        bool has_namesake = false;
        for (; end < map->functions.count &&
               map->functions.items[end].key == map->functions.items[first].key;
             end++)
            has_namesake |= may_have_run[end];
        for (uint32_t id = first; id < end; id++) {
            struct cov_counts *counts = &coverage->counts[id];
            if (may_have_run[id] || !(counts->has_run || counts->match == COV_MISMATCHED))
                continue;
            *found |= !has_namesake && cov_is_reported(coverage, id);
            if (has_namesake || clears)
                *counts = (struct cov_counts){0};
        }
    }
    return NULL;
}
