/* profkit collect: runs a command and merges its raw profiles meanwhile. */
#include "common/commands.h"
#include "profdata/correlate.h"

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

struct flags {
    pk_collect_options options;
    struct correlate_flags correlate;
    const char *output;
    double linger;
    bool json;
};

static struct words parse(struct cli *cli, struct flags *flags)
{
    struct options options = {.stop_at_operand = true};
    OPTIONS_ADD(
        &options,
        {.name = "output",
         .alias = "o",
         .text = &flags->output,
         .value_name = "FILE",
         .help = "The merged profile"},
        {.name = "resume",
         .flag = &flags->options.resume,
         .help = "Finish a collection that was interrupted"},
        {.name = "json", .flag = &flags->json, .help = "End by printing an account as JSON"},
        {.name = "sparse",
         .flag = &flags->options.sparse,
         .help = "Leave out functions that never ran"},
        {.name = "work-dir",
         .text = &flags->options.work_directory,
         .value_name = "DIR",
         .help = "Put the folder for raw profiles in DIR (default: beside the output)"},
        {.name = "linger",
         .real = &flags->linger,
         .given = &flags->options.has_linger,
         .value_name = "SECONDS",
         .help = "How long to wait for processes that outlive the command (default: 5)"});
    options_add_threads(&options, cli);
    options_add_target(&options, cli);
    correlate_add_options(&options, &flags->correlate);
    struct words command = options_parse(&options, cli);
    if (!flags->output)
        cli_fail("name the merged profile with -o FILE");
    if (!command.count && !flags->options.resume)
        cli_fail("give the command to run after --, or --resume");
    if (!(flags->linger >= 0 && flags->linger <= (double)MAX_LINGER_SECONDS))
        cli_fail("--linger takes 0 to %d seconds", MAX_LINGER_SECONDS);
    return command;
}

static int run(struct cli *cli)
{
    struct flags flags = {.options.size = sizeof flags.options};
    struct words command = parse(cli, &flags);
    flags.options.linger_ms = (uint32_t)(flags.linger * 1000);
    flags.options.target_llvm = cli->target_llvm;
    flags.options.correlator = correlate_open(cli, &flags.correlate);
    pk_collect *collect;
    cli_check(pk_collect_open(&cli->env, flags.output, &flags.options, &collect));
    int status = command.count ? run_command(collect, command) : EXIT_SUCCESS;
    pk_error *error = pk_collect_finish(collect);
    if (flags.json) {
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
    .run = run,
};
