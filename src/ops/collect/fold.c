#include "ops/collect/fold.h"

#include "base/input_file.h"
#include "base/output.h"
#include "base/parallel.h"
#include "model/instr/profile.h"

#include <errno.h>
#include <unistd.h>

/* Beside busy programs, waiting for other threads takes longer than writing a smaller sum. */
enum { LARGE_SUM_SIZE = 16 << 20 };

static void forget_merge(struct folding *folding)
{
    pk_instr_merge_free(folding->merge);
    folding->merge = NULL;
    folding->earlier_inputs = 0;
}

void folding_free(struct folding *folding)
{
    forget_merge(folding);
    vec_free(&folding->set_aside);
    u64_map_free(&folding->warnings_given);
    arena_free(&folding->arena);
}

pk_error *copy_durably(const pk_env *env, const char *from, const char *to)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    SCOPED(output_release) pk_output *output = NULL;
    struct str bytes;
    TRY(input_file_open(&infile, &(const pk_input){.path = from}));
    TRY(input_file_view_all(env, &infile, &bytes));
    TRY(pk_output_open(to, &output));
    TRY(pk_output_write(output, bytes.data, bytes.size));
    return output_commit_durably(output);
}

static void note_outcome(void *user, const pk_input_outcome *outcome)
{
    const struct folding *folding = user;
    pk_error **skipped = &folding->skipped[outcome->index - folding->earlier_inputs];
    if (outcome->skipped && !*skipped)
        *skipped = error_copy(outcome->skipped);
}

/* Each sum would repeat the losses of those before it. Skipped files are reported when moved. */
static void note_loss(void *user, const char *function, const pk_error *loss)
{
    struct folding *folding = user;
    uint64_t key = hash_pair(hash_bytes(function, strlen(function)), pk_error_code(loss));
    uint64_t *times = u64_map_insert(&folding->warnings_given, key, 0);
    if ((!times || ++*times == 1) && folding->env.on_warning)
        folding->env.on_warning(folding->env.user, loss);
}

static pk_error *add(struct folding *folding, const pk_input *inputs, size_t count,
                     pk_error **skipped)
{
    folding->skipped = skipped;
    pk_error *error = pk_instr_merge_add(folding->merge, inputs, count);
    folding->earlier_inputs += count;
    return error;
}

static pk_error *load_sum(struct folding *folding, struct folder *folder)
{
    forget_merge(folding);
    folding->events = (pk_merge_events){
        .on_input = note_outcome, .on_loss = note_loss, .user = folding, .skip_totals = true};
    folding->merge_options.events = &folding->events;
    folding->merge_options.failure_mode = PK_FAIL_NEVER;
    const pk_env quiet = {.threads = folding->env.threads};
    TRY(pk_instr_merge_new(&quiet, &folding->merge_options, &folding->merge));
    if (!folder->batch)
        return NULL;
    pk_input sum = {.path = folder_sum_path(folder, folder->batch)};
    TRY_ALLOC(sum.path);
    pk_error *skipped = NULL;
    pk_error *error = add(folding, &sum, 1, &skipped);
    if (error)
        pk_error_free(skipped);
    return error ? error : skipped;
}

struct batch {
    size_t count;
    pk_input *inputs;
    pk_error **skipped;
};

static void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->skipped && i < batch->count; i++)
        pk_error_free(batch->skipped[i]);
    free(batch->inputs);
    free((void *)batch->skipped);
}

/* A file that is instrumented in another way ruins the merge, which then starts over without it. */
static pk_error *add_one_by_one(struct folding *folding, struct folder *folder, struct batch *batch)
{
    TRY(load_sum(folding, folder));
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->skipped[i])
            continue;
        pk_error *error = add(folding, &batch->inputs[i], 1, &batch->skipped[i]);
        if (!error)
            continue;
        if (pk_error_code(error) != PK_INCOMPATIBLE)
            return error;
        pk_error_free(batch->skipped[i]);
        batch->skipped[i] = error;
        TRY(load_sum(folding, folder));
        for (size_t again = 0; again < i; again++)
            if (!batch->skipped[again])
                TRY(add(folding, &batch->inputs[again], 1, &batch->skipped[again]));
    }
    return NULL;
}

