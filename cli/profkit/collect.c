/* profkit collect: runs a command and merges its raw profiles meanwhile. */
#include "profkit/collect_run.h"

#include "profdata/correlate.h"
#include "profkit/collect_relay.h"
#include "profkit/tool.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINGER_SECONDS = 1000000 };

int collect_run(pk_collect *collect, struct words command, pk_error **error)
{
    words_push(&command, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    relay_begin(true);
    int32_t pid;
    if ((*error = pk_collect_start(collect, (char *const *)command.items, &pid)))
        return status_of_failed_start(*error);
    relay_signals_to(pid);
    int32_t status;
    cli_check(pk_collect_wait(collect, &status));
    relay_end();
    return status;
}

static const struct choice modes[] = {
    {"auto", PK_COLLECT_AUTO, "As the programs need (default)"},
    {"merge", PK_COLLECT_MERGE, "Lock the file and add to its counts"},
    {"append", PK_COLLECT_APPEND, "Append a whole profile at each write"},
    {"continuous", PK_COLLECT_CONTINUOUS, "Count in the file itself; needs -fprofile-continuous"},
    {0},
};

void collect_add_options(struct options *options, struct collect_flags *flags)
{
    *flags =
        (struct collect_flags){.options = PK_OPTIONS(pk_collect_options, .adopt_orphans = true)};
    OPTIONS_ADD(options,
                {.name = "work-dir",
                 .text = &flags->options.work_directory,
                 .value_name = "DIR",
                 .help = "Keep the command's raw profiles under DIR"},
                {.name = "linger",
                 .real = &flags->linger,
                 .given = &flags->options.has_linger,
                 .value_name = "SECONDS",
                 .help = "How long to wait for processes that outlive the command (default: 5)"},
                {.name = "max-skipped",
                 .text = &flags->max_skipped,
                 .value_name = "N|N%",
                 .help = "Succeed although so many raw profiles cannot be counted (default: 0)"},
                {.name = "mode",
                 .choice = &flags->mode,
                 .choices = modes,
                 .given = &flags->has_mode,
                 .help = "How the command's programs write their raw profiles"});
}

pk_collect *collect_open(const struct cli *cli, struct collect_flags *flags, const char *output)
{
    pk_collect_options *options = &flags->options;
    if (!(flags->linger >= 0 && flags->linger <= (double)MAX_LINGER_SECONDS))
        cli_fail("--linger takes 0 to %d seconds", MAX_LINGER_SECONDS);
    options->linger_ms = (uint32_t)(flags->linger * 1000);
    options->mode = (pk_collect_mode)flags->mode;
    if (flags->max_skipped)
        options->max_skipped = options_max_skipped(flags->max_skipped, &options->max_is_percentage);
    pk_collect *collect;
    cli_check(pk_collect_open(&cli->env, output, options, &collect));
    return collect;
}

static struct {
    struct collect_flags collect;
    struct correlate_flags correlate;
    const char *output;
    bool json;
} args;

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
                 .flag = &args.collect.options.resume,
                 .help = "Add to what an earlier collection has counted"},
                {.name = "json", .flag = &args.json, .help = "End by printing an account as JSON"},
                {.name = "sparse",
                 .flag = &args.collect.options.sparse,
                 .help = "Leave out functions that never ran"},
                {.name = "allow-empty",
                 .flag = &args.collect.options.allow_empty,
                 .help = "Succeed although the command writes no profile"});
    collect_add_options(options, &args.collect);
    options_add_threads(options, cli);
    options_add_target(options, cli);
    correlate_add_options(options, &args.correlate);
}

static void put_shell_word(FILE *to, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "\"";
    (void)fprintf(to, " %s", quote);
    for (; *word; word++)
        (void)fprintf(to, "%s%c", strchr("\"$\\`", *word) ? "\\" : "", *word);
    (void)fputs(quote, to);
}

/* This call's own options, with --resume and without the command. */
static const char *resume_command(const struct cli *cli, struct words command)
{
    static char *text;
    size_t size;
    FILE *to = open_memstream(&text, &size);
    if (!to)
        return NULL;
    (void)fputs("profkit collect --resume", to);
    for (size_t i = 0; i < cli->words.count - command.count; i++) {
        const char *word = cli->words.items[i];
        if (strcmp(word, "--") != 0 && strcmp(word, "--resume") != 0)
            put_shell_word(to, word);
    }
    return fclose(to) ? NULL : text;
}

static int run(struct cli *cli, struct words command)
{
    pk_collect_options *options = &args.collect.options;
    if (!args.output)
        cli_fail("name the merged profile with -o FILE");
    if (!command.count && !options->resume)
        cli_fail("give the command to run after --, or --resume");
    if (!command.count)
        OPTIONS_WARN_IGNORED("without a command", "mode");
    options->target_llvm = cli->target_llvm;
    options->correlator = correlate_open(cli, &args.correlate);
    options->resume_command = resume_command(cli, command);
    pk_collect *collect = collect_open(cli, &args.collect, args.output);
    pk_error *error = NULL;
    int status = command.count ? collect_run(collect, command, &error) : EXIT_SUCCESS;
    if (!error) {
        error = pk_collect_finish(collect);
        if (args.json) {
            pk_output *output = cli_open_output(NULL);
            cli_check(pk_collect_write_json(collect, output));
            cli_check(pk_output_commit(output));
        }
    }
    pk_collect_free(collect);
    if (error)
        cli_exit_with(error, status ? status : EXIT_FAILURE);
    if (!status)
        cli_check_strict();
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
