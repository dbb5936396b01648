/*
 * The profiles are merged first, since their build ids tell which programs ran. Then the programs
 * are loaded together. If that shows older builds, those and their runs are left out and the rest
 * is loaded again, so the usual case reads everything once. Warnings wait for the last attempt.
 */
#include "ops/cov_report/load/load.h"

#include "ops/cov_report/load/builds.h"
#include "ops/cov_report/load/profiles.h"
#include "ops/coverage/names.h"
#include "os/file.h"
#include "os/system.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

enum { MOST_NAMED = 3 };

typedef VEC(pk_error *) warning_list;

struct loading {
    const pk_env *env;
    const pk_cov_options *options;
    struct project *project;
    struct runs runs;
    found_files programs;         /* those of the next attempt, one for each build */
    VEC(struct build) builds;     /* likewise */
    struct u64_map by_id, older;  /* by the hash of a build id: into `programs`; just the keys */
    struct buffer older_programs; /* the first of their paths, for a message */
    bool ran_an_older_build;

    pk_env quiet;
    warning_list merge_warnings, warnings;
    warning_list *held;
};

void project_free(struct project *project)
{
    pk_coverage_free(project->coverage);
    source_filter_close(&project->filter);
    inputs_free(&project->inputs);
    vec_free(&project->has_run);
}

static void hold_warning(void *user, const pk_error *warning)
{
    struct loading *job = user;
    if (vec_reserve(job->held, 1))
        job->held->items[job->held->count++] = error_copy(warning);
    else
        job->project->filter.lacks_memory = true;
}

static bool is_cancelled(void *user)
{
    const pk_env *env = ((const struct loading *)user)->env;
    return env->is_cancelled && env->is_cancelled(env->user);
}

static void clear_warnings(warning_list *warnings)
{
    while (warnings->count)
        pk_error_free(warnings->items[--warnings->count]);
}

/* The env for an attempt, whose warnings replace those of the one before. */
static const pk_env *holding(struct loading *job, warning_list *warnings)
{
    clear_warnings(job->held = warnings);
    job->quiet = (pk_env){.threads = job->env->threads,
                          .on_warning = hold_warning,
                          .user = job,
                          .is_cancelled = is_cancelled};
    return &job->quiet;
}

static void loading_free(struct loading *job)
{
    runs_free(&job->runs);
    vec_free(&job->programs);
    vec_free(&job->builds);
    u64_map_free(&job->by_id);
    u64_map_free(&job->older);
    buffer_free(&job->older_programs);
    clear_warnings(&job->merge_warnings);
    clear_warnings(&job->warnings);
    vec_free(&job->merge_warnings);
    vec_free(&job->warnings);
}

/* ---- Profiles ---- */

static pk_error *merge(struct loading *job)
{
    const pk_env *quiet = holding(job, &job->merge_warnings);
    pk_error *error = runs_merge(quiet, &job->runs, &job->project->inputs.profiles);
    /* A merge tells of each bad file in a warning, and then fails. */
    for (size_t i = 0; error && i < job->merge_warnings.count; i++)
        pk_error_free(warn(job->env, error_copy(job->merge_warnings.items[i])));
    if (!error || !job->merge_warnings.count || pk_error_code(error) != PK_MALFORMED)
        return error;
    /* The merge's own remedy is an option that a report lacks. */
    pk_error_free(error);
    return error_remedy(
        error_new(PK_MALFORMED,
                  "the profiles in the warnings cannot be read, so no report was made"),
        "delete them, and run their tests again");
}

