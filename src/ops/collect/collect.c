#include "base/json.h"
#include "base/output.h"
#include "ops/collect/fold.h"
#include "ops/collect/processes.h"
#include "ops/collect/time_slice.h"
#include "ops/collect/watcher.h"

#include <poll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_MS = 5,
    LINGER_POLL_MS = 25,
    DEFAULT_LINGER_MS = 5000,
    /* Saving a sum costs as much as folding many files, so files wait until they outweigh it... */
    SIZE_FACTOR = 3,
    LEAST_BATCH_SIZE = 1 << 20,
    /* ...or, when they come slowly, for a second or for ten times as long as a save takes. */
    PATIENCE_MS = 1000,
    PATIENCE_FACTOR = 10,
};

struct pk_collect {
    pk_collect_options options;
    char *output;
    struct folder folder;
    struct folding folding;

    pid_t pid; /* 0 if there is none to wait for */
    int32_t status;
    bool has_status, is_complete;
    bool owes_output; /* a command has run, so whatever is at the output's path is out of date */
    uint64_t due_ms, published_batch;
};

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static pk_error *take_over(pk_collect *collect)
{
    struct folder *folder = &collect->folder;
    bool has_counts = folder->batch || folder->files.count;
    bool has_output = access(collect->output, F_OK) == 0;
    if (has_counts && !collect->options.resume)
        return error_in_file(error_new(PK_CONFLICT,
                                       "it holds the counts of an unfinished collection; finish "
                                       "that with 'profkit collect --resume -o %s', or delete it",
                                       collect->output),
                             folder->path);
    if (collect->options.resume && !has_counts && !folder->has_owner && !has_output)
        return error_in_file(
            error_new(PK_NOT_FOUND, "there is no collection to resume; check the output's path"),
            folder->path);
    /* Programs that ran after a collection finished have made its folder again. */
    if (folder->files.count && !folder->batch && !folder->has_owner && has_output) {
        const char *sum = folder_sum_path(folder, 1);
        TRY_ALLOC(sum);
        TRY(copy_durably(&collect->folding.env, collect->output, sum));
    }
    collect->owes_output = folder->has_owner;
    return has_counts ? folder_mark_owned(folder) : NULL;
}

static pk_error *set_up(pk_collect *collect, const char *output, const pk_collect_options *theirs)
{
    pk_collect_options *options = &collect->options;
    TRY(OPTIONS_LOAD(options, theirs));
    if (!options->has_linger)
        options->linger_ms = DEFAULT_LINGER_MS;
    collect->folding.target_llvm = options->target_llvm;
    collect->folding.merge_options = (pk_instr_merge_options)PK_OPTIONS(
        pk_instr_merge_options, .correlator = options->correlator, .sparse = options->sparse);
    collect->due_ms = now_ms() + PATIENCE_MS;
    TRY_ALLOC(collect->output = strdup(output));
    TRY(folder_open(&collect->folder, output, options->work_directory));
    return take_over(collect);
}

pk_error *pk_collect_open(const pk_env *env, const char *output, const pk_collect_options *options,
                          pk_collect **collect)
{
    TRY_ALLOC(*collect = malloc(sizeof **collect));
    **collect = (pk_collect){.folder.fd = -1, .folding.env = env ? *env : (pk_env){0}};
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
    folding_free(&collect->folding);
    folder_close(&collect->folder);
    free(collect->output);
    free(collect);
}

pk_error *pk_collect_start(pk_collect *collect, char *const *argv, int32_t *pid)
{
    if (!argv[0] || collect->pid || collect->has_status)
        return error_new(PK_INVALID_ARGUMENT, "a collection runs one command");
    TRY(folder_mark_owned(&collect->folder));
    pid_t started;
    pk_error *error = command_start(&collect->folder, argv, &started);
    collect->owes_output |= !error;
    if (!error)
        *pid = collect->pid = started;
    else if (!collect->options.resume)
        pk_error_free(folder_retire(&collect->folder));
    return error;
}

static bool has_full_batch(const struct folder *folder)
{
    return folder->raw_size >= MAX(SIZE_FACTOR * folder->sum_size, LEAST_BATCH_SIZE);
}

/* Sets *is_behind if it saved a sum and the next is due already. */
static pk_error *fold_if_due(pk_collect *collect, bool at_once, bool *is_behind)
{
    struct folder *folder = &collect->folder;
    if (!*is_behind)
        TRY(folder_scan(folder));
    *is_behind = false;
    uint64_t start = now_ms();
    uint64_t batch = folder->batch;
    if (folder->files.count && (at_once || start >= collect->due_ms || has_full_batch(folder))) {
        TRY(fold_files(&collect->folding, folder));
        uint64_t end = now_ms();
        collect->due_ms = end + MAX(PATIENCE_MS, PATIENCE_FACTOR * (end - start));
        *is_behind = folder->batch > batch && has_full_batch(folder);
    }
    return *is_behind ? NULL : folder_delete_spent(folder);
}

