/*
 * The life of a collection: take over the directory (directory.h), choose how programs are to
 * write (pattern.h), start the command, fold in files as they are finished (fold.h, writers.h),
 * wait for processes that outlive the command (processes.h), and judge the result (verdict.c).
 */
#include "ops/collect/location.h"
#include "ops/collect/state.h"
#include "os/libc.h"
#include "os/system.h"

#include <poll.h>
#include <unistd.h>

enum {
    POLL_MS = 5,
    FILES_PER_MS = 100, /* of the pause between scans */
    LINGER_POLL_MS = 25,
    DEFAULT_LINGER_MS = 5000,
    /* Saving a sum costs as much as folding many files, so files wait until they outweigh it... */
    SIZE_FACTOR = 6,
    LEAST_BATCH_SIZE = 4 << 20,
    /* ...or, when they come slowly, for a second or for ten times as long as a save takes. */
    PATIENCE_MS = 1000,
    PATIENCE_FACTOR = 10,
};

static uint64_t now_ms(void)
{
    return (uint64_t)(os_seconds() * 1000);
}

/* Makes the output the first sum, so that more counts add to it. */
static pk_error *extend_output(pk_collect *collect)
{
    collect->may_extend_output = false;
    pk_kind kind;
    TRY(pk_input_identify(&(const pk_input){.path = collect->output}, &kind));
    if (kind != PK_KIND_INSTR)
        return error_in_file(
            error_remedy(error_new(PK_UNRECOGNIZED, "it is no profile that counts could add to"),
                         "leave out " SETTING(resume) " to replace it"),
            collect->output);
    const char *sum = directory_sum_path(&collect->directory, 1);
    TRY_ALLOC(sum);
    TRY(copy_durably(&collect->folding.env, collect->output, sum));
    return directory_scan(&collect->directory);
}

static pk_error *take_over(pk_collect *collect)
{
    struct directory *directory = &collect->directory;
    bool has_counts = directory->batch || directory->raw_size;
    bool has_output = access(collect->output, F_OK) == 0;
    if (!collect->options.resume && has_counts)
        return error_in_file(error_new(PK_CONFLICT,
                                       "it holds the counts of an unfinished collection; finish "
                                       "that with '%s', or delete it",
                                       collect->resume_command),
                             directory->path);
    if (!collect->options.resume) {
        runs_remove(directory);
        return directory_retire(directory);
    }
    if (!has_counts && !directory->has_owner && !has_output)
        return error_in_file(
            error_new(PK_NOT_FOUND, "there is no collection to resume; check the output's path"),
            directory->path);
    collect->owes_output = directory->has_owner;
    if (has_output || directory->has_owner)
        TRY(shortfall_read(collect->shortfall_path, &collect->earlier));
    collect->skipped =
        saturating_add(directory_count_set_aside(directory), collect->earlier.skipped);
    collect->may_extend_output = has_output && !directory->has_owner && !directory->batch;
    /* Programs that ran after a collection finished have made its directory again. */
    if (collect->may_extend_output && has_counts)
        TRY(extend_output(collect));
    return has_counts ? directory_mark_owned(directory) : NULL;
}

static pk_error *set_up(pk_collect *collect, const char *output, const pk_collect_options *theirs)
{
    pk_collect_options *options = &collect->options;
    TRY(OPTIONS_LOAD(options, theirs));
    if ((unsigned)options->mode > PK_COLLECT_CONTINUOUS)
        return error_new(PK_INVALID_ARGUMENT, SETTING(mode) " has an unknown value");
    if (!options->has_linger)
        options->linger_ms = DEFAULT_LINGER_MS;
    collect->folding.target_llvm = options->target_llvm;
    collect->folding.merge_options = (pk_instr_merge_options)PK_OPTIONS(
        pk_instr_merge_options, .correlator = options->correlator, .sparse = options->sparse);
    collect->command.adopts_orphans = options->adopt_orphans;
    collect->watcher.wants_libraries = options->note_libraries;
    collect->due_ms = now_ms() + PATIENCE_MS;
    TRY_ALLOC(collect->output = strdup(output));
    TRY_ALLOC(collect->shortfall_path = os_format("%s" SHORTFALL_SUFFIX, output));
    TRY_ALLOC(collect->resume_command =
                  strdup(options->resume_command ? options->resume_command : SETTING(resume)));
    TRY(locate_directory(&collect->directory, output, options->work_directory));
    TRY(directory_open(&collect->directory));
    TRY(take_over(collect));
    return directory_scan(&collect->directory);
}

