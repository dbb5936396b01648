/*
 * One round takes the finished files, adds them to the merge in memory, and saves the next sum.
 * Forked processes share a file name, so one may open a file just before it is renamed. Only a test
 * after the rename counts, and one more before the commit catches a writer that was inside open()
 * all that time. If that last test fails, the merge in memory is dropped and loaded again.
 */
#include "ops/collect/fold.h"

#include "base/input_file.h"
#include "base/output.h"
#include "base/parallel.h"
#include "formats/instr/raw_header.h"
#include "ops/collect/runs.h"
#include "ops/collect/writers.h"
#include "ops/instr/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    /* Beside busy programs, waiting for other threads takes longer than writing a smaller sum. */
    LARGE_SUM_SIZE = 16 << 20,
    MOST_FILES_NAMED = 20,
};

void folding_forget(struct folding *folding)
{
    pk_instr_merge_free(folding->merge);
    folding->merge = NULL;
    folding->earlier_inputs = 0;
    folding->has_kind = false;
}

void folding_free(struct folding *folding)
{
    folding_forget(folding);
    for (size_t i = 0; i < folding->set_aside.count; i++)
        pk_error_free(folding->set_aside.items[i].reason);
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

/* ---- What the merge tells. Each sum would repeat the warnings of those before it. ---- */

static void warn_once(struct folding *folding, const char *subject, const pk_error *warning)
{
    uint64_t key = hash_pair(hash_bytes(subject, strlen(subject)), pk_error_code(warning));
    uint64_t *times = u64_map_insert(&folding->warnings_given, key, 0);
    if (!times || ++*times == 1)
        pk_error_free(warn(&folding->env, error_copy(warning)));
}

static void note_outcome(void *user, const pk_input_outcome *outcome)
{
    struct folding *folding = user;
    pk_error **skipped = &folding->skipped[outcome->index - folding->earlier_inputs];
    folding->was_reported = outcome->skipped != NULL;
    if (outcome->skipped && !*skipped)
        *skipped = error_copy(outcome->skipped);
}

static void note_loss(void *user, const char *function, const pk_error *loss)
{
    warn_once(user, function, loss);
}

static void note_warning(void *user, const pk_error *warning)
{
    struct folding *folding = user;
    pk_code code = pk_error_code(warning);
    if (!folding->was_reported && code != PK_CONFLICT && code != PK_OVERFLOW)
        warn_once(folding, pk_error_message(warning), warning);
    folding->was_reported = false;
}

/* ---- Adding ---- */

static pk_error *add(struct folding *folding, const pk_input *inputs, size_t count,
                     pk_error **skipped)
{
    folding->skipped = skipped;
    pk_error *error = pk_instr_merge_add(folding->merge, inputs, count);
    folding->earlier_inputs += count;
    return error;
}

static pk_error *learn_kind(struct folding *folding)
{
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_merge_result(folding->merge, &profile));
    folding->has_kind = pk_instr_count(profile) != 0;
    folding->kind = pk_instr_flags(profile);
    return NULL;
}

static pk_error *load_sum(struct folding *folding, struct directory *directory)
{
    folding->events = (pk_merge_events){
        .on_input = note_outcome, .on_loss = note_loss, .user = folding, .skip_totals = true};
    folding->merge_options.events = &folding->events;
    folding->merge_options.failure_mode = PK_FAIL_NEVER;
    const pk_env env = {
        .threads = folding->env.threads, .on_warning = note_warning, .user = folding};
    TRY(pk_instr_merge_new(&env, &folding->merge_options, &folding->merge));
    folding->merge->prefers_more_counters = true;
    /* A file with an absurd count is set aside whole, since counting a part would delete the rest.
     */
    FOR_EACH_WORKER (worker, &folding->merge->workers)
        worker->reader.tolerates_impossible_counts = false;
    if (!directory->batch)
        return NULL;
    pk_input sum = {.path = directory_sum_path(directory, directory->batch)};
    TRY_ALLOC(sum.path);
    pk_error *skipped = NULL;
    pk_error *error = add(folding, &sum, 1, &skipped);
    if (error)
        pk_error_free(skipped);
    TRY(error ? error : skipped);
    return learn_kind(folding);
}

