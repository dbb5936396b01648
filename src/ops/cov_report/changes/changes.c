#include "ops/cov_report/changes/changes.h"

#include "base/input_file.h"
#include "base/parallel.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>

enum { MOST_GIT_WORDS = 24 };

void changed_files_free(struct changed_files *changes)
{
    unified_diff_free(&changes->diff);
    u64_map_free(&changes->by_identity);
}

static bool identify(const char *path, uint64_t *identity)
{
    struct os_status status;
    if (os_stat(path, &status) || status.kind != OS_REGULAR)
        return false;
    *identity = hash_pair(status.identity.device, status.identity.inode);
    return true;
}

const struct file_diff *changed_files_find(const struct changed_files *changes, const char *path)
{
    uint64_t identity;
    const uint64_t *index = changes->diff.files.count && identify(path, &identity)
                                ? u64_map_find(&changes->by_identity, identity)
                                : NULL;
    return index ? &changes->diff.files.items[*index] : NULL;
}

/* Takes DIRECTORY/NAME for the file, if that exists. */
static pk_error *try_path(struct changed_files *changes, size_t index, struct str directory,
                          struct str name, bool *found)
{
    AUTO_FREE char *path =
        os_format("%.*s%s%.*s", STR_ARG(directory),
                  os_is_absolute(name.data) && !directory.size ? "" : "/", STR_ARG(name));
    TRY_ALLOC(path);
    uint64_t identity;
    if (!(*found = identify(path, &identity)))
        return NULL;
    const uint64_t *first = u64_map_insert(&changes->by_identity, identity, index);
    TRY_ALLOC(first && (changes->diff.files.items[index].path =
                            arena_string(&changes->diff.arena, path, strlen(path))));
    if (*first == index || changes->are_of_the_sources)
        return NULL;
    return error_remedy(error_new(PK_MALFORMED, "it changes %s more than once", path),
                        "give one diff from the first revision to the last");
}

/* ---- From git ---- */

/* `words` ends in NULL. A status other than 0 is an error unless `may_fail`. */
static pk_error *git(const char *directory, const char *const *words, bool may_fail,
                     struct os_run *run)
{
    const char *argv[MOST_GIT_WORDS] = {"git", "-C", directory};
    for (size_t i = 0; words[i]; i++)
        argv[3 + i] = words[i];
    os_run_free(run);
    *run = (struct os_run){.argv = argv, .captures_errors = true};
    int failure = os_run(run);
    if (failure == ENOENT)
        return error_remedy(error_new(PK_NOT_FOUND, SETTING(changed_since) " needs git on PATH"),
                            "install it, or give a diff with " SETTING(diff));
    TRY(os_check(failure, "git", "run it"));
    if (!run->status || may_fail)
        return NULL;
    struct str errors = {run->errors, run->errors_size};
    struct str reason = str_trim(str_take_until(&errors, '\n'));
    return error_new(PK_INVALID_ARGUMENT, "git %s failed in %s: %.*s", words[0], directory,
                     STR_ARG(reason));
}

#define GIT(directory, may_fail, run, ...)                                                         \
    git(directory, (const char *[]){__VA_ARGS__, NULL}, may_fail, run)

static char *first_line(const struct os_run *run)
{
    return str_duplicate((struct str){run->output, strcspn(run->output, "\r\n")});
}

/* What the revision's own branch has gained since is no change of ours. */
static pk_error *find_base(const char *top, const char *revision, char **base)
{
    SCOPED(os_run_free) struct os_run run = {0};
    AUTO_FREE char *wanted = os_format("%s^{commit}", revision);
    TRY_ALLOC(wanted);
    if (*revision && *revision != '-')
        TRY(GIT(top, true, &run, "rev-parse", "--verify", "--quiet", wanted));
    if (!run.output || run.status)
        return error_remedy(
            error_new(PK_NOT_FOUND, "git knows no revision '%s' in %s", revision, top),
            "check the name; a shallow clone must fetch it first");
    AUTO_FREE char *commit = first_line(&run);
    TRY_ALLOC(commit);
    /* A shallow clone may lack the common ancestor. */
    TRY(GIT(top, true, &run, "merge-base", commit, "HEAD"));
    TRY_ALLOC(*base = run.status ? strdup(commit) : first_line(&run));
    return NULL;
}

