/*
 * What the end of a collection means. It succeeds if the output holds all that the programs wrote
 * or, left to their own patterns, would have written. A run that crashes loses its counts under any
 * pattern but a continuous one, so that alone is only a warning.
 */
#include "base/json.h"
#include "base/output.h"
#include "ops/collect/needs.h"
#include "ops/collect/state.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_RUNS_NAMED = 3 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Such as "2 runs left no counts (/build/a, process 12)". */
static pk_error *describe_lost_runs(const pk_collect *collect, pk_code code, const char *cause)
{
    const pid_list *lost = &collect->lost_runs;
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < MIN(lost->count, MOST_RUNS_NAMED); i++) {
        const char *program = watcher_program_of(&collect->watcher, lost->items[i]);
        buffer_printf(&names, "%sprocess %d%s%s", i ? "; " : "", lost->items[i],
                      program ? ", " : "", program ? program : "");
    }
    buffer_c_str(&names, lost->count > MOST_RUNS_NAMED ? "; ..." : "");
    TRY(buffer_check(&names));
    return error_new(code, "%zu run%s left no counts (%.*s): %s", lost->count, plural(lost->count),
                     STR_ARG(buffer_text(&names)), cause);
}

/* A run whose program is unknown may be of any program that the survey found. */
static pk_error *has_lost_continuous_run(const pk_collect *collect, bool *found)
{
    SCOPED(u64_map_free) struct u64_map examined = {0};
    *found = false;
    for (size_t i = 0; i < collect->lost_runs.count && !*found; i++) {
        const char *program = watcher_program_of(&collect->watcher, collect->lost_runs.items[i]);
        uint64_t *times = u64_map_insert(&examined, (uintptr_t)program, 0);
        TRY_ALLOC(times);
        struct needs needs = {.continuous = !program && collect->survey.continuous_programs};
        if (program && ++*times == 1)
            TRY(find_needs(program, &needs));
        *found = needs.continuous;
    }
    return NULL;
}

static void note_miscounts(pk_collect *collect)
{
    if (!collect->has_noted_miscounts)
        shortfall_write(collect->shortfall_path, (struct shortfall){.is_unknown = true});
    collect->has_noted_miscounts = true;
}

void collect_note_miscounts(pk_collect *collect)
{
    if (collect->was_deleted || collect->folding.doubled_count || collect->earlier.is_unknown)
        note_miscounts(collect);
}

static pk_error *judge_lost_runs(pk_collect *collect)
{
    if (collect->was_full) {
        collect->skipped = MAX(saturating_add(collect->skipped, collect->lost_runs.count), 1U);
        pk_error *warning =
            error_new(PK_NOTICE, "the disk was full, so runs could not write their "
                                 "profiles; make room, or set " SETTING(work_directory));
        return warn(&collect->folding.env,
                    error_as_loss(error_in_file(warning, collect->directory.path)));
    }
    if (!collect->lost_runs.count)
        return NULL;
    bool is_continuous;
    TRY(has_lost_continuous_run(collect, &is_continuous));
    if (is_continuous || collect->options.mode == PK_COLLECT_CONTINUOUS)
        note_miscounts(collect);
    if (collect->options.mode == PK_COLLECT_CONTINUOUS)
        return error_remedy(
            describe_lost_runs(collect, PK_INCOMPATIBLE,
                               "in continuous mode, only programs built for it write a profile"),
            "build all with -fprofile-continuous, or set " SETTING(mode) "=merge");
    if (is_continuous)
        return error_remedy(
            describe_lost_runs(collect, PK_INCOMPATIBLE,
                               "a program built for continuous mode ran without it"),
            "build all with -fprofile-continuous and set " SETTING(
                mode) "=continuous, or start it with LLVM_PROFILE_FILE=%%c$LLVM_PROFILE_FILE");
    pk_error *warning = describe_lost_runs(
        collect, PK_NOTICE,
        "a program writes its counts as it exits, so not if it crashes or calls _exit() or exec()");
    return warn(&collect->folding.env,
                error_as_loss(error_remedy(warning, "-fprofile-continuous keeps them")));
}

static pk_error *judge_skipped_files(const pk_collect *collect)
{
    const pk_collect_options *options = &collect->options;
    const struct shortfall *earlier = &collect->earlier;
    uint64_t counted =
        collect->folding.file_count + earlier->files - MIN(earlier->skipped, earlier->files);
    struct shortfall now = {.skipped = collect->skipped,
                            .files = saturating_add(collect->skipped, counted)};
    double skipped = (double)now.skipped;
    bool is_allowed = options->max_is_percentage
                          ? 100 * skipped <= options->max_skipped * (double)now.files
                          : skipped <= options->max_skipped;
    /* While processes remain, so does the directory, which the next call would count again. */
    if (!collect->survivors && !collect->has_noted_miscounts) {
        if (is_allowed)
            unlink(collect->shortfall_path);
        else
            shortfall_write(collect->shortfall_path, now);
    }
    if (is_allowed)
        return NULL;
    pk_error *error =
        error_new(PK_LIMIT, "%s%" PRIu64 " raw profile%s could not be counted",
                  collect->was_full ? "at least " : "", collect->skipped, plural(collect->skipped));
    if (options->mode == PK_COLLECT_APPEND && !collect->was_full)
        error = error_note(error, "if forked processes wrote at the same time, " SETTING(
                                      mode) "=merge keeps their counts apart");
    if (collect->folding.looks_for_doubling && !collect->was_full)
        error = error_note(error, "if repeated calls of __llvm_profile_write_file() made counts "
                                  "absurd, " SETTING(mode) "=append avoids that");
    if (earlier->skipped == now.skipped)
        return error_in_file(error_remedy(error, "collect again without " SETTING(
                                                     resume) ", or raise " SETTING(max_skipped)),
                             collect->shortfall_path);
    if (collect->was_full && !collect->folding.set_aside.count)
        return error_remedy(error, "make room and collect again, or raise " SETTING(max_skipped));
    return error_remedy(error, "see the warnings and %s/set-aside, or raise " SETTING(max_skipped),
                        collect->directory.path);
}