pk_error *pk_collect_open(const pk_env *env, const char *output, const pk_collect_options *options,
                          pk_collect **collect)
{
    TRY_ALLOC(*collect = malloc(sizeof **collect));
    **collect = (pk_collect){.directory.fd = -1, .folding.env = env ? *env : (pk_env){0}};
    pk_error *error = set_up(*collect, output, options);
    if (error) {
        pk_collect_free(*collect);
        *collect = NULL;
    }
    return error;
}

void pk_collect_free(pk_collect *collect)
{
    if (!collect)
        return;
    watcher_free(&collect->watcher);
    command_free(&collect->command);
    survey_free(&collect->survey);
    folding_free(&collect->folding);
    directory_close(&collect->directory);
    vec_free(&collect->words);
    vec_free(&collect->paths);
    vec_free(&collect->lost_runs);
    free(collect->resume_command);
    free(collect->shortfall_path);
    free(collect->output);
    free(collect);
}

static void apply_survey(pk_collect *collect, bool forks_keep_apart)
{
    collect->folding.programs_llvm = collect->survey.clang;
    collect->folding.looks_for_doubling =
        may_show_doubling(&collect->survey, collect->options.mode, forks_keep_apart);
}

static pk_error *keep_words(pk_collect *collect, char *const *argv)
{
    for (; *argv; argv++) {
        char *word = arena_string(&collect->survey.arena, *argv, strlen(*argv));
        TRY_ALLOC(word && vec_push(&collect->words, word));
    }
    TRY_ALLOC(vec_push(&collect->words, NULL));
    return NULL;
}

/* A command that builds its programs has done so by the time that they write. */
static pk_error *survey_again(pk_collect *collect)
{
    collect->words.count = collect->survey.named.count = 0;
    TRY(survey_command(&collect->survey, collect->words.items));
    apply_survey(collect, false);
    return NULL;
}

static pk_error *start(pk_collect *collect, char *const *argv)
{
    TRY(survey_command(&collect->survey, argv));
    if (!collect->survey.programs)
        TRY(keep_words(collect, argv));
    if (collect->options.mode == PK_COLLECT_AUTO)
        collect->options.mode = choose_mode(&collect->survey);
    apply_survey(collect, keeps_forks_apart(&collect->survey));
    SCOPED(buffer_free) struct buffer pattern = {0};
    put_pattern(&pattern, &collect->directory, &collect->survey, collect->options.mode);
    TRY(buffer_check(&pattern));
    if (collect->may_extend_output)
        TRY(extend_output(collect));
    TRY(directory_mark_owned(&collect->directory));
    watcher_start(&collect->watcher, &collect->directory);
    return command_start(&collect->command, &collect->directory, argv, pattern.data);
}

pk_error *pk_collect_start(pk_collect *collect, char *const *argv, int32_t *pid)
{
    if (!argv[0] || collect->command.pid || collect->command.has_ended)
        return error_new(PK_INVALID_ARGUMENT, "a collection runs one command");
    bool was_unfinished = collect->directory.has_owner;
    pk_error *error = start(collect, argv);
    if (!error) {
        collect->owes_output = true;
        *pid = collect->command.pid;
        if (!collect->options.resume)
            unlink(collect->shortfall_path);
    } else if (!was_unfinished) {
        watcher_stop(&collect->watcher);
        runs_remove(&collect->directory);
        pk_error_free(directory_retire(&collect->directory));
    }
    return error;
}

/* Commands that begin by cleaning their build directory delete ours, and programs make it again. */
static pk_error *move_to_new_directory(pk_collect *collect)
{
    watcher_stop(&collect->watcher);
    collect->was_deleted |= collect->watcher.saw_activity;
    collect->watcher.saw_activity = false;
    TRY(directory_open(&collect->directory));
    TRY(directory_mark_owned(&collect->directory));
    watcher_start(&collect->watcher, &collect->directory);
    return NULL;
}

static pk_error *scan(pk_collect *collect)
{
    struct directory *directory = &collect->directory;
    collect->saved_batch = MAX(collect->saved_batch, directory->batch);
    if (collect->command.pid)
        directory_note_if_full(directory);
    TRY(directory_was_replaced(directory) ? move_to_new_directory(collect)
                                          : directory_scan(directory));
    if (directory->batch < collect->saved_batch) {
        collect->was_deleted = true;
        collect->saved_batch = collect->published_batch = 0;
        folding_forget(&collect->folding);
    }
    return NULL;
}

enum urgency { IF_DUE, AT_ONCE, FOR_THE_LAST_TIME };

