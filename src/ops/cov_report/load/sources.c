#include "ops/cov_report/load/sources.h"

#include "base/path.h"
#include "base/per_worker.h"
#include "os/file.h"
#include "os/regex.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

#include <errno.h>
#include <stdatomic.h>

enum { NAMES_PER_TASK = 256 };

static void use_forward_slashes(char *path, size_t size)
{
    for (size_t i = 0; OS_IS_WINDOWS && i < size; i++)
        path[i] = path[i] == '\\' ? '/' : path[i];
}

static pk_error *find_real_path(const char *path, char **real)
{
    TRY(os_check(os_real_path(path, real), path, "find the directory"));
    use_forward_slashes(*real, strlen(*real));
    return NULL;
}

static pk_error *compile(const char *expression, const char *given, struct os_regex **regex)
{
    char reason[OS_REGEX_REASON_SIZE];
    int failure = os_regex_compile(expression, false, regex, reason);
    TRY_ALLOC(failure != ENOMEM);
    return failure ? error_new(PK_INVALID_ARGUMENT, "'%s' is no valid pattern: %s", given, reason)
                   : NULL;
}

/* ---- Globs, as in .gitignore ---- */

static void put_literal(struct buffer *to, char byte)
{
    buffer_repeat(to, '\\', byte && strchr("^$.[()|*+?{\\", byte) != NULL);
    buffer_char(to, byte);
}

static void put_wildcards(struct buffer *to, struct str glob)
{
    while (glob.size) {
        size_t close = glob.size > 2 ? 2 + str_find(str_from(glob, 2), ']') : glob.size;
        if (str_skip(&glob, STR("**/"))) {
            buffer_c_str(to, "(.*/)?");
        } else if (str_skip(&glob, STR("**"))) {
            buffer_c_str(to, ".*");
        } else if (str_skip(&glob, STR("*"))) {
            buffer_c_str(to, "[^/]*");
        } else if (str_skip(&glob, STR("?"))) {
            buffer_c_str(to, "[^/]");
        } else if (*glob.data == '[' && close < glob.size) {
            bool negates = glob.data[1] == '!';
            buffer_c_str(to, negates ? "[^" : "[");
            buffer_str(to, str_from(str_before(glob, close + 1), negates ? 2 : 1));
            glob = str_from(glob, close + 1);
        } else {
            put_literal(to, *glob.data);
            glob = str_from(glob, 1);
        }
    }
}

static bool take_root(const struct source_filter *filter, struct str *path)
{
    struct str rest = *path;
    struct str root = str_of(filter->root);
    if (!str_skip(&rest, root) || !(str_ends_with(root, STR("/")) || str_skip(&rest, STR("/"))))
        return false;
    *path = rest;
    return true;
}

/* The expression is for a shown path. A glob that matches a directory takes all beneath it. */
static pk_error *add_glob(struct source_filter *filter, const char *text, bool excludes)
{
    struct str given = str_of(text);
    if (!given.size)
        return error_new(PK_INVALID_ARGUMENT, "a glob for source files is empty");
    SCOPED(buffer_free) struct buffer copy = {0};
    buffer_str(&copy, given);
    use_forward_slashes(copy.data, copy.size);
    given = buffer_text(&copy);
    bool climbs = str_starts_with(given, STR("../")) || str_equal(given, STR(".."));
    path_join_normalized(&filter->scratch, climbs ? str_of(filter->root) : STR(""), given);
    struct str glob = buffer_text(&filter->scratch);
    bool is_absolute = path_is_absolute(glob);
    /* lcov's users write a star and a slash for "anywhere". */
    bool floats = (str_find(glob, '/') == glob.size && !str_starts_with(given, STR("./"))) ||
                  str_skip(&glob, STR("*/"));
    SCOPED(buffer_free) struct buffer expression = {0};
    buffer_c_str(&expression, floats ? "(^|/)" : "^");
    put_wildcards(&expression, glob.size && !str_equal(glob, STR(".")) ? glob : STR("*"));
    buffer_printf(&expression, "%s%c", str_equal(glob, STR("/")) ? "" : "(/|$)", '\0');
    TRY_ALLOC(!copy.failed && !filter->scratch.failed && !expression.failed &&
              vec_push(&filter->globs, (struct glob){text, NULL, excludes, is_absolute, false}));
    return compile(expression.data, text, &filter->globs.items[filter->globs.count - 1].regex);
}

pk_error *source_filter_open(struct source_filter *filter, const pk_cov_options *options)
{
    TRY(find_real_path(".", &filter->current));
    TRY(find_real_path(options->root ? options->root : ".", &filter->root));
    filter->include_count = options->include_count;
    for (size_t i = 0; i < options->exclude_function_count; i++) {
        struct os_regex *regex;
        TRY(compile(options->exclude_function[i], options->exclude_function[i], &regex));
        os_regex_free(regex);
    }
    for (size_t i = 0; i < options->include_count; i++)
        TRY(add_glob(filter, options->include[i], false));
    for (size_t i = 0; i < options->exclude_count; i++)
        TRY(add_glob(filter, options->exclude[i], true));
    return NULL;
}

void source_filter_close(struct source_filter *filter)
{
    free(filter->root);
    free(filter->current);
    for (size_t i = 0; i < filter->globs.count; i++)
        os_regex_free(filter->globs.items[i].regex);
    vec_free(&filter->globs);
    buffer_free(&filter->common);
    buffer_free(&filter->absolute);
    buffer_free(&filter->scratch);
}

/* ---- Paths ---- */