static pk_error *judge_survivors(const pk_collect *collect)
{
    if (!collect->survivors)
        return NULL;
    bool have_counts = collect->survivors == INSTRUMENTED_SURVIVORS;
    pk_error *error =
        error_remedy(error_new(have_counts ? PK_TRUNCATED : PK_NOTICE,
                               "%sprocesses of the command are still running",
                               have_counts ? "instrumented " : ""),
                     "when they have ended, add their counts with '%s'", collect->resume_command);
    return have_counts ? error : warn(&collect->folding.env, error);
}

/* Success must not let an earlier profile pass for this one. */
static pk_error *judge_missing_output(const pk_collect *collect)
{
    if (collect->published_batch && collect->command.has_ended && !collect->folding.file_count)
        return warn(&collect->folding.env,
                    error_new(PK_EMPTY, "the command wrote no usable raw profile, so the output "
                                        "holds only the earlier counts"));
    if (collect->published_batch)
        return NULL;
    if (!collect->owes_output)
        return warn(&collect->folding.env, error_new(PK_EMPTY, "there was nothing left to count"));
    struct stat status;
    if (!stat(collect->output, &status) && S_ISREG(status.st_mode) && status.st_size)
        return error_in_file(
            error_remedy(error_new(PK_EMPTY, "the command wrote no usable raw profile, so this "
                                             "file still holds earlier counts"),
                         "do not take it for this run's profile"),
            collect->output);
    pk_error *error = error_new(PK_EMPTY, "the command wrote no usable raw profile");
    if (collect->options.allow_empty)
        return warn(&collect->folding.env, error);
    return error_remedy(error, "check that its programs are instrumented%s",
                        collect->options.note_libraries ? "" : ", or set " SETTING(allow_empty));
}

pk_error *collect_verdict(pk_collect *collect)
{
    collect->skipped = saturating_add(collect->skipped, collect->folding.set_aside.count);
    collect_note_miscounts(collect);
    if (collect->was_deleted)
        return error_in_file(
            error_remedy(
                error_new(PK_NOT_FOUND, "it was deleted while it held counts"),
                "set " SETTING(work_directory) " to a place that the command leaves alone"),
            collect->directory.path);
    TRY(judge_lost_runs(collect));
    TRY(judge_skipped_files(collect));
    if (collect->folding.doubled_count)
        return error_remedy(
            error_new(PK_OVERFLOW,
                      "a program called __llvm_profile_write_file() several times, and "
                      "its runtime doubled the counts each time"),
            "call __llvm_profile_reset_counters() after it, or set " SETTING(mode) "=append");
    if (collect->earlier.is_unknown)
        return error_in_file(
            error_remedy(
                error_new(PK_CONFLICT, "counts were lost or doubled earlier in this collection"),
                "collect again without " SETTING(
                    resume) ", or delete this file to accept the output"),
            collect->shortfall_path);
    TRY(judge_survivors(collect));
    TRY(judge_missing_output(collect));
    collect->is_complete = !collect->survivors && !collect->skipped && !collect->lost_runs.count;
    return NULL;
}

pk_error *pk_collect_write_json(const pk_collect *collect, pk_output *output)
{
    static const char *const mode_names[] = {NULL, "merge", "append", "continuous"};
    const struct folding *folding = &collect->folding;
    SCOPED(buffer_free) struct buffer text = {0};
    struct json json = {.to = &text};
    json_object(&json, NULL);
    json_c_str(&json, "output", collect->published_batch ? collect->output : NULL);
    if (collect->command.has_ended) {
        json_u64(&json, "status", (uint64_t)collect->command.status);
        json_c_str(&json, "mode", mode_names[collect->options.mode]);
    }
    json_bool(&json, "complete", collect->is_complete);
    json_u64(&json, "files", folding->file_count);
    json_u64(&json, "bytes", folding->file_size);
    json_u64(&json, "peak_bytes", collect->directory.peak_size);
    json_u64(&json, "saves", folding->sum_count);
    json_u64(&json, "runs_without_counts", collect->lost_runs.count);
    json_array(&json, "set_aside");
    for (size_t i = 0; i < folding->set_aside.count; i++) {
        json_object(&json, NULL);
        json_c_str(&json, "path", folding->set_aside.items[i].path);
        json_error(&json, "reason", folding->set_aside.items[i].reason, folding->env.spell);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buffer_char(&text, '\n');
    return output_drain(output, &text);
}