/* The merge cannot go on after such a file, so it must not see one. */
static pk_error *refuse_other_kind(const struct folding *folding, const pk_input *input)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    SCOPED(instr_profile_release) pk_instr_profile *scratch = NULL;
    struct raw_header header;
    TRY(input_file_open(&infile, input));
    if (!is_raw_profile(input_file_head(&infile)))
        return NULL;
    TRY(pk_instr_new(0, &scratch));
    TRY(error_in_file(raw_read_header(&infile, 0, &header, scratch), input->path));
    if (!header.shape.counter_count || instr_kinds_mix(folding->kind, header.flags))
        return NULL;
    return error_remedy(error_new(PK_INCOMPATIBLE,
                                  "its counters (%s) do not mean the same as earlier ones (%s)",
                                  instr_kind_name(header.flags), instr_kind_name(folding->kind)),
                        "collect each kind by itself");
}

/*
 * A process enters main() once, and each write after its first doubles that count. Only
 * clang's front end has an entry count there, but other programs default to %m anyway.
 */
static pk_error *look_for_doubling(struct folding *folding, const pk_input *input)
{
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    pk_error *error = pk_instr_load(&ONE_THREAD, input, &profile);
    if (error && error_is_shortage(error))
        return error;
    pk_instr_record record;
    for (size_t i = 0; !error && !pk_instr_flags(profile) && pk_instr_get(profile, i, &record);
         i++) {
        if (!str_equal((struct str){record.name, record.name_size}, STR("main")))
            continue;
        folding->doubled_count +=
            record.counters[0] > 2 && __builtin_popcountll(record.counters[0]) == 1;
    }
    pk_error_free(error);
    return NULL;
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

static pk_error *add_batch(struct folding *folding, struct directory *directory,
                           struct batch *batch)
{
    batch->count = directory->files.count;
    batch->inputs = NEW_ZEROED(pk_input, batch->count);
    batch->skipped = NEW_ZEROED(pk_error *, batch->count);
    TRY_ALLOC(batch->inputs && batch->skipped);
    if (!folding->merge)
        TRY(load_sum(folding, directory));
    size_t added = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct raw_file *file = &directory->files.items[i];
        pk_input *input = &batch->inputs[i];
        TRY_ALLOC(input->path = directory_path(directory, "%s", file->name));
        if (!file->status.st_size)
            batch->skipped[i] =
                error_remedy(error_new(PK_EMPTY, "the file is empty"),
                             "see whether its writer was killed, or the disk was full");
        else if (folding->has_kind)
            batch->skipped[i] = refuse_other_kind(folding, input);
        if (folding->looks_for_doubling && !folding->kind && !batch->skipped[i])
            TRY(look_for_doubling(folding, input));
        if (batch->skipped[i]) {
            *input = (pk_input){.path = input->path, .data = ""};
        } else if (!folding->has_kind) {
            /* The first sound file with functions sets the kind. */
            TRY(add(folding, input, 1, &batch->skipped[i]));
            TRY(learn_kind(folding));
            added = i + 1;
        }
    }
    return add(folding, batch->inputs + added, batch->count - added, batch->skipped + added);
}

/* ---- Saving ---- */

static pk_error *set_aside(struct folding *folding, struct directory *directory,
                           const struct raw_file *file, const pk_error *error)
{
    const char *path;
    TRY(directory_set_aside(directory, file, &path));
    struct str reason = str_of(pk_error_message(error));
    if (pk_error_file(error) && str_skip(&reason, str_of(pk_error_file(error))))
        str_skip(&reason, STR(": "));
    TRY_ALLOC((path = arena_string(&folding->arena, path, strlen(path))) &&
              vec_reserve(&folding->set_aside, 1));
    folding->set_aside.items[folding->set_aside.count++] =
        (struct set_aside){path, error_new(PK_NOTICE, "%.*s", STR_ARG(reason))};
    if (folding->set_aside.count > MOST_FILES_NAMED)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE, "set aside and not counted: %.*s", STR_ARG(reason));
    return warn(&folding->env, error_as_loss(error_in_file(warning, path)));
}

static bool writes_raw_version_10(uint32_t llvm)
{
    enum { FIRST = 19, LAST = 22 };
    return llvm >= FIRST && llvm <= LAST;
}

static pk_error *write_sum(struct folding *folding, struct directory *directory, pk_output **output)
{
    const char *path = directory_sum_path(directory, directory->batch + 1);
    TRY_ALLOC(path);
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_merge_result(folding->merge, &profile));
    TRY(pk_output_open(path, output));
    pk_instr_write_options options =
        PK_OPTIONS(pk_instr_write_options, .target_llvm = folding->target_llvm);
    if (!options.target_llvm && version_is_in_doubt(&profile->versions) &&
        writes_raw_version_10(folding->programs_llvm))
        options.target_llvm = folding->programs_llvm;
    pk_env env = {.threads = directory->sum_size < LARGE_SUM_SIZE ? 1 : folding->env.threads,
                  .on_warning = note_warning,
                  .user = folding};
    return pk_instr_write(&env, profile, &options, *output);
}