static void set_absolute(struct source_filter *filter, const char *path)
{
    filter->scratch.size = 0;
    buffer_c_str(&filter->scratch, path);
    use_forward_slashes(filter->scratch.data, filter->scratch.size);
    struct str text = buffer_text(&filter->scratch);
    path_join_normalized(&filter->absolute,
                         path_is_absolute(text) ? STR("") : str_of(filter->current), text);
    filter->lacks_memory |= filter->scratch.failed || filter->absolute.failed;
}

/* The compiler may have reached the project through a symbolic link. */
struct str source_filter_shown_path(struct source_filter *filter, const char *local_path)
{
    set_absolute(filter, local_path);
    struct str path = buffer_text(&filter->absolute);
    AUTO_FREE char *real = NULL;
    if (take_root(filter, &path) || os_real_path(local_path, &real))
        return path;
    set_absolute(filter, real);
    path = buffer_text(&filter->absolute);
    if (take_root(filter, &path))
        return path;
    set_absolute(filter, local_path);
    return buffer_text(&filter->absolute);
}

static void note_outside(struct source_filter *filter, struct str path)
{
    struct buffer *common = &filter->common;
    if (!filter->outside++)
        buffer_str(common, path);
    size_t shared = 0;
    while (shared < MIN(common->size, path.size) && common->data[shared] == path.data[shared])
        shared++;
    while (shared && common->data[shared - 1] != '/')
        shared--;
    common->size = shared;
}

bool source_filter_keeps(void *user, const char *path, const char *local_path)
{
    struct source_filter *filter = user;
    struct str shown = source_filter_shown_path(filter, local_path);
    bool is_outside = path_is_absolute(shown);
    bool is_included = !is_outside && !filter->include_count;
    bool is_excluded = false;
    for (size_t i = 0; i < filter->globs.count; i++) {
        struct glob *glob = &filter->globs.items[i];
        struct str text = glob->reaches_outside ? buffer_text(&filter->absolute) : shown;
        if ((is_outside && !glob->reaches_outside && !glob->excludes) ||
            !os_regex_matches(glob->regex, text.data, text.size))
            continue;
        glob->has_matched = true;
        *(glob->excludes ? &is_excluded : &is_included) = true;
    }
    filter->has_moved |= strcmp(path, local_path) != 0;
    filter->has_kept_outside |= is_outside && is_included;
    if (is_outside && !is_included)
        note_outside(filter, shown);
    else if (is_included && !is_excluded)
        filter->kept++;
    else
        filter->excluded++;
    return is_included && !is_excluded;
}

void source_filter_restart(struct source_filter *filter)
{
    filter->kept = filter->excluded = filter->outside = filter->common.size = 0;
    filter->has_kept_outside = false;
}

pk_error *source_filter_warn_of_unused_globs(const pk_env *env, const struct source_filter *filter)
{
    for (size_t i = 0; i < filter->globs.count; i++)
        if (!filter->globs.items[i].has_matched)
            TRY(warn(env, error_new(PK_NOTICE, "%s='%s' matches no source file",
                                    filter->globs.items[i].excludes ? SETTING(exclude)
                                                                    : SETTING(include),
                                    filter->globs.items[i].text)));
    return NULL;
}

/* ---- Functions ---- */

/* A shared regex would make the threads take turns. */
struct matcher {
    VEC(struct os_regex *) regexes;
    struct buffer name;
};

struct excluding {
    pk_coverage *coverage;
    const char *const *patterns;
    size_t count;
    atomic_bool *has_matched;
    _Atomic uint64_t excluded;
    PER_WORKER(struct matcher) matchers;
};

static void matcher_free(struct matcher *matcher)
{
    for (size_t i = 0; i < matcher->regexes.count; i++)
        os_regex_free(matcher->regexes.items[i]);
    vec_free(&matcher->regexes);
    buffer_free(&matcher->name);
}

static pk_error *exclude_range(void *context, size_t begin, size_t end, unsigned worker)
{
    struct excluding *job = context;
    struct matcher *own = per_worker_at(&job->matchers, worker);
    for (size_t i = own->regexes.count; i < job->count; i++) {
        TRY_ALLOC(vec_push(&own->regexes, NULL));
        TRY(compile(job->patterns[i], job->patterns[i], &own->regexes.items[i]));
    }
    for (uint32_t id = (uint32_t)begin; id < end; id++) {
        if (!cov_is_reported(job->coverage, id))
            continue;
        own->name.size = 0;
        demangle(without_file_prefix(job->coverage->map->functions.items[id].name), &own->name);
        struct str name = buffer_text(&own->name);
        for (size_t i = 0; i < job->count; i++)
            if (os_regex_matches(own->regexes.items[i], name.data, name.size))
                job->has_matched[i] = job->coverage->counts[id].is_hidden = true;
        job->excluded += job->coverage->counts[id].is_hidden;
    }
    return buffer_check(&own->name);
}

pk_error *exclude_functions(const pk_env *env, pk_coverage *coverage, const char *const *patterns,
                            size_t count, uint64_t *excluded)
{
    if (!count)
        return NULL;
    AUTO_FREE atomic_bool *has_matched = NEW_ZEROED(atomic_bool, count);
    struct excluding job = {coverage, patterns, count, has_matched, 0, {0}};
    TRY_ALLOC(has_matched && per_worker_reserve(&job.matchers, env));
    pk_error *error =
        parallel_ranges(env, coverage->map->functions.count, NAMES_PER_TASK, exclude_range, &job);
    per_worker_free(&job.matchers, matcher_free);
    TRY(error);
    *excluded = job.excluded;
    for (size_t i = 0; i < count; i++)
        if (!has_matched[i])
            TRY(warn(env,
                     error_new(PK_NOTICE, SETTING(exclude_function) "='%s' matches no function",
                               patterns[i])));
    return coverage_find_files(coverage);
}