static pk_error *fold(pk_collect *collect, enum urgency urgency)
{
    struct directory *directory = &collect->directory;
    TRY(scan(collect));
    uint64_t start = now_ms();
    bool is_due = urgency != IF_DUE || start >= collect->due_ms ||
                  directory->raw_size >= MAX(SIZE_FACTOR * directory->sum_size, LEAST_BATCH_SIZE) +
                                             collect->waiting_size;
    if (directory->files.count && is_due) {
        if (!directory->has_owner)
            TRY(directory_mark_owned(directory));
        if (collect->words.count)
            TRY(survey_again(collect));
        uint64_t counted = collect->folding.file_size;
        uint64_t raw_size = directory->raw_size;
        TRY(fold_files(&collect->folding, directory, urgency == FOR_THE_LAST_TIME));
        collect->waiting_size = raw_size - MIN(collect->folding.file_size - counted, raw_size);
        uint64_t end = now_ms();
        collect->due_ms = end + MAX(PATIENCE_MS, PATIENCE_FACTOR * (end - start));
    }
    collect_note_miscounts(collect);
    return directory_delete_spent(directory, runs_shrink);
}

pk_error *pk_collect_wait(pk_collect *collect, int32_t *status)
{
    if (!collect->command.pid)
        return error_new(PK_INVALID_ARGUMENT, "the collection has no command to wait for");
    for (bool has_warned = false;;) {
        TRY(command_poll(&collect->command));
        *status = collect->command.status;
        if (collect->command.has_ended)
            return NULL;
        pk_error *error = fold(collect, IF_DUE);
        if (error && !has_warned)
            pk_error_free(warn(&collect->folding.env,
                               error_note(error_copy(error), "the raw profiles are kept for now")));
        if (error) {
            has_warned = true;
            collect->due_ms = now_ms() + PATIENCE_MS;
            collect->waiting_size = UINT64_MAX / 2;
            pk_error_free(error);
        }
        poll(NULL, 0, POLL_MS + (int)(collect->directory.files.count / FILES_PER_MS));
    }
}

/* Makes the newest sum the output. */
static pk_error *publish(pk_collect *collect)
{
    struct directory *directory = &collect->directory;
    if (directory->batch == collect->published_batch)
        return NULL;
    const char *sum = directory_sum_path(directory, directory->batch);
    TRY_ALLOC(sum);
    TRY(copy_durably(&collect->folding.env, sum, collect->output));
    collect->published_batch = directory->batch;
    return NULL;
}

/* A resumed collection has no command to wait for, so it goes on as long as files arrive. */
static pk_error *linger(pk_collect *collect)
{
    uint64_t deadline = now_ms() + collect->options.linger_ms;
    for (bool is_first = true;; is_first = false) {
        TRY(find_survivors(&collect->command, &collect->directory, &collect->survivors));
        bool is_last = now_ms() >= deadline;
        uint64_t known = collect->folding.file_count;
        enum urgency urgency = is_first || is_last ? AT_ONCE : IF_DUE;
        TRY(fold(collect, collect->survivors ? urgency : FOR_THE_LAST_TIME));
        if (urgency == AT_ONCE || !collect->survivors)
            TRY(publish(collect));
        if (is_last || (!collect->survivors && !collect->directory.files.count))
            return NULL;
        if (!collect->command.has_ended && collect->folding.file_count > known)
            deadline = now_ms() + collect->options.linger_ms;
        poll(NULL, 0, LINGER_POLL_MS);
    }
}

static pk_error *list_paths(pk_collect *collect)
{
    collect->paths.count = 0;
    for (size_t i = 0; i < collect->watcher.programs.count; i++)
        TRY_ALLOC(vec_push(&collect->paths, collect->watcher.programs.items[i]));
    for (size_t i = 0; i < collect->survey.named.count; i++)
        TRY_ALLOC(vec_push(&collect->paths, collect->survey.named.items[i]));
    return NULL;
}

pk_error *pk_collect_finish(pk_collect *collect)
{
    struct directory *directory = &collect->directory;
    command_reap(&collect->command);
    pk_error *error = linger(collect);
    watcher_stop(&collect->watcher);
    TRY(error_note(error, "the raw profiles are kept: '%s' goes on", collect->resume_command));
    TRY(list_paths(collect));
    if (directory->raw_size)
        collect->survivors = INSTRUMENTED_SURVIVORS;
    collect->was_full = directory_was_full(directory);
    collect->was_deleted |= collect->watcher.saw_activity && !directory->has_owner;
    collect->lost_runs.count = 0;
    if (collect->survivors != INSTRUMENTED_SURVIVORS)
        TRY(runs_find_lost(directory, &collect->lost_runs));
    /* The verdict comes first, since it records what the directory then no longer shows. */
    error = collect_verdict(collect);
    if (collect->survivors)
        return error;
    runs_remove(directory);
    pk_error *failure = directory_retire(directory);
    if (failure)
        pk_error_free(error);
    return failure ? failure : error;
}

const char *const *pk_collect_paths(const pk_collect *collect, size_t *count)
{
    *count = collect->paths.count;
    return collect->paths.items;
}