static pk_error *are_all_finished(const struct directory *directory, bool *all)
{
    AUTO_FREE bool *is_finished = NEW_ARRAY(bool, directory->files.count);
    TRY_ALLOC(is_finished);
    TRY(find_finished_files(directory, is_finished));
    *all = !memchr(is_finished, false, directory->files.count);
    return NULL;
}

/* A lack of memory or descriptors, or a failing disk, is not the file's fault: the file stays. */
static pk_error *find_system_failure(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const pk_error *error = batch->skipped[i];
        if (error && (pk_error_code(error) == PK_IO || error_is_shortage(error)))
            return error_copy(error);
    }
    return NULL;
}

/* Unless it sets *is_saved, the merge may hold counts that no sum has. */
static pk_error *fold_taken(struct folding *folding, struct directory *directory, bool *is_saved)
{
    SCOPED(batch_free) struct batch batch = {0};
    TRY(add_batch(folding, directory, &batch));
    size_t counted = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < batch.count; i++) {
        counted += !batch.skipped[i];
        size += batch.skipped[i] ? 0 : (uint64_t)directory->files.items[i].status.st_size;
    }
    SCOPED(output_release) pk_output *output = NULL;
    if (counted)
        TRY(write_sum(folding, directory, &output));
    bool are_unchanged;
    TRY(are_all_finished(directory, &are_unchanged));
    if (!are_unchanged)
        return NULL;
    for (size_t i = 0; i < batch.count; i++)
        batch.skipped[i] = error_respell(batch.skipped[i], &folding->env);
    TRY(find_system_failure(&batch));
    for (size_t i = 0; i < batch.count; i++)
        if (batch.skipped[i])
            TRY(set_aside(folding, directory, &directory->files.items[i], batch.skipped[i]));
    /* After a power cut, a sum must not be found with its files under their old names. */
    if (fsync(directory->fd))
        return error_from_errno(errno, directory->path, "sync the directory");
    if (counted)
        TRY(output_commit_durably(output));
    *is_saved = true;
    folding->sum_count += counted > 0;
    folding->file_count += counted;
    folding->file_size += size;
    return NULL;
}

/* ---- Taking ---- */

/* Keeps only the finished files in the list. */
static pk_error *keep_finished(struct directory *directory, bool with_empty_files)
{
    AUTO_FREE bool *is_finished = NEW_ARRAY(bool, directory->files.count);
    TRY_ALLOC(is_finished);
    TRY(find_finished_files(directory, is_finished));
    size_t kept = 0;
    for (size_t i = 0; i < directory->files.count; i++) {
        struct raw_file *file = &directory->files.items[i];
        if (!is_finished[i] || !(file->status.st_size || with_empty_files))
            TRY(directory_put_back(directory, file));
        else if (runs_is_placeholder(file))
            unlinkat(directory->fd, file->name, 0);
        else
            directory->files.items[kept++] = *file;
    }
    directory->files.count = kept;
    return NULL;
}

/* Within one tick of the clock, the lower process id came first. */
static int by_time_then_name(const void *left, const void *right)
{
    const struct raw_file *a = left;
    const struct raw_file *b = right;
    int order = compare_times(a->status.st_mtim, b->status.st_mtim);
    return order ? order : strverscmp(a->name, b->name);
}

static pk_error *take_finished(struct directory *directory, bool with_empty_files)
{
    TRY(keep_finished(directory, with_empty_files));
    if (!directory->files.count)
        return NULL;
    for (size_t i = 0; i < directory->files.count; i++) {
        runs_note_counts(directory, &directory->files.items[i]);
        TRY(directory_take(directory, &directory->files.items[i]));
    }
    qsort(directory->files.items, directory->files.count, sizeof *directory->files.items,
          by_time_then_name);
    return keep_finished(directory, with_empty_files);
}

pk_error *fold_files(struct folding *folding, struct directory *directory, bool is_last)
{
    TRY(take_finished(directory, is_last));
    bool is_saved = !directory->files.count;
    pk_error *error = is_saved ? NULL : fold_taken(folding, directory, &is_saved);
    if (!is_saved)
        folding_forget(folding);
    TRY(error);
    return directory_scan(directory);
}