static pk_error *find_inputs(struct loading *job)
{
    const pk_cov_options *options = job->options;
    struct inputs *inputs = &job->project->inputs;
    if (options->run_profile)
        TRY(inputs_add(job->env, inputs, options->run_profile, 0));
    for (size_t i = 0; i < options->input_count; i++)
        TRY(inputs_add(job->env, inputs, options->inputs[i],
                       options->run_profile ? PROGRAMS : PROGRAMS | PROFILES));
    if (!options->input_count && !options->run_profile)
        TRY(inputs_add(job->env, inputs, ".", PROGRAMS | PROFILES));
    if (inputs->empty_profiles)
        TRY(warn(job->env, error_as_loss(error_new(
                               PK_EMPTY, "%zu raw %s empty, as after a crash or _exit()",
                               inputs->empty_profiles,
                               inputs->empty_profiles == 1 ? "profile is" : "profiles are"))));
    if (!inputs->profiles.count)
        return error_remedy(
            error_new(PK_EMPTY, "there is no coverage profile among the inputs"),
            "run the tests first and name their profiles, or give their command after --");
    return options->run_profile ? NULL : drop_repeated_profiles(job->env, &inputs->profiles);
}

/* ---- Programs ---- */

static pk_error *add_program(struct loading *job, struct found_file program, bool even_without_run)
{
    bool has_run;
    TRY(runs_include(&job->runs, &program, &has_run));
    if (!has_run && !even_without_run)
        return NULL;
    size_t index = job->programs.count;
    if (program.build_id.size) {
        const uint64_t *first = u64_map_insert(&job->by_id, hash_build_id(program.build_id), index);
        TRY_ALLOC(first);
        if (*first != index) {
            uint64_t *modified = &job->builds.items[*first].modified;
            *modified = MIN(*modified, program.modified);
            return NULL;
        }
    }
    struct build build = {.modified = program.modified,
                          .has_run = has_run,
                          .surely_never_ran =
                              !has_run && program.build_id.size && !job->runs.lacks_ids};
    TRY_ALLOC(vec_push(&job->programs, program) && vec_push(&job->builds, build));
    return NULL;
}

/* The number of builds that ran and are not among the programs. */
static size_t count_missing(const struct loading *job)
{
    size_t missing = 0;
    for (size_t i = 0; i < job->runs.newest.entries.count; i++)
        missing += !u64_map_find(&job->by_id, job->runs.newest.entries.items[i].key);
    return missing;
}

/* A search of / or /usr would take minutes. */
static bool is_too_wide(const char *path)
{
    AUTO_FREE char *real = NULL;
    size_t separators = 0;
    for (const char *at = os_real_path(path, &real) ? "" : real; *at; at++)
        separators += os_is_separator(*at);
    return separators < 2;
}

static pk_error *search(struct loading *job, const char *path, bool is_a_guess)
{
    struct inputs *inputs = &job->project->inputs;
    /* A file costs little, and may be one without a build id among others that have theirs. */
    if (os_is_directory(path) &&
        (!(job->runs.lacks_ids || count_missing(job)) || (is_a_guess && is_too_wide(path))))
        return NULL;
    size_t known = inputs->programs.count;
    TRY(inputs_search(job->env, inputs, path));
    for (size_t i = known; i < inputs->programs.count; i++)
        TRY(add_program(job, inputs->programs.items[i], false));
    return NULL;
}

static pk_error *search_variable(struct loading *job, const char *name)
{
    const char *value = os_getenv(name);
    for (struct str rest = str_of(value ? value : ""); rest.size;) {
        AUTO_FREE char *path = str_duplicate(str_take_until(&rest, OS_PATH_LIST_SEPARATOR));
        TRY_ALLOC(path);
        TRY(search(job, path, true));
    }
    return NULL;
}

/* From the likeliest places to the least, until all builds that ran are found. */
static pk_error *search_for_programs(struct loading *job)
{
    const pk_cov_options *options = job->options;
    for (int wants_directories = 0; wants_directories < 2; wants_directories++)
        for (size_t i = 0; i < options->run_path_count; i++)
            if (os_is_directory(options->run_paths[i]) == wants_directories)
                TRY(search(job, options->run_paths[i], wants_directories));
    TRY(search_variable(job, "CARGO_TARGET_DIR"));
    TRY(search(job, ".", false));
    TRY(search(job, job->project->filter.root, false));
    TRY(search_variable(job, "LD_LIBRARY_PATH"));
    /* A library may lie beside its program, or in a sibling directory such as lib. */
    for (size_t i = 0, found = job->programs.count; i < 2 * found; i++) {
        const char *path = job->programs.items[i / 2].path;
        AUTO_FREE char *near =
            os_format("%.*s%s", (int)(os_base_name(path) - path), path, i % 2 ? ".." : ".");
        TRY_ALLOC(near);
        TRY(search(job, near, true));
    }
    return NULL;
}