static pk_error *add_batch(struct folding *folding, struct folder *folder, struct batch *batch)
{
    batch->count = folder->files.count;
    batch->inputs = NEW_ZEROED(pk_input, batch->count);
    batch->skipped = NEW_ZEROED(pk_error *, batch->count);
    TRY_ALLOC(batch->inputs && batch->skipped);
    for (size_t i = 0; i < batch->count; i++) {
        const struct raw_file *file = &folder->files.items[i];
        TRY_ALLOC(batch->inputs[i].path = folder_path(folder, "%s", file->name));
        if (!file->status.st_size)
            batch->skipped[i] = error_new(PK_EMPTY, "the file is empty: its writer was killed, "
                                                    "or the disk was full");
    }
    if (!folding->merge)
        TRY(load_sum(folding, folder));
    pk_error *error = add(folding, batch->inputs, batch->count, batch->skipped);
    if (!error || pk_error_code(error) != PK_INCOMPATIBLE)
        return error;
    pk_error_free(error);
    return add_one_by_one(folding, folder, batch);
}

static pk_error *set_aside(struct folding *folding, struct folder *folder,
                           const struct raw_file *file, const pk_error *error)
{
    /* The file is not at fault, so it stays for another try. */
    if (pk_error_code(error) == PK_NO_MEMORY)
        return error_no_memory();
    const char *path;
    TRY(folder_set_aside(folder, file, &path));
    struct str reason = str_of(pk_error_message(error));
    if (pk_error_file(error) && str_skip(&reason, str_of(pk_error_file(error))))
        str_skip(&reason, STR(": "));
    struct set_aside entry = {arena_string(&folding->arena, path, strlen(path)),
                              arena_string(&folding->arena, reason.data, reason.size)};
    TRY_ALLOC(entry.path && entry.reason && vec_push(&folding->set_aside, entry));
    pk_error *warning = error_new(PK_NOTICE, "set aside and not counted: %s", entry.reason);
    return warn(&folding->env, error_in_file(warning, path));
}

static pk_error *write_sum(struct folding *folding, struct folder *folder, pk_output **output)
{
    const char *path = folder_sum_path(folder, folder->batch + 1);
    TRY_ALLOC(path);
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_merge_result(folding->merge, &profile));
    TRY(pk_output_open(path, output));
    pk_instr_write_options options =
        PK_OPTIONS(pk_instr_write_options, .target_llvm = folding->target_llvm);
    /* What there is to say about the format, the first sum says. */
    pk_env env = {.threads = folder->sum_size < LARGE_SUM_SIZE ? 1 : folding->env.threads};
    return pk_instr_write(folding->sum_count ? &env : &folding->env, profile, &options, *output);
}

/* Unless it sets *is_saved, the merge may hold counts that no sum has. */
static pk_error *fold_taken(struct folding *folding, struct folder *folder, bool *is_saved)
{
    SCOPED(batch_free) struct batch batch = {0};
    TRY(add_batch(folding, folder, &batch));
    size_t counted = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < batch.count; i++) {
        counted += !batch.skipped[i];
        size += batch.skipped[i] ? 0 : (uint64_t)folder->files.items[i].status.st_size;
    }
    SCOPED(output_release) pk_output *output = NULL;
    if (counted)
        TRY(write_sum(folding, folder, &output));
    /* A writer may have been inside open() all through the rename and the test after it. */
    if (!folder_is_unchanged(folder))
        return NULL;
    for (size_t i = 0; i < batch.count; i++)
        if (batch.skipped[i])
            TRY(set_aside(folding, folder, &folder->files.items[i], batch.skipped[i]));
    /* After a power cut, a sum must not be found with its files under their old names. */
    if (fsync(folder->fd))
        return error_from_errno(errno, folder->path, "sync the folder");
    if (counted)
        TRY(output_commit_durably(output));
    *is_saved = true;
    folding->sum_count += counted > 0;
    folding->file_count += counted;
    folding->file_size += size;
    return NULL;
}

struct round {
    struct folding *folding;
    struct folder *folder;
};

/* Deleting the last round's files takes as long as a good part of the next round. */
static pk_error *fold_or_delete(void *context, size_t task, unsigned worker)
{
    const struct round *round = context;
    if (task)
        return folder_delete_spent(round->folder);
    TRY(folder_take(round->folder));
    bool is_saved = !round->folder->files.count;
    pk_error *error = is_saved ? NULL : fold_taken(round->folding, round->folder, &is_saved);
    if (!is_saved)
        forget_merge(round->folding);
    return error;
}

pk_error *fold_files(struct folding *folding, struct folder *folder)
{
    TRY(parallel_for(&(const pk_env){.threads = 2}, folder->spent.count ? 2 : 1, fold_or_delete,
                     &(struct round){folding, folder}));
    return folder_scan(folder);
}
