/* profkit collect: runs a command and merges its raw profiles meanwhile. */
#include "profdata/correlate.h"
#include "profkit/tool.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, MAX_LINGER_SECONDS = 1000000 };

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t command_pid, early_signal;

static void relay(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    /* The terminal sends its keys to the command as well. */
    bool is_key = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (!command_pid)
        early_signal = number;
    else if (!is_key)
        kill(command_pid, number);
    errno = saved;
}

/* A signal that was ignored, as under nohup, stays so for the command too. */
static void set_relaying(bool on)
{
    struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        struct sigaction old;
        if (sigaction(relayed[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(relayed[i], on ? &action : &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

static int run_command(pk_collect *collect, struct words command)
{
    words_push(&command, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    set_relaying(true);
    int32_t pid;
    pk_error *error = pk_collect_start(collect, (char *const *)command.items, &pid);
    if (error) {
        pk_collect_free(collect);
        cli_exit_with(error, pk_error_code(error) == PK_NOT_FOUND ? NOT_FOUND : CANNOT_RUN);
    }
    command_pid = pid;
    if (early_signal)
        kill(pid, early_signal);
    int32_t status;
    cli_check(pk_collect_wait(collect, &status));
    set_relaying(false);
    return status;
}

static struct {
    pk_collect_options options;
    struct correlate_flags correlate;
    const char *output;
    double linger;
    bool json;
} args = {.options = PK_OPTIONS(pk_collect_options)};

static void declare(struct options *options, struct cli *cli)
{
    options->stop_at_operand = true;
    OPTIONS_ADD(options,
                {.name = "output",
                 .alias = "o",
                 .text = &args.output,
                 .value_name = "FILE",
                 .help = "The merged profile"},
                {.name = "resume",
                 .flag = &args.options.resume,
                 .help = "Finish a collection that was interrupted"},
                {.name = "json", .flag = &args.json, .help = "End by printing an account as JSON"},
                {.name = "sparse",
                 .flag = &args.options.sparse,
                 .help = "Leave out functions that never ran"},
                {.name = "work-dir",
                 .text = &args.options.work_directory,
                 .value_name = "DIR",
                 .help = "Put the folder for raw profiles in DIR (default: beside the output)"},
                {.name = "linger",
                 .real = &args.linger,
                 .given = &args.options.has_linger,
                 .value_name = "SECONDS",
                 .help = "How long to wait for processes that outlive the command (default: 5)"});
    options_add_threads(options, cli);
    options_add_target(options, cli);
    correlate_add_options(options, &args.correlate);
}

static int run(struct cli *cli, struct words command)
{
    if (!args.output)
        cli_fail("name the merged profile with -o FILE");
    if (!command.count && !args.options.resume)
        cli_fail("give the command to run after --, or --resume");
    if (!(args.linger >= 0 && args.linger <= (double)MAX_LINGER_SECONDS))
        cli_fail("--linger takes 0 to %d seconds", MAX_LINGER_SECONDS);
    args.options.linger_ms = (uint32_t)(args.linger * 1000);
    args.options.target_llvm = cli->target_llvm;
    args.options.correlator = correlate_open(cli, &args.correlate);
    pk_collect *collect;
    cli_check(pk_collect_open(&cli->env, args.output, &args.options, &collect));
    int status = command.count ? run_command(collect, command) : EXIT_SUCCESS;
    pk_error *error = pk_collect_finish(collect);
    if (args.json) {
        pk_output *output = cli_open_output(NULL);
        cli_check(pk_collect_write_json(collect, output));
        cli_commit_output(output);
    }
    pk_collect_free(collect);
    if (error)
        cli_exit_with(error, status ? status : EXIT_FAILURE);
    return status;
}

const struct command collect_command = {
    .name = "collect",
    .summary = "Run a command and merge its raw profiles as they appear",
    .operands = "-o FILE -- COMMAND...",
    .example = "profkit collect -o tests.profdata -- ctest -j8\n"
               "profkit collect --resume -o tests.profdata",
    .declare = declare,
    .run = run,
};