pk_error *pk_collect_wait(pk_collect *collect, int32_t *status)
{
    if (!collect->pid)
        return error_new(PK_INVALID_ARGUMENT, "the collection has no command to wait for");
    SCOPED(time_slice_restore) uint64_t usual_slice = time_slice_shorten();
    SCOPED(watcher_stop) struct watcher watcher = {0};
    watcher_start(&watcher, &collect->folder);
    for (bool can_fold = true, is_behind = false;; poll(NULL, 0, is_behind ? 0 : POLL_MS)) {
        TRY(command_poll(collect->pid, &collect->has_status, &collect->status));
        *status = collect->status;
        if (collect->has_status)
            return NULL;
        pk_error *error = can_fold ? fold_if_due(collect, false, &is_behind) : NULL;
        if (error) {
            can_fold = is_behind = false;
            pk_error_free(warn(&collect->folding.env,
                               error_note(error, "raw profiles are kept until the command ends")));
        }
    }
}

/* Folds in all files at rest, and makes the newest sum the output. */
static pk_error *publish(pk_collect *collect)
{
    struct folder *folder = &collect->folder;
    TRY(fold_if_due(collect, true, &(bool){false}));
    if (folder->batch == collect->published_batch)
        return NULL;
    const char *sum = folder_sum_path(folder, folder->batch);
    TRY_ALLOC(sum);
    TRY(copy_durably(&collect->folding.env, sum, collect->output));
    collect->published_batch = folder->batch;
    return NULL;
}

/* A resumed collection has no command to wait for, so it goes on as long as files arrive. */
static pk_error *linger(pk_collect *collect)
{
    uint64_t deadline = now_ms() + collect->options.linger_ms;
    for (bool is_first = true;; is_first = false) {
        bool has_processes;
        TRY(command_has_processes(&collect->folder, &has_processes));
        bool is_last = now_ms() >= deadline;
        uint64_t known = collect->folding.file_count;
        TRY(is_first || is_last || !has_processes ? publish(collect)
                                                  : fold_if_due(collect, false, &(bool){false}));
        collect->is_complete = !has_processes && !collect->folder.files.count;
        if (collect->is_complete || is_last)
            return NULL;
        if (!collect->has_status && collect->folding.file_count > known)
            deadline = now_ms() + collect->options.linger_ms;
        poll(NULL, 0, LINGER_POLL_MS);
    }
}

static pk_error *closing_remark(const pk_collect *collect)
{
    if (!collect->is_complete)
        return error_new(PK_NOTICE,
                         "processes of the command are still running; when they have ended, add "
                         "their counts with 'profkit collect --resume -o %s'",
                         collect->output);
    if (collect->published_batch)
        return NULL;
    return error_new(PK_EMPTY, collect->owes_output
                                   ? "the command wrote no usable raw profile (is it instrumented?)"
                                   : "there was nothing left to count");
}

/* Success must not let an earlier profile pass for this one. */
static pk_error *refuse_stale_output(const pk_collect *collect)
{
    struct stat status;
    if (collect->published_batch || !collect->owes_output || stat(collect->output, &status) ||
        !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    pk_error *error =
        error_new(PK_EMPTY, "there are no new counts, so it still holds earlier ones");
    return error_in_file(error_remedy(error, "do not take it for this run's profile"),
                         collect->output);
}

pk_error *pk_collect_finish(pk_collect *collect)
{
    if (collect->pid && collect->has_status) {
        waitpid(collect->pid, NULL, 0);
        collect->pid = 0;
    }
    TRY(error_note(linger(collect), "no counts are lost: 'profkit collect --resume -o %s' goes on",
                   collect->output));
    if (collect->is_complete)
        TRY(folder_retire(&collect->folder));
    TRY(warn(&collect->folding.env, closing_remark(collect)));
    return refuse_stale_output(collect);
}

pk_error *pk_collect_write_json(const pk_collect *collect, pk_output *output)
{
    const struct folding *folding = &collect->folding;
    SCOPED(buffer_free) struct buffer text = {0};
    struct json json = {.to = &text};
    json_object(&json, NULL);
    json_c_str(&json, "output", collect->published_batch ? collect->output : NULL);
    if (collect->has_status)
        json_u64(&json, "status", (uint64_t)collect->status);
    json_bool(&json, "complete", collect->is_complete);
    json_u64(&json, "files", folding->file_count);
    json_u64(&json, "bytes", folding->file_size);
    json_u64(&json, "peak_bytes", collect->folder.peak_size);
    json_u64(&json, "saves", folding->sum_count);
    json_array(&json, "set_aside");
    for (size_t i = 0; i < folding->set_aside.count; i++) {
        json_object(&json, NULL);
        json_c_str(&json, "path", folding->set_aside.items[i].path);
        json_c_str(&json, "reason", folding->set_aside.items[i].reason);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buffer_char(&text, '\n');
    return output_drain(output, &text);
}
