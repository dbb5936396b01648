#include "ops/cov_report/report.h"

enum { NANOSECONDS = 1000000000 };

static pk_error *list_files(pk_cov *cov)
{
    const pk_coverage *coverage = cov->project.coverage;
    size_t count = coverage->files.count;
    AUTO_FREE struct str *paths = NEW_ARRAY(struct str, count);
    TRY_ALLOC(paths && (cov->files = ARENA_ZEROED(&cov->arena, struct file_summary, count)) &&
              (cov->indices = ARENA_ARRAY(&cov->arena, uint32_t, count)) &&
              (cov->diffs = ARENA_ARRAY(&cov->arena, const struct file_diff *, count)));
    for (uint32_t i = 0; i < count; i++) {
        const char *local_path = coverage->map->files[coverage->files.items[i]].local_path;
        struct str path = source_filter_shown_path(&cov->project.filter, local_path);
        paths[i] = (struct str){arena_string(&cov->arena, path.data, path.size), path.size};
        TRY_ALLOC(paths[i].data && !cov->project.filter.lacks_memory);
        cov->indices[i] = i;
    }
    TRY(sort_by_text(&cov->env, cov->indices, count, paths));
    for (size_t i = 0; i < count; i++) {
        uint32_t file = coverage->files.items[cov->indices[i]];
        cov->files[i].figures.path = paths[cov->indices[i]].data;
        cov->diffs[i] = changed_files_find(&cov->changes, coverage->map->files[file].local_path);
    }
    return NULL;
}

/* Headers are left out, since most have no code. */
static bool is_compiled(const char *path)
{
    static const char *const extensions[] = {".c", ".cc", ".cpp", ".cxx",
                                             ".m", ".mm", ".rs",  ".swift"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (str_ends_with(str_of(path), str_of(extensions[i])))
            return true;
    return false;
}

/* A new file that no test program links would otherwise pass unseen. */
static pk_error *list_unmapped_changes(pk_cov *cov)
{
    const struct unified_diff *diff = &cov->changes.diff;
    const struct cov_map *map = cov->project.coverage->map;
    AUTO_FREE bool *is_mapped = NEW_ZEROED(bool, diff->files.count);
    const char **paths = ARENA_ARRAY(&cov->arena, const char *, diff->files.count);
    TRY_ALLOC(is_mapped && (cov->summary.unmapped = paths));
    for (size_t i = 0; i < map->file_count; i++) {
        const struct file_diff *file = changed_files_find(&cov->changes, map->files[i].local_path);
        if (file)
            is_mapped[file - diff->files.items] = true;
    }
    struct source_filter *filter = &cov->project.filter;
    for (size_t i = 0; i < diff->files.count; i++) {
        const char *path = diff->files.items[i].path;
        if (is_mapped[i] || !path || !diff->files.items[i].added.count || !is_compiled(path) ||
            !source_filter_keeps(filter, path, path))
            continue;
        struct str shown = source_filter_shown_path(filter, path);
        TRY_ALLOC(paths[cov->summary.unmapped_count++] =
                      arena_string(&cov->arena, shown.data, shown.size));
    }
    return NULL;
}

static pk_error *open_report(pk_cov *cov, const pk_cov_options *options)
{
    struct project *project = &cov->project;
    cov->llvm_totals = options->llvm_totals;
    cov->ignores_dates = options->ignore_dates;
    TRY(project_load(&cov->env, options, project));
    TRY(changed_files_load(options, project->filter.root, &cov->changes));
    TRY(list_files(cov));
    cov->summary = (struct summary){.root = project->filter.root,
                                    .files = cov->files,
                                    .file_count = project->coverage->files.count,
                                    .has_changes = options->changed_since || options->diff,
                                    .excluded_functions = project->excluded_functions,
                                    .excluded_files = project->filter.excluded,
                                    .outside_files = project->filter.outside,
                                    .older_programs = project->older_programs,
                                    .older_profiles = project->older_profiles,
                                    .staleness = project->staleness};
    for (size_t i = 0; i < project->inputs.profiles.count; i++)
        cov->summary.run_time =
            MAX(cov->summary.run_time, project->inputs.profiles.items[i].modified / NANOSECONDS);
    TRY(list_unmapped_changes(cov));
    return options->by_test ? tests_load(&cov->env, project, &cov->tests) : NULL;
}

pk_error *pk_cov_open(const pk_env *env, const pk_cov_options *options, pk_cov **cov)
{
    pk_cov_options own;
    *cov = NULL;
    TRY(OPTIONS_LOAD(&own, options));
    TRY_ALLOC(*cov = NEW_ZEROED(pk_cov, 1));
    (*cov)->env = env ? *env : (pk_env){0};
    pk_error *error = open_report(*cov, &own);
    if (error) {
        pk_cov_free(*cov);
        *cov = NULL;
    }
    return error;
}

pk_error *pk_cov_check_options(const pk_cov_options *options)
{
    pk_cov_options own;
    TRY(OPTIONS_LOAD(&own, options));
    SCOPED(source_filter_close) struct source_filter filter = {0};
    SCOPED(changed_files_free) struct changed_files changes = {0};
    TRY(source_filter_open(&filter, &own));
    return changed_files_load(&own, filter.root, &changes);
}

void pk_cov_free(pk_cov *cov)
{
    if (!cov)
        return;
    tests_free(&cov->tests);
    changed_files_free(&cov->changes);
    project_free(&cov->project);
    arena_free(&cov->arena);
    free(cov);
}

const pk_coverage *pk_cov_coverage(const pk_cov *cov)
{
    return cov->project.coverage;
}

pk_cov_figures pk_cov_total(const pk_cov *cov)
{
    return cov->summary.total;
}

bool pk_cov_file(const pk_cov *cov, size_t index, pk_cov_figures *figures)
{
    if (index < cov->summary.file_count)
        *figures = cov->files[index].figures;
    return index < cov->summary.file_count;
}