static pk_error *find_programs(struct loading *job)
{
    const found_files *given = &job->project->inputs.programs;
    for (size_t i = 0; i < given->count; i++)
        TRY(add_program(job, given->items[i], true));
    if (job->options->run_profile || !given->count)
        TRY(search_for_programs(job));
    if (job->programs.count)
        return NULL;
    return error_remedy(
        error_new(PK_NOT_FOUND, "no program with a coverage mapping was found for these profiles"),
        "build with -fcoverage-mapping as well as -fprofile-instr-generate, and name the programs "
        "or their directory");
}

/* ---- Attempts ---- */

static pk_error *open_coverage(struct loading *job)
{
    const pk_cov_options *given = job->options;
    struct project *project = job->project;
    AUTO_FREE pk_input *programs = NEW_ZEROED(pk_input, job->programs.count);
    TRY_ALLOC(programs);
    for (size_t i = 0; i < job->programs.count; i++)
        programs[i].path = job->programs.items[i].path;
    const pk_coverage_options options = PK_OPTIONS(
        pk_coverage_options, .programs = programs, .program_count = job->programs.count,
        .profile = job->runs.sum, .architectures = &given->architecture,
        .architecture_count = given->architecture != NULL, .path_pairs = given->path_pairs,
        .path_pair_count = given->path_pair_count, .keeps_file = source_filter_keeps,
        .user = &project->filter, .skip_names = true, .exclude_markers = !given->llvm_totals);
    pk_coverage_free(project->coverage);
    source_filter_restart(&project->filter);
    TRY(pk_coverage_open(holding(job, &job->warnings), &options, &project->coverage));
    TRY_ALLOC(!project->filter.lacks_memory);
    return buffer_check(&project->filter.common);
}

static bool is_in_build_directory(void)
{
    return (os_exists("CMakeFiles") && !os_exists("CMakeLists.txt")) ||
           (os_exists("config.status") && !os_exists("configure")) || os_exists("meson-private");
}

/* The directory ends in a slash. */
static bool is_in_project(struct str directory)
{
    static const char *const scripts[] = {"CMakeLists.txt", "configure", "meson.build"};
    for (; directory.size > 1; directory.size--) {
        for (size_t i = 0; i < COUNT_OF(scripts) && str_ends_with(directory, STR("/")); i++) {
            AUTO_FREE char *path = os_format("%.*s%s", STR_ARG(directory), scripts[i]);
            if (path && os_exists(path))
                return true;
        }
    }
    return false;
}

/*
 * In a build directory beside the sources, the project is where the sources are. The few that were
 * generated in it, such as a config.h, must not pass for the project.
 */
static pk_error *open_with_root(struct loading *job)
{
    struct source_filter *filter = &job->project->filter;
    TRY(open_coverage(job));
    bool has_own = filter->kept || filter->excluded;
    if (job->options->root || !filter->outside || filter->has_kept_outside ||
        (has_own ? !is_in_build_directory() : filter->common.size < 2))
        return NULL;
    if (has_own && !is_in_project(buffer_text(&filter->common)))
        return error_remedy(
            error_new(PK_INVALID_ARGUMENT,
                      "%s is a build directory, and the sources outside it are not of one project",
                      filter->root),
            "set " SETTING(root) " to the project's directory");
    free(filter->root);
    TRY_ALLOC(filter->root =
                  str_duplicate(str_before(buffer_text(&filter->common), filter->common.size - 1)));
    return open_coverage(job);
}

