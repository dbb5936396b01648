#include "common/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 34, LONGEST_NAME = 64, NEWEST_COMMAND_LINE = 22 };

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
    if (cli->drop_in)
        printf("profkit %s, in place of LLVM version %u.0.0\n  Optimized build.\n", pk_version(),
               cli->target_llvm ? cli->target_llvm : NEWEST_COMMAND_LINE);
    else
        printf("profkit %s\n", pk_version());
}

static const char *value_name(const struct option_spec *spec)
{
    if (spec->value_name)
        return spec->value_name;
    if (spec->choices)
        return "CHOICE";
    return spec->text || spec->words ? "TEXT" : "N";
}

static void print_help_text(int used, const char *text)
{
    if (used + 2 > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - used, "", text ? text : "");
}

static void print_option(const struct option_spec *spec)
{
    int used = printf("  ");
    if (spec->alias)
        used += printf("%s%s, ", help_dashes(spec->alias), spec->alias);
    used += printf("%s%s", help_dashes(spec->name), spec->name);
    if (help_takes_value(spec))
        used += printf("=%s", value_name(spec));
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
    bool is_whole_program = cli->drop_in && command->own_program;
    printf("OVERVIEW: %s\n\nUSAGE: %s%s%s [options] %s\n\nOPTIONS:\n",
           is_whole_program ? command->own_summary : command->summary, cli->program,
           is_whole_program ? "" : " ", is_whole_program ? "" : command->name, command->operands);
    if (is_whole_program)
        print_options_as_llvm(options, command->own_heading, with_hidden);
    else
        print_options(options->specs, options->count, with_hidden);
    printf("\nEXAMPLE:\n");
    for (const char *line = command->example; *line;) {
        size_t size = strcspn(line, "\n");
        printf("  %.*s\n", (int)size, line);
        line += size + (line[size] != '\0');
    }
}

void help_add_builtin_options(struct options *options, struct builtin_flags *flags)
{
    OPTIONS_ADD(
        options,
        {.name = "color",
         .flag = &flags->color,
         .given = &flags->has_color,
         .hidden = true,
         .help = "Colour messages (default: on a terminal)"},
        {.name = "help",
         .alias = "h",
         .flag = &flags->help,
         .help = "Show this help; --help-hidden shows rare options too"},
        {.name = "help-hidden",
         .flag = &flags->help_hidden,
         .hidden = true,
         .help = "Show all options"},
        {.name = "help-list", .flag = &flags->help, .hidden = true, .help = "The same as --help"},
        {.name = "help-list-hidden",
         .flag = &flags->help_hidden,
         .hidden = true,
         .help = "The same as --help-hidden"},
        {.name = "version", .flag = &flags->version, .help = "Show the version"});
}

void help_obey_builtin_options(const struct options *options, const struct cli *cli,
                               const struct builtin_flags *flags)
{
    if (flags->has_color)
        cli_set_color(flags->color);
    if (flags->version)
        help_print_version(cli);
    else if (flags->help || flags->help_hidden)
        print_help(options, cli, flags->help_hidden);
    else
        return;
    exit(EXIT_SUCCESS);
}

static size_t edit_distance(const char *typed, size_t size, const char *known)
{
    size_t row[LONGEST_NAME + 1];
    size = size < LONGEST_NAME ? size : LONGEST_NAME;
    for (size_t i = 0; i <= size; i++)
        row[i] = i;
    for (; *known; known++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            size_t replaced = diagonal + (typed[i - 1] != *known);
            size_t shifted = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
            diagonal = row[i];
            row[i] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[size];
}

void help_unknown_option(const struct options *options, const struct cli *cli, const char *word,
                         const char *name, size_t name_size)
{
    const char *nearest = "help";
    for (size_t i = 0; i < options->count; i++)
        if (edit_distance(name, name_size, options->specs[i].name) <
            edit_distance(name, name_size, nearest))
            nearest = options->specs[i].name;
    (void)fprintf(
        stderr,
        "%s: Unknown command line argument '%s'.  Try: '%s --help'\n%s: Did you mean '%s%s%s'?\n",
        cli->program, word, cli->program, cli->program, help_dashes(nearest), nearest,
        name + name_size);
    exit(EXIT_FAILURE);
}
