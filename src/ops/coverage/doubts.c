#include "ops/coverage/doubts.h"

#include "base/buffer.h"

enum { MOST_NAMED = 5 };

static int compare_suspects(const void *a, const void *b)
{
    return COMPARE(((const struct cov_suspect *)a)->function,
                   ((const struct cov_suspect *)b)->function);
}

/* Appends "'f' (f.c), 'g' (g.c) and 3 more", and gives their number. */
static size_t name_suspects(const pk_coverage *coverage, bool wants_negative, struct buffer *to)
{
    size_t count = 0;
    for (size_t i = 0; i < coverage->suspects.count; i++) {
        struct cov_suspect suspect = coverage->suspects.items[i];
        const struct cov_counts *counts = &coverage->counts[suspect.function];
        if (!cov_is_visible(coverage, suspect.function) ||
            !(wants_negative ? counts->went_negative : counts->match == COV_MISMATCHED))
            continue;
        const struct cov_file *file =
            &coverage->map->files[coverage->map->functions.items[suspect.function].file];
        if (file->is_chosen && count++ < MOST_NAMED)
            buffer_printf(to, "%s'%.*s' (%s)", count > 1 ? ", " : "", STR_EXCERPT(suspect.name),
                          file->path.data);
    }
    if (count > MOST_NAMED)
        buffer_printf(to, " and %zu more", count - MOST_NAMED);
    return count;
}

static void describe_ids(const pk_coverage *coverage, pk_bytes id, struct buffer *to)
{
    buffer_c_str(to, "its build ID is ");
    buffer_hex(to, id.data, id.size);
    buffer_c_str(to, ", and the profile has ");
    for (size_t i = 0; i < MIN(coverage->binary_ids.count, MOST_NAMED); i++) {
        buffer_c_str(to, i ? ", " : "");
        buffer_hex(to, coverage->binary_ids.items[i].data, coverage->binary_ids.items[i].size);
    }
    if (coverage->binary_ids.count > MOST_NAMED)
        buffer_printf(to, " and %zu more", coverage->binary_ids.count - MOST_NAMED);
}

static void sort_suspects(cov_suspects *suspects)
{
    if (suspects->count)
        qsort(suspects->items, suspects->count, sizeof *suspects->items, compare_suspects);
    size_t kept = 0;
    for (size_t i = 0; i < suspects->count; i++)
        if (!kept || suspects->items[kept - 1].function != suspects->items[i].function)
            suspects->items[kept++] = suspects->items[i];
    suspects->count = kept;
}

static pk_error *warn_of_suspects(const pk_env *env, const pk_coverage *coverage)
{
    SCOPED(buffer_free) struct buffer names = {0};
    size_t count = name_suspects(coverage, false, &names);
    TRY(buffer_check(&names));
    if (count) {
        pk_error *warning =
            error_new(PK_INCOMPATIBLE,
                      "the profile has only other versions of %.*s, which count as never run",
                      STR_ARG(buffer_text(&names)));
        warning = error_remedy(warning, "run the tests again with these programs");
        TRY(warn(env, error_as_loss(
                          error_headline(warning, "%zu functions have mismatched data", count))));
    }
    names.size = 0;
    count = name_suspects(coverage, true, &names);
    TRY(buffer_check(&names));
    if (!count)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE,
                                  "the counters of %.*s contradict each other, so some counts came "
                                  "out negative and read 0, even for code that ran",
                                  STR_ARG(buffer_text(&names)));
    return warn(env, error_remedy(warning, "longjmp and fork cause this; if threads do, build with "
                                           "-fprofile-update=atomic"));
}

struct ownership {
    const pk_coverage *coverage;
    bool *is_explained; /* a program that may have run has the function */
    bool has_unexplained_counts;
};

static void explain(void *context, uint32_t function)
{
    ((struct ownership *)context)->is_explained[function] = true;
}

static void look_for_counts(void *context, uint32_t function)
{
    struct ownership *job = context;
    const struct cov_counts *counts = &job->coverage->counts[function];
    job->has_unexplained_counts |=
        !job->is_explained[function] && (counts->has_run || counts->match == COV_MISMATCHED);
}

static bool surely_never_ran(const pk_coverage *coverage, const struct cov_program *program)
{
    return program->binary_id.size && coverage->binary_ids.count &&
           !coverage_has_binary_id(coverage, program->binary_id);
}

/* A program that never ran is no fault, unless counts show on functions that only it has. */
static pk_error *warn_of_other_builds(const pk_env *env, const pk_coverage *coverage)
{
    const struct cov_map *map = coverage->map;
    bool any = false;
    for (size_t i = 0; i < map->programs.count; i++)
        any |= surely_never_ran(coverage, &map->programs.items[i]);
    if (!any)
        return NULL;
    AUTO_FREE bool *is_explained = NEW_ZEROED(bool, map->functions.count);
    TRY_ALLOC(is_explained);
    struct ownership job = {coverage, is_explained, false};
    for (size_t i = 0; i < map->programs.count; i++)
        if (!surely_never_ran(coverage, &map->programs.items[i]))
            cov_program_visit(map, i, explain, &job);
    for (size_t i = 0; i < map->programs.count; i++) {
        const struct cov_program *program = &map->programs.items[i];
        job.has_unexplained_counts = false;
        if (surely_never_ran(coverage, program))
            cov_program_visit(map, i, look_for_counts, &job);
        if (!job.has_unexplained_counts)
            continue;
        SCOPED(buffer_free) struct buffer ids = {0};
        describe_ids(coverage, program->binary_id, &ids);
        TRY(buffer_check(&ids));
        pk_error *warning = error_new(PK_INCOMPATIBLE,
                                      "the profile holds no run of this build, so the counts for "
                                      "its functions come from another program: %.*s",
                                      STR_ARG(buffer_text(&ids)));
        TRY(warn(env,
                 error_in_file(error_remedy(warning, "run it, or leave it out"), program->path)));
    }
    return NULL;
}

/* Dates are only a hint, for programs whose build ID does not settle the matter. */
static pk_error *warn_of_newer_programs(const pk_env *env, const pk_coverage *coverage,
                                        uint64_t modified)
{
    for (size_t i = 0; i < coverage->map->programs.count && modified; i++) {
        const struct cov_program *program = &coverage->map->programs.items[i];
        if (program->modified <= modified || coverage_has_binary_id(coverage, program->binary_id))
            continue;
        pk_error *warning = error_headline(error_new(PK_NOTICE, "%s", ""),
                                           "profile data may be out of date - object is newer");
        TRY(warn(env, error_in_file(warning, program->path)));
    }
    return NULL;
}

pk_error *cov_raise_doubts(const pk_env *env, pk_coverage *coverage,
                           const struct cov_evidence *evidence)
{
    sort_suspects(&coverage->suspects);
    TRY(warn_of_newer_programs(env, coverage, evidence->modified));
    TRY(warn_of_suspects(env, coverage));
    TRY(warn_of_other_builds(env, coverage));
    if (evidence->known_records || !evidence->records)
        return NULL;
    pk_error *warning = error_remedy(
        error_new(PK_INCOMPATIBLE,
                  "no function of the profile was found in the programs, so nothing is covered"),
        "name the programs that wrote it");
    return warn(env,
                error_as_loss(evidence->path ? error_in_file(warning, evidence->path) : warning));
}
