/* Picks the tool by the program's name, and the command by its first argument. */
#include "common/help.h"
#include "common/manual.h"
#include "common/response_files.h"
#include "common/suggest.h"
#include "cov/tool.h"
#include "os/file.h"
#include "os/system.h"
#include "profdata/tool.h"
#include "profgen/tool.h"
#include "profkit/tool.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct tool *const llvm_tools[] = {&profgen_tool, &profdata_tool, &llvm_cov_tool};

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
static const struct tool *pick_tool(struct cli *cli)
{
    for (size_t i = 0; i < COUNT_OF(llvm_tools); i++) {
        const char *found = strstr(cli->program, llvm_tools[i]->name);
        if (!found)
            continue;
        const char *suffix = found + strlen(llvm_tools[i]->name);
        if (suffix[0] == '-' && isdigit((unsigned char)suffix[1]))
            cli->target_llvm = parse_llvm_version(suffix + 1, cli->program);
        cli->drop_in = true;
        cli_print_as_llvm();
        return llvm_tools[i];
    }
    return is_gcov_name(cli->program) ? &gcov_tool : &profkit_tool;
}

static const struct command *pick_command(struct cli *cli)
{
    const struct tool *tool = cli->tool;
    if (tool->heading)
        return tool->commands[0];
    if (cli->words.count == 2 && strcmp(cli->words.items[0], "help") == 0) {
        cli->words.items[0] = cli->words.items[1];
        cli->words.items[1] = "--help";
    }
    for (size_t i = 0; cli->words.count && tool->commands[i]; i++) {
        if (strcmp(cli->words.items[0], tool->commands[i]->name) == 0) {
            cli->words.count--;
            cli->words.items++;
            return tool->commands[i];
        }
    }
    return tool->pick ? tool->pick(cli) : NULL;
}

static int refuse_command(const struct cli *cli, const char *word)
{
    (void)fprintf(stderr, "%s: Unknown %s '%s'.  Try: '%s --help'\n", cli->program,
                  *word == '-' ? "command line argument" : "subcommand", word, cli->program);
    struct suggestion suggestion = {.typed = word, .size = strlen(word)};
    for (const struct command *const *command = cli->tool->commands; *command; command++)
        suggestion_consider(&suggestion, (*command)->name);
    if (suggestion.best)
        (void)fprintf(stderr, "%s: Did you mean '%s'?\n", cli->program, suggestion.best);
    return EXIT_FAILURE;
}

static int run_without_command(struct cli *cli)
{
    if (!cli->words.count) {
        (void)fprintf(stderr, "%s: No subcommand specified! Run %s --help for usage.\n",
                      cli->program, cli->drop_in ? cli->tool->name : cli->program);
        return EXIT_FAILURE;
    }
    const char *word = cli->words.items[0];
    const char *name = word + strspn(word, "-");
    if (name != word && strcmp(name, "version") == 0)
        help_print_version(cli);
    else if (strncmp(name, "help", strlen("help")) == 0 || strcmp(word, "-h") == 0)
        help_print_overview(cli);
    else if (cli->drop_in || !manual_print(cli, word))
        return refuse_command(cli, word);
    return EXIT_SUCCESS;
}

static int run_command(struct cli *cli)
{
    struct words operands = cli->words;
    if (cli->command->declare) {
        struct options options = options_of(cli->command, cli);
        operands = options_parse(&options, cli);
    }
    int status = cli->command->run(cli, operands);
    if (status == EXIT_SUCCESS)
        cli_check_strict();
    return status;
}

int main(int argc, char **argv)
{
    os_start_command(&argc, &argv);
    struct cli cli = {.program = argc ? os_base_name(argv[0]) : "profkit",
                      .typed = {(const char **)argv, (size_t)argc},
                      .env = cli_terminal_env()};
    cli.words = expand_response_files(argc - 1, argv + 1);
    const char *target = os_getenv("PROFKIT_TARGET_LLVM");
    if (target && *target)
        cli.target_llvm = parse_llvm_version(target, "PROFKIT_TARGET_LLVM");
    cli.tool = pick_tool(&cli);
    cli.command = pick_command(&cli);
    int status = cli.command ? run_command(&cli) : run_without_command(&cli);
    cli_flush_standard_output();
    return status;
}