static uint64_t newest_build(const struct loading *job, bool only_those_that_ran)
{
    uint64_t newest = 0;
    for (size_t i = 0; i < job->builds.count; i++)
        if (job->builds.items[i].has_run || !only_those_that_ran)
            newest = MAX(newest, job->builds.items[i].modified);
    return newest;
}

static pk_error *drop_older_programs(struct loading *job, bool *has_changed)
{
    TRY(find_older_builds(job->project->coverage, job->builds.items, !job->options->ignore_dates));
    uint64_t last_built = newest_build(job, false);
    size_t kept = 0;
    u64_map_free(&job->by_id);
    for (size_t i = 0; i < job->programs.count; i++) {
        struct found_file program = job->programs.items[i];
        uint64_t id = hash_build_id(program.build_id);
        bool is_older = job->builds.items[i].is_older;
        TRY_ALLOC(u64_map_insert(is_older ? &job->older : &job->by_id, id, kept));
        if (!is_older) {
            job->builds.items[kept] = job->builds.items[i];
            job->programs.items[kept++] = program;
            continue;
        }
        const uint64_t *last_run = u64_map_find(&job->runs.newest, id);
        job->ran_an_older_build |= last_run && *last_run > last_built;
        if (job->project->older_programs++ < MOST_NAMED)
            buffer_printf(&job->older_programs, "%s%s", job->older_programs.size ? ", " : "",
                          program.path);
    }
    *has_changed = kept < job->programs.count;
    job->programs.count = job->builds.count = kept;
    return buffer_check(&job->older_programs);
}

/*
 * A profile is left over if none of its builds is current, and it is of an older build or was
 * written before the programs that ran were built. A later one is of a program that was deleted
 * after it ran, such as one of Rust's documentation tests, and its counts for shared code are good.
 * If a program was rebuilt and has not run again, its profiles stay, and show the report as stale.
 */
static pk_error *drop_older_profiles(struct loading *job, bool has_rebuilt_program)
{
    enum { HAS_CURRENT_BUILD = 1, HAS_OLDER_BUILD = 2, HAS_UNKNOWN_BUILD = 4 };
    found_files *profiles = &job->project->inputs.profiles;
    AUTO_FREE uint8_t *flags = NEW_ZEROED(uint8_t, profiles->count);
    TRY_ALLOC(flags);
    bool any_is_current = false;
    for (size_t i = 0; i < job->runs.builds.count; i++) {
        struct keyed build = job->runs.builds.items[i];
        bool is_current = u64_map_find(&job->by_id, build.key);
        any_is_current |= is_current;
        flags[build.value] |= is_current                             ? HAS_CURRENT_BUILD
                              : u64_map_find(&job->older, build.key) ? HAS_OLDER_BUILD
                                                                     : HAS_UNKNOWN_BUILD;
    }
    uint64_t built =
        job->options->ignore_dates || has_rebuilt_program ? 0 : newest_build(job, true);
    size_t kept = 0;
    for (size_t i = 0; i < profiles->count; i++)
        if (!any_is_current || !flags[i] || flags[i] & HAS_CURRENT_BUILD ||
            (flags[i] & HAS_UNKNOWN_BUILD && profiles->items[i].modified >= built))
            profiles->items[kept++] = profiles->items[i];
    job->project->older_profiles = profiles->count - kept;
    profiles->count = kept;
    return job->project->older_profiles ? merge(job) : NULL;
}

/* ---- What the user must know ---- */

static pk_error *warn_of_older_builds(const struct loading *job)
{
    const struct project *project = job->project;
    if (!job->ran_an_older_build)
        return NULL;
    pk_error *warning =
        error_new(PK_INCOMPATIBLE,
                  "programs ran that were built before their sources changed, and are left "
                  "out: %.*s%s",
                  STR_ARG(buffer_text(&job->older_programs)),
                  project->older_programs > MOST_NAMED ? " and more" : "");
    return warn(job->env, error_as_loss(error_remedy(warning, "build everything, and run again")));
}

