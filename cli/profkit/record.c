/* profkit record: runs a program, records its branches, and hands them to gen. */
#include "common/overwrite.h"
#include "os/file.h"
#include "os/libc.h"
#include "os/process.h"
#include "os/system.h"
#include "profgen/profiles.h"
#include "profkit/collect_relay.h"
#include "profkit/tool.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MAX_DURATION_SECONDS = 1000000, BINARIES_TO_LIST = 3, FEWEST_BURSTS = 200 };
/* Halves that overlap so much give a whole whose noise no longer changes the compiler's choices. */
#define CONVERGED_OVERLAP 0.85
#define NOTABLE_SHARE 0.05

static struct {
    pk_record_options options;
    const char *save;
    int32_t pid;
    double duration;
    bool has_pid, has_duration, has_overhead, has_profile_option;
} args = {.options = PK_OPTIONS(pk_record_options)};

static pk_record *volatile recording;
static bool is_recording_unused;

static void declare(struct options *options, struct cli *cli)
{
    options->stop_at_operand = true;
    OPTIONS_ADD(
        options,
        {"save", "Save the recording, for profkit gen to read later", .value_name = "FILE",
         .text = &args.save},
        {"contexts", "Count by calling context; needs frame pointers",
         .flag = &args.options.contexts},
        {"overhead",
         "The most to slow the program (default: by a few seconds, then by 2%; with --pid, 3%)",
         .value_name = "PERCENT", .real = &args.options.overhead, .given = &args.has_overhead},
        {"pid", "Record this running process until it ends or Ctrl-C is pressed",
         .value_name = "PID", .i32 = &args.pid, .given = &args.has_pid},
        {"duration", "Stop recording after so long", .value_name = "SECONDS",
         .real = &args.duration, .given = &args.has_duration});
    size_t first = options->count;
    gen_declare_profile_options(options, cli);
    for (size_t i = first; i < options->count; i++)
        if (!options->specs[i].given)
            options->specs[i].given = &args.has_profile_option;
}

static void check_arguments(const struct gen_flags *flags, struct words command)
{
    if (!flags->output && !args.save)
        cli_fail("name the profile with -o FILE, or the recording with --save=FILE");
    if (!flags->output && args.has_profile_option)
        cli_fail("--save keeps the branches of all binaries and makes no profile; add -o FILE, or "
                 "give the options about the profile to profkit gen later");
    if (args.has_pid == (command.count > 0))
        cli_fail("give either the command to run after --, or --pid");
    if (args.has_overhead && !(args.options.overhead > 0))
        cli_fail("--overhead takes a percentage above 0");
    if (args.has_duration && !(args.duration >= 0.001 && args.duration <= MAX_DURATION_SECONDS))
        cli_fail("--duration takes 0.001 to %d seconds", MAX_DURATION_SECONDS);
    if (args.options.contexts && flags->gen.for_gcc && !args.save)
        cli_fail("GCC's format has no calling contexts; leave out --contexts");
    args.options.duration_ms = (uint32_t)(args.duration * 1000);
}

/* NULL if there is none, which the start of the recording then reports. */
static const char *find_program(struct words command)
{
    char *path = NULL;
    if (args.has_pid) {
        /* The link also leads to a file that was replaced, or that is in a container. */
        const char *link = os_format("/proc/%d/exe", args.pid);
        if (!link || !os_exists(link))
            return NULL;
        return !os_real_path(link, &path) && os_is_same_file(path, link) ? path : link;
    }
    if (strchr(command.items[0], '/'))
        return os_is_regular_file(command.items[0]) ? command.items[0] : NULL;
    return os_find_other_program(command.items[0], &path) ? NULL : path;
}

/* A mistake should show before the training run, not after it. */
static void check_files(struct cli *cli, struct gen_flags *flags, const char *program)
{
    bool is_implied = !flags->binaries.count;
    if (is_implied && program)
        words_push(&flags->binaries, program);
    CLI_REFUSE_OVERWRITE(flags->output, program);
    CLI_REFUSE_OVERWRITE(args.save, program);
    if (args.save && flags->output && cli_is_same_file(args.save, flags->output))
        cli_fail("%s: -o and --save name the same file; give each its own", args.save);
    cli_refuse_overwrite(args.save, flags->binaries.items, flags->binaries.count);
    cli_refuse_overwrite(args.save, flags->debug_files.items, flags->debug_files.count);
    cli_refuse_overwrite(args.save, flags->packages.items, flags->packages.count);
    if (!flags->output || !flags->binaries.count)
        return;
    gen_check_files(flags);
    pk_error *error = gen_try_files(cli, flags);
    if (error && is_implied)
        (void)fprintf(stderr, "note: if %s only starts your program, name that with --binary\n",
                      program);
    cli_check(error);
}

static void stop_recording(int number)
{
    pk_record_stop(recording); // NOLINT(bugprone-signal-handler): it is made for this
}

static void handle_stop_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN && numbers[i] == SIGHUP)
            (void)signal(SIGHUP, SIG_IGN);
}

static const pk_record_report *record_program(struct cli *cli, struct words command)
{
    pk_record *record;
    if (args.has_pid) {
        cli_check(pk_record_attach(&cli->env, args.pid, &args.options, &record));
        recording = record;
        handle_stop_signals(stop_recording);
        if (!args.has_duration)
            (void)fprintf(stderr, "note: recording process %d; press Ctrl-C to finish\n", args.pid);
    } else {
        words_push(&command, NULL);
        relay_begin(false);
        int32_t pid;
        pk_error *error =
            pk_record_start(&cli->env, (char *const *)command.items, &args.options, &record, &pid);
        if (error)
            cli_exit_with(error, status_of_failed_start(error));
        recording = record;
        relay_signals_to(pid);
    }
    const pk_record_report *report;
    cli_check(pk_record_wait(record, &report));
    if (args.has_pid)
        handle_stop_signals(SIG_DFL);
    else
        relay_end();
    return report;
}

