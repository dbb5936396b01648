/* Picks the subcommand from the program's name and its first argument. */
#include "common/commands.h"
#include "common/help.h"
#include "common/response_files.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands_begin[] = {
    &check_command, &collect_command, &diff_command,  &gen_command,    &merge_command,
    &order_command, &overlap_command, &remap_command, &report_command, &show_command};
static const struct command *const *const commands_end = commands_begin + COUNT_OF(commands_begin);

/*
 * The command leaves its memory to the end of the process; the unit tests check the library for
 * leaks.
 */
int lsan_is_turned_off(void) __asm__("__lsan_is_turned_off");
__attribute__((visibility("default"), used)) int lsan_is_turned_off(void)
{
    return 1;
}

static uint32_t parse_llvm_version(const char *text, const char *origin)
{
    char *end;
    unsigned long version = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || (*end && *end != '.' && *end != '-') ||
        version > UINT16_MAX)
        cli_fail("%s: '%s' is not an LLVM version; give the major number, such as 19", origin,
                 text);
    return (uint32_t)version;
}

/* Matches TOOL and TOOL-N, also after a prefix such as a target triple. */
static bool is_started_as(struct cli *cli, const char *tool)
{
    const char *found = strstr(cli->program, tool);
    if (!found)
        return false;
    const char *suffix = found + strlen(tool);
    if (suffix[0] == '-' && isdigit((unsigned char)suffix[1]))
        cli->target_llvm = parse_llvm_version(suffix + 1, cli->program);
    cli->drop_in = true;
    cli_print_as_llvm();
    return true;
}

static bool is_offered(const struct cli *cli, const struct command *command)
{
    return !cli->drop_in || command->is_llvm_profdata;
}

static void print_overview(const struct cli *cli)
{
    printf("OVERVIEW: %s\n\nUSAGE: %s [subcommand] [options]\n\nSUBCOMMANDS:\n\n",
           cli->drop_in ? "LLVM profile data, by profkit"
                        : "Merge, inspect and generate coverage and PGO profiles",
           cli->program);
    for (const struct command *const *entry = commands_begin; entry < commands_end; entry++)
        if (is_offered(cli, *entry))
            printf("  %-7s - %s\n", (*entry)->name, (*entry)->summary);
    printf("\n  Type \"%s <subcommand> --help\" to get more help on a specific subcommand\n"
           "\nEXAMPLE:\n  %s merge -o app.profdata *.profraw\n",
           cli->program, cli->program);
}

static int run_without_command(const struct cli *cli)
{
    const char *word = cli->argc ? cli->argv[0] : "";
    const char *name = word + strspn(word, "-");
    if (name != word && strcmp(name, "version") == 0) {
        help_print_version(cli);
        return EXIT_SUCCESS;
    }
    if (strncmp(name, "help", strlen("help")) == 0 || strcmp(word, "-h") == 0) {
        print_overview(cli);
        return EXIT_SUCCESS;
    }
    if (!cli->argc)
        (void)fprintf(stderr, "%s: No subcommand specified! Run %s --help for usage.\n",
                      cli->program, cli->drop_in ? "llvm-profdata" : cli->program);
    else
        (void)fprintf(stderr, "%s: Unknown %s '%s'.  Try: '%s --help'\n", cli->program,
                      name == word ? "subcommand" : "command line argument", word, cli->program);
    return EXIT_FAILURE;
}

static const struct command *pick_command(struct cli *cli)
{
    for (const struct command *const *entry = commands_begin; entry < commands_end; entry++)
        if ((*entry)->own_program && is_started_as(cli, (*entry)->own_program))
            return *entry;
    is_started_as(cli, "llvm-profdata");
    for (const struct command *const *entry = commands_begin; cli->argc && entry < commands_end;
         entry++) {
        if (is_offered(cli, *entry) && strcmp(cli->argv[0], (*entry)->name) == 0) {
            cli->argc--;
            cli->argv++;
            return *entry;
        }
    }
    return NULL;
}

/* With a handler, where SIG_IGN would be inherited by the programs that we start. */
static void let_write_fail(int signal_number) {}

int main(int argc, char **argv)
{
    (void)signal(SIGXFSZ, let_write_fail);
    (void)signal(SIGPIPE, let_write_fail);
    struct cli cli = {.program = argc ? basename(argv[0]) : "profkit", .env = cli_terminal_env()};
    struct words words = expand_response_files(argc - 1, argv + 1);
    cli.argc = (int)words.count;
    cli.argv = (char **)words.items;
    const char *target = getenv("PROFKIT_TARGET_LLVM");
    if (target && *target)
        cli.target_llvm = parse_llvm_version(target, "PROFKIT_TARGET_LLVM");
    cli.command = pick_command(&cli);
    return cli.command ? cli.command->run(&cli) : run_without_command(&cli);
}