static bool ran_elsewhere(const struct loading *job, size_t index)
{
    const pk_instr_profile *sum = job->runs.sum;
    uint64_t key = names_key(&sum->dictionary->names, sum->records.items[index].name);
    return cov_map_find(job->project->coverage->map, key) == NO_INDEX &&
           instr_has_run(&sum->records.items[index]);
}

/* A missing program matters only if it has functions that the others lack. */
static pk_error *warn_of_missing_programs(const struct loading *job)
{
    const pk_instr_profile *sum = job->runs.sum;
    SCOPED(buffer_free) struct buffer text = {0};
    size_t unknown = 0;
    for (size_t i = 0; i < sum->records.count; i++) {
        if (!ran_elsewhere(job, i) || unknown++ >= MOST_NAMED)
            continue;
        SCOPED(buffer_free) struct buffer name = {0};
        demangle(without_file_prefix(instr_name(sum, sum->records.items[i].name)), &name);
        TRY(buffer_check(&name));
        buffer_printf(&text, "%s'%.*s'", unknown > 1 ? ", " : "", STR_EXCERPT(buffer_text(&name)));
    }
    if (!unknown)
        return NULL;
    buffer_c_str(&text, unknown > MOST_NAMED ? " and more" : "");
    const char *profile = NULL;
    for (size_t i = 0, named = 0; i < sum->binary_ids.count && named < MOST_NAMED; i++) {
        struct str id = {(const char *)sum->binary_ids.items[i].data,
                         sum->binary_ids.items[i].size};
        if (u64_map_find(&job->by_id, hash_build_id(id)))
            continue;
        buffer_c_str(&text, named++ ? ", " : "; build ID ");
        buffer_hex(&text, id.data, id.size);
        for (size_t j = 0; j < job->runs.builds.count && !profile; j++)
            if (job->runs.builds.items[j].key == hash_build_id(id))
                profile = job->project->inputs.profiles.items[job->runs.builds.items[j].value].path;
    }
    TRY(buffer_check(&text));
    pk_error *warning = error_remedy(
        error_new(PK_NOT_FOUND,
                  "a program that ran was not found, so the report lacks its "
                  "functions (%.*s)",
                  STR_ARG(buffer_text(&text))),
        "it was rebuilt or deleted, has no coverage mapping, or is elsewhere: name its directory");
    bool has_file = profile && !job->options->run_profile;
    return warn(job->env, error_as_loss(has_file ? error_in_file(warning, profile) : warning));
}

/* Without build ids, a rebuild that keeps the functions' hashes shows only in its date. */
static bool was_rebuilt_after_all_runs(const struct loading *job)
{
    const found_files *profiles = &job->project->inputs.profiles;
    uint64_t last_run = 0;
    for (size_t i = 0; i < profiles->count; i++)
        last_run = MAX(last_run, profiles->items[i].modified);
    bool was_rebuilt =
        job->runs.lacks_ids && !job->options->ignore_dates && newest_build(job, true);
    for (size_t i = 0; i < job->builds.count; i++)
        was_rebuilt &= !job->builds.items[i].has_run || job->builds.items[i].modified > last_run;
    return was_rebuilt;
}

/*
 * A command may build tests and delete them, as for Rust's documentation. Their own functions show
 * that they were no earlier builds of the programs that never ran, whose code they may share.
 */
static bool ran_temporary_programs(const struct loading *job)
{
    for (size_t i = 0; job->options->run_profile && i < job->runs.sum->records.count; i++)
        if (ran_elsewhere(job, i))
            return true;
    return false;
}