static bool is_profiled(const struct gen_flags *flags, const char *path)
{
    for (size_t i = 0; i < flags->binaries.count; i++)
        if (cli_is_same_file(flags->binaries.items[i], path) ||
            strcmp(os_base_name(flags->binaries.items[i]), os_base_name(path)) == 0)
            return true;
    return false;
}

static const char *describe(const pk_record_binary *binary)
{
    return strcmp(binary->path, "//anon") != 0 ? binary->path : "generated code";
}

static void print_convergence(const pk_record_binary *binary)
{
    const char *name = os_base_name(describe(binary));
    int overlap = (int)(100 * binary->overlap);
    if (binary->bursts < FEWEST_BURSTS)
        cli_warn("%s has not converged: only %" PRIu64 " bursts ran in it; record a longer run%s",
                 name, binary->bursts, args.has_overhead ? ", or raise --overhead" : "");
    else if (binary->overlap < CONVERGED_OVERLAP)
        cli_warn("%s has not converged: the two halves of the recording overlap by only %d%%; "
                 "record a longer run%s",
                 name, overlap, args.has_overhead ? ", or raise --overhead" : "");
    else
        (void)fprintf(stderr,
                      "note: %s has converged: the two halves of the recording overlap by %d%%\n",
                      name, overlap);
}

/* If no binary that ran is known to get a profile, the busiest is judged. */
static void print_report(const struct gen_flags *flags, const pk_record_report *report)
{
    (void)fprintf(stderr,
                  "note: traced %" PRIu64 " instructions in %" PRIu64 " bursts of %" PRIu64
                  " thread%s, which took %.2f s\n",
                  report->instructions, report->bursts, report->threads,
                  report->threads == 1 ? "" : "s", report->seconds_traced);
    bool is_any_profiled = false;
    for (size_t i = 0; i < report->binary_count; i++)
        is_any_profiled |= flags->output && is_profiled(flags, report->binaries[i].path);
    for (size_t i = 0; i < report->binary_count; i++) {
        const pk_record_binary *binary = &report->binaries[i];
        if (is_any_profiled ? is_profiled(flags, binary->path) : i == 0)
            print_convergence(binary);
        else if (flags->output && i < BINARIES_TO_LIST && binary->share >= NOTABLE_SHARE)
            (void)fprintf(stderr,
                          "note: %.0f%% of the code that ran is in %s, which gets no profile\n",
                          100 * binary->share, describe(binary));
    }
}

/* At exit, so that an error in making the profile does not cost the training run. */
static void rescue_recording(void)
{
    const char *directory = os_getenv("TMPDIR");
    char *path = os_format("%s/profkit-XXXXXX.data", directory && *directory ? directory : "/tmp");
    int fd = is_recording_unused && path ? mkstemps(path, sizeof ".data" - 1) : -1;
    if (fd < 0)
        return;
    close(fd);
    pk_output *output = NULL;
    pk_error *error = pk_output_open(path, &output);
    if (error || (error = pk_record_write(recording, output)) || (error = pk_output_commit(output)))
        unlink(path);
    else
        (void)fprintf(stderr, "note: the recording is kept for profkit gen as %s\n", path);
    pk_error_free(error);
    pk_output_free(output);
}

static void write_results(struct cli *cli, const struct gen_flags *flags, pk_output *saved,
                          int status)
{
    pk_output *memory = NULL;
    if (flags->output)
        cli_check(pk_output_open_memory(&memory));
    pk_error *error = pk_record_write(recording, memory ? memory : saved);
    if (error)
        cli_exit_with(error, status ? status : EXIT_FAILURE);
    pk_input input = {.path = saved ? args.save : "the recording"};
    if (memory)
        input.data = pk_output_data(memory, &input.size);
    if (saved && memory)
        cli_check(pk_output_write(saved, input.data, input.size));
    if (saved)
        cli_commit_output(saved);
    is_recording_unused = !saved && !atexit(rescue_recording);
    if (memory)
        gen_write_profiles(cli, flags, &input, 1);
    is_recording_unused = false;
    pk_output_free(memory);
}

static int run(struct cli *cli, struct words command)
{
    struct gen_flags flags = gen_parsed_flags(cli, (struct words){0});
    check_arguments(&flags, command);
    check_files(cli, &flags, find_program(command));
    /* Convergence says more than the density does. */
    if (!flags.has_density_threshold)
        flags.density_threshold = 0;
    pk_output *saved = args.save ? cli_open_output(args.save) : NULL;
    const pk_record_report *report = record_program(cli, command);
    int status = report->status, ending_signal = report->signal;
    if (report->binary_count)
        print_report(&flags, report);
    write_results(cli, &flags, saved, status);
    pk_record_free(recording);
    /* End as the command did, but leave the core file to the command. */
    if (ending_signal) {
        cli_flush_standard_output();
        prctl(PR_SET_DUMPABLE, 0);
        (void)signal(ending_signal, SIG_DFL);
        (void)raise(ending_signal);
    }
    return status;
}

const struct command record_command = {
    .name = "record",
    .summary = "Run a program and make its sample profile, without perf",
    .operands = "-o FILE -- COMMAND...",
    .example = "profkit record -o app.afdo -- ./app training.txt\n"
               "profkit record -o server.afdo --pid=1234 --duration=60 --overhead=2\n"
               "profkit record --save=app.data -- ./app training.txt",
    .declare = declare,
    .run = run,
};
