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

bool diff_fits(const struct file_diff *diff, const struct cov_source *source)
{
    uint64_t text = 0;
    for (size_t i = 0; i < diff->added.count; i++) {
        if (diff->added.items[i].last > cov_source_line_count(source))
            return false;
        for (uint32_t line = diff->added.items[i].first; line <= diff->added.items[i].last; line++)
            text += diff_line_hash(cov_source_line(source, line));
    }
    return text == diff->added_text;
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
    TRY(GIT(top, false, &run, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--text",
            "--unified=0", "--find-renames", "--submodule=diff", "--src-prefix=a/",
            "--dst-prefix=b/", base, "--"));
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

/* Most names have a first part such as "b/". The likelier reading comes first. */
static void read_both_ways(const char *name, struct str readings[2])
{
    struct str stripped = str_of(name);
    str_take_until(&stripped, '/');
    bool has_prefix = str_starts_with(str_of(name), STR("b/"));
    readings[has_prefix] = str_of(name);
    readings[!has_prefix] = stripped;
}

static bool go_up(struct str *directory)
{
    size_t slash = str_find_last(*directory, '/');
    bool has_parent = slash < directory->size;
    directory->size = slash;
    return has_parent;
}

/* Adds 1 if the file is in the directory, and 2 if it also has the diff's new lines. */
static pk_error *add_score(const struct file_diff *file, struct str directory, size_t *score)
{
    struct str names[2];
    read_both_ways(file->name, names);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = os_format("%.*s/%.*s", STR_ARG(directory), STR_ARG(names[i]));
        TRY_ALLOC(path);
        if (!os_is_regular_file(path))
            continue;
        SCOPED(cov_source_free) struct cov_source source = {0};
        pk_error *error = file->added.count
                              ? cov_source_read(&source, &(struct cov_file){.local_path = path})
                              : NULL;
        if (error && pk_error_code(error) == PK_NO_MEMORY)
            return error;
        pk_error_free(error);
        *score += diff_fits(file, &source) ? 2 : 1;
        break;
    }
    return NULL;
}

/*
 * The names are from the root or a directory above it. One such as src/lib.rs may exist in several,
 * so the whole diff decides.
 */
static pk_error *find_origin(const struct unified_diff *diff, const char *root, struct str *origin)
{
    struct str directory = *origin = str_of(root);
    size_t best = 0;
    do {
        size_t score = 0;
        for (size_t i = 0; i < diff->files.count; i++)
            TRY(add_score(&diff->files.items[i], directory, &score));
        if (score > best)
            *origin = directory;
        best = MAX(best, score);
    } while (best < 2 * diff->files.count && go_up(&directory));
    return NULL;
}

static pk_error *try_directory(struct changed_files *changes, size_t index, struct str directory,
                               bool *found)
{
    struct str names[2];
    read_both_ways(changes->diff.files.items[index].name, names);
    for (size_t i = 0; i < COUNT_OF(names) && !*found; i++)
        TRY(try_path(changes, index, directory, names[i], found));
    return NULL;
}

/* Diffs that were made in several directories may have been joined. */
static pk_error *locate(struct changed_files *changes, size_t index, const char *root,
                        struct str origin)
{
    const char *name = changes->diff.files.items[index].name;
    bool found = false;
    if (os_is_absolute(name))
        return try_path(changes, index, STR(""), str_of(name), &found);
    TRY(try_directory(changes, index, origin, &found));
    struct str directory = str_of(root);
    do
        TRY(try_directory(changes, index, directory, &found));
    while (!found && go_up(&directory));
    return NULL;
}

static pk_error *load_from_file(const pk_input *input, const char *root,
                                struct changed_files *changes)
{
    SCOPED(input_file_close) struct input_file file = {0};
    struct str text;
    TRY(input_file_open(&file, input));
    TRY(input_file_view_all(&ONE_THREAD, &file, &text));
    TRY(error_in_file(unified_diff_parse(text, &changes->diff), file.path));
    struct str origin;
    TRY(find_origin(&changes->diff, root, &origin));
    for (size_t i = 0; i < changes->diff.files.count; i++)
        TRY(error_in_file(locate(changes, i, root, origin), file.path));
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