static pk_error *judge_staleness(struct loading *job)
{
    struct project *project = job->project;
    pk_coverage *coverage = project->coverage;
    bool lacks_programs = count_missing(job);
    bool has_borrowed_counts;
    TRY(find_borrowed_counts(coverage, job->builds.items, !lacks_programs, &has_borrowed_counts));
    bool has_mismatch = false;
    bool has_match = false;
    for (uint32_t id = 0; id < coverage->map->functions.count; id++) {
        has_mismatch |=
            coverage->counts[id].match == COV_MISMATCHED && cov_is_reported(coverage, id);
        has_match |= coverage->counts[id].match == COV_MATCHED;
    }
    if (has_mismatch || (has_borrowed_counts && lacks_programs && !ran_temporary_programs(job)))
        project->staleness = "the profiles are of another build than the programs";
    else if (!has_match)
        project->staleness = "the profiles hold no run of these programs";
    /* The model's doubts about what belongs together were raised before the counts were cleared. */
    for (size_t i = 0; i < job->warnings.count; i++)
        if (project->staleness || pk_error_code(job->warnings.items[i]) != PK_INCOMPATIBLE)
            TRY(warn(job->env, error_copy(job->warnings.items[i])));
    if (project->staleness)
        return NULL;
    if (job->ran_an_older_build)
        project->staleness = "programs ran that are older than their sources";
    if (!was_rebuilt_after_all_runs(job))
        return NULL;
    project->staleness = "the programs are newer than the profiles";
    return warn(job->env, error_remedy(error_new(PK_NOTICE, "%s", project->staleness),
                                       "run them again, or set " SETTING(ignore_dates)));
}

static pk_error *no_sources(const struct source_filter *filter)
{
    if (filter->kept)
        return error_new(PK_EMPTY, "all functions are excluded, so there is nothing to report");
    if (filter->excluded)
        return error_new(PK_EMPTY,
                         SETTING(include) " and " SETTING(exclude) " leave no source file");
    return error_remedy(error_new(PK_EMPTY, "no source file is beneath %s; they are beneath %.*s",
                                  filter->root, STR_ARG(buffer_text(&filter->common))),
                        "set " SETTING(root) ", or " SETTING(path_pairs) " if they have moved");
}

/* The profiles have nearly all names, which saves decoding those of the programs. */
static pk_error *name_functions(struct loading *job)
{
    struct cov_map *map = job->project->coverage->own_map;
    struct dictionary *dictionary = job->runs.sum->dictionary;
    cov_borrow_names(map, &dictionary->names);
    arena_adopt(&map->arena, &dictionary->arena);
    runs_free(&job->runs);
    return cov_load_names(job->env, map, false);
}

pk_error *project_load(const pk_env *env, const pk_cov_options *options, struct project *project)
{
    SCOPED(loading_free) struct loading job = {.env = env, .options = options, .project = project};
    TRY(source_filter_open(&project->filter, options));
    TRY(find_inputs(&job));
    TRY(merge(&job));
    TRY(find_programs(&job));
    TRY(open_with_root(&job));
    bool has_changed;
    TRY(drop_older_programs(&job, &has_changed));
    if (has_changed)
        TRY(open_coverage(&job));
    bool has_rebuilt_program;
    TRY(find_borrowed_counts(project->coverage, job.builds.items, false, &has_rebuilt_program));
    TRY(drop_older_profiles(&job, has_rebuilt_program));
    if (project->older_profiles)
        TRY(open_coverage(&job));
    for (size_t i = 0; i < job.builds.count; i++)
        TRY_ALLOC(vec_push(&project->has_run, job.builds.items[i].has_run));
    for (size_t i = 0; i < job.merge_warnings.count; i++)
        TRY(warn(env, error_copy(job.merge_warnings.items[i])));
    TRY(warn_of_older_builds(&job));
    TRY(judge_staleness(&job));
    TRY(warn_of_missing_programs(&job));
    TRY(name_functions(&job));
    TRY(source_filter_warn_of_unused_globs(env, &project->filter));
    if (options->path_pair_count && !project->filter.has_moved)
        TRY(warn(env, error_new(PK_NOTICE, SETTING(path_pairs) " moves no source file")));
    TRY(exclude_functions(env, project->coverage, options->exclude_function,
                          options->exclude_function_count, &project->excluded_functions));
    return project->coverage->files.count ? NULL : no_sources(&project->filter);
}