static pk_error *load_from_git(const char *revision, const char *root,
                               struct changed_files *changes)
{
    SCOPED(os_run_free) struct os_run run = {0};
    TRY(GIT(root, false, &run, "rev-parse", "--show-toplevel"));
    AUTO_FREE char *top = first_line(&run);
    AUTO_FREE char *base = NULL;
    TRY_ALLOC(top);
    TRY(find_base(top, revision, &base));
    /* These options override whatever the user's configuration would change in the output. */
    TRY(GIT(top, false, &run, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--unified=0",
            "--find-renames", "--submodule=diff", "--src-prefix=a/", "--dst-prefix=b/", base,
            "--"));
    struct unified_diff *diff = &changes->diff;
    TRY(unified_diff_parse((struct str){run.output, run.output_size}, diff));
    changes->are_of_the_sources = true;
    bool found;
    for (size_t i = 0; i < diff->files.count; i++) {
        struct str name = str_of(diff->files.items[i].name);
        str_skip(&name, STR("b/"));
        TRY(try_path(changes, i, str_of(top), name, &found));
    }
    TRY(GIT(top, false, &run, "ls-files", "--others", "--exclude-standard", "-z"));
    for (struct str rest = {run.output, run.output_size}; rest.size;) {
        struct str name = str_take_until(&rest, '\0');
        TRY_ALLOC(vec_push(&diff->files, (struct file_diff){0}));
        TRY_ALLOC(vec_push(&diff->files.items[diff->files.count - 1].added,
                           (pk_line_run){1, MAX_DIFF_LINE, 0}));
        TRY(try_path(changes, diff->files.count - 1, str_of(top), name, &found));
    }
    return NULL;
}

/* ---- From a file ---- */

/* Its names are from the root or a directory above it, and most have a first part such as "b/". */
static pk_error *locate(struct changed_files *changes, size_t index, const char *root, bool *found)
{
    struct str whole = str_of(changes->diff.files.items[index].name);
    struct str stripped = whole;
    str_take_until(&stripped, '/');
    *found = false;
    if (os_is_absolute(whole.data))
        return try_path(changes, index, STR(""), whole, found);
    bool has_prefix = str_starts_with(whole, STR("b/"));
    for (struct str directory = str_of(root);;) {
        TRY(try_path(changes, index, directory, has_prefix ? stripped : whole, found));
        if (!*found && stripped.size)
            TRY(try_path(changes, index, directory, has_prefix ? whole : stripped, found));
        size_t slash = str_find_last(directory, '/');
        if (*found || slash == directory.size)
            return NULL;
        directory.size = slash;
    }
}

static pk_error *load_from_file(const pk_input *input, const char *root,
                                struct changed_files *changes)
{
    SCOPED(input_file_close) struct input_file file = {0};
    struct str text;
    TRY(input_file_open(&file, input));
    TRY(input_file_view_all(&ONE_THREAD, &file, &text));
    TRY(error_in_file(unified_diff_parse(text, &changes->diff), file.path));
    for (size_t i = 0; i < changes->diff.files.count; i++)
        TRY(error_in_file(locate(changes, i, root, &(bool){false}), file.path));
    if (!changes->diff.files.count || changes->by_identity.entries.count)
        return NULL;
    return error_in_file(
        error_remedy(error_new(PK_NOT_FOUND, "none of its files, such as %s, is in %s",
                               changes->diff.files.items->name, root),
                     "run this in the project's directory, or set " SETTING(root)),
        file.path);
}

pk_error *changed_files_load(const pk_cov_options *options, const char *root,
                             struct changed_files *changes)
{
    if (options->changed_since && options->diff)
        return error_new(PK_INVALID_ARGUMENT,
                         "set only one of " SETTING(changed_since) " and " SETTING(diff));
    if (options->changed_since)
        return load_from_git(options->changed_since, root, changes);
    return options->diff ? load_from_file(options->diff, root, changes) : NULL;
}
