#include "common/help.h"

#include "common/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 30, HELP_WIDTH = 80, NEWEST_COMMAND_LINE = 22 };

const char *help_dashes(const char *name)
{
    return name[1] ? "--" : "-";
}

bool help_takes_value(const struct option_spec *spec)
{
    return !spec->flag && (!spec->choice || spec->choices);
}

void help_print_version(const struct cli *cli)
{
    /* Build scripts take the first N.N.N for LLVM's version, and do less if it is low. */
    if (cli->drop_in)
        printf("LLVM version %u.0.0, by profkit %s\n  Optimized build.\n",
               cli->target_llvm ? cli->target_llvm : NEWEST_COMMAND_LINE, pk_version());
    else
        printf("profkit %s\n", pk_version());
}

const char *help_value_name(const struct option_spec *spec)
{
    if (spec->value_name)
        return spec->value_name;
    if (spec->choices)
        return "CHOICE";
    return spec->text || spec->words ? "TEXT" : "N";
}

/* Goes on from column `used`, and breaks between words to lines that start at `indent`. */
static void print_wrapped(int used, int indent, const char *text)
{
    for (const char *word = text ? text : ""; *word;) {
        int size = (int)strcspn(word, " ");
        int gap = word != text;
        if (gap && used + gap + size >= HELP_WIDTH) {
            used = printf("\n%*s", indent, "") - 1;
            gap = 0;
        }
        used += printf("%*s%.*s", gap, "", size, word);
        word += size + (word[size] != '\0');
    }
    putchar('\n');
}

static void print_help_text(int used, const char *text)
{
    if (used + 2 > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", HELP_COLUMN - used, "");
    print_wrapped(HELP_COLUMN, HELP_COLUMN, text);
}

/* A long command line goes on after a backslash, so that it still runs as it stands. */
static void print_example(const char *example)
{
    printf("\nEXAMPLE:\n");
    int used = 0;
    for (const char *word = example; *word;) {
        int size = (int)strcspn(word, " \n");
        if (used + size + (int)strlen("  \\") >= HELP_WIDTH)
            used = printf(" \\\n     ") - (int)strlen(" \\\n");
        used += printf("%s%.*s", used ? " " : "  ", size, word);
        if (word[size] != ' ') {
            putchar('\n');
            used = 0;
        }
        word += size + (word[size] != '\0');
    }
}

void help_print_overview(const struct cli *cli)
{
    const struct tool *tool = cli->tool;
    printf("OVERVIEW: %s\n\nUSAGE: %s [subcommand] [options]\n\nSUBCOMMANDS:\n\n", tool->summary,
           cli->program);
    for (const struct command *const *command = tool->commands; *command; command++) {
        int used = printf("  %-7s - ", (*command)->name);
        print_wrapped(used, used, (*command)->summary);
    }
    printf("\n  Type \"%s <subcommand> --help\" for a subcommand's options.\n"
           "\nEXAMPLE:\n  %s %s\n",
           cli->program, cli->program, tool->example);
}

static void print_option(const struct option_spec *spec)
{
    int used = printf("  ");
    if (spec->alias)
        used += printf("%s%s, ", help_dashes(spec->alias), spec->alias);
    used += printf("%s%s", help_dashes(spec->name), spec->name);
    if (help_takes_value(spec))
        used += printf("=%s", help_value_name(spec));
    print_help_text(used, spec->help);
    for (const struct choice *choice = spec->choices; choice && choice->name; choice++)
        print_help_text(printf("      =%s", choice->name), choice->help);
}

static void print_options(const struct option_spec *specs, size_t count, bool with_hidden)
{
    for (size_t i = 0; i < count; i++)
        if (with_hidden || !specs[i].hidden)
            print_option(&specs[i]);
}

/* The builtin options come last, and --color first among them. */
static void print_options_as_llvm(const struct options *options, const char *heading,
                                  bool with_hidden)
{
    size_t color = options->count - 1;
    while (strcmp(options->specs[color].name, "color") != 0)
        color--;
    printf("\nColor Options:\n");
    print_option(&options->specs[color]);
    printf("\nGeneric Options:\n");
    print_options(&options->specs[color + 1], options->count - color - 1, with_hidden);
    printf("\n%s Options:\n", heading);
    print_options(options->specs, color, with_hidden);
}

static void print_help(const struct options *options, const struct cli *cli, bool with_hidden)
{
    const struct command *command = cli->command;
    const char *heading = cli->tool->heading;
    int used = printf("OVERVIEW: ");
    print_wrapped(used, used, heading ? cli->tool->summary : command->summary);
    used = printf("\nUSAGE: %s%s%s [options] ", cli->program, heading ? "" : " ",
                  heading ? "" : command->name);
    print_wrapped(used - 1, (int)strlen("USAGE: "), command->operands);
    printf("\nOPTIONS:\n");
    if (heading)
        print_options_as_llvm(options, heading, with_hidden);
    else
        print_options(options->specs, options->count, with_hidden);
    print_example(command->example);
}

static struct {
    bool help, help_hidden, version, color, has_color, strict;
} builtin;

void help_add_builtin_options(struct options *options)
{
    OPTIONS_ADD(
        options,
        {.name = "strict",
         .flag = &builtin.strict,
         .help = "Fail on any warning that counts are lost"},
        {.name = "color",
         .flag = &builtin.color,
         .given = &builtin.has_color,
         .hidden = true,
         .help = "Colour messages (default: on a terminal)"},
        {.name = "help",
         .alias = "h",
         .flag = &builtin.help,
         .help = "Show this help; --help-hidden shows rare options too"},
        {.name = "help-hidden",
         .flag = &builtin.help_hidden,
         .hidden = true,
         .help = "Show all options"},
        {.name = "help-list", .flag = &builtin.help, .hidden = true, .help = "The same as --help"},
        {.name = "help-list-hidden",
         .flag = &builtin.help_hidden,
         .hidden = true,
         .help = "The same as --help-hidden"},
        {.name = "version", .flag = &builtin.version, .help = "Show the version"});
}

void help_obey_builtin_options(const struct options *options, const struct cli *cli)
{
    cli_set_strict(builtin.strict);
    if (builtin.has_color)
        cli_set_color(builtin.color);
    if (builtin.version)
        help_print_version(cli);
    else if (builtin.help || builtin.help_hidden)
        print_help(options, cli, builtin.help_hidden);
    else
        return;
    cli_flush_standard_output();
    exit(EXIT_SUCCESS);
}

void help_unknown_option(const struct options *options, const struct cli *cli, const char *word,
                         const char *name, size_t name_size)
{
    bool is_subcommand = !cli->drop_in;
    (void)fprintf(stderr, "%s: Unknown command line argument '%s'.  Try: '%s%s%s --help'\n",
                  cli->program, word, cli->program, is_subcommand ? " " : "",
                  is_subcommand ? cli->command->name : "");
    struct suggestion suggestion = {.typed = name, .size = name_size};
    for (size_t i = 0; i < options->count; i++)
        suggestion_consider(&suggestion, options->specs[i].name);
    if (suggestion.best)
        (void)fprintf(stderr, "%s: Did you mean '%s%s%s'?\n", cli->program,
                      help_dashes(suggestion.best), suggestion.best, name + name_size);
    exit(EXIT_FAILURE);
}
