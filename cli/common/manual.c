#include "common/manual.h"

#include "common/help.h"

#include <stdio.h>
#include <string.h>

/* How a language writes the characters that are special in it. */
struct escapes {
    const char *special;
    const char *written[4];
};

static const struct escapes ROFF = {"\\-'", {"\\e", "\\-", "\\(aq"}};
static const struct escapes FISH_QUOTED = {"\\'", {"\\\\", "\\'"}};
static const struct escapes ZSH_QUOTED = {"'\\[]", {"'\\''", "\\\\", "\\[", "\\]"}};

static void print_escaped(const struct escapes *escapes, const char *text)
{
    for (; text && *text; text++) {
        const char *special = strchr(escapes->special, *text);
        if (special)
            printf("%s", escapes->written[special - escapes->special]);
        else
            putchar(*text);
    }
}

/* The options that --help lists. */
static struct options visible_options(const struct command *command, struct cli *cli)
{
    struct options options = options_of(command, cli);
    size_t kept = 0;
    for (size_t i = 0; i < options.count; i++)
        if (!options.specs[i].hidden)
            options.specs[kept++] = options.specs[i];
    options.count = kept;
    return options;
}

static void print_choices(const struct option_spec *spec)
{
    for (const struct choice *choice = spec->choices; choice->name; choice++)
        printf("%s%s", choice == spec->choices ? "" : " ", choice->name);
}

/* ---- The man page ---- */

/* The text follows \& so that a leading dot is no request. */
static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    print_escaped(&ROFF, text);
    printf("%s", after);
}

static void print_man_option(const struct option_spec *spec)
{
    printf(".TP\n\\fB");
    if (spec->alias) {
        print_escaped(&ROFF, help_dashes(spec->alias));
        print_roff("", spec->alias, ", ");
    }
    print_escaped(&ROFF, help_dashes(spec->name));
    print_roff("", spec->name, "\\fR");
    if (help_takes_value(spec))
        print_roff("=\\fI", help_value_name(spec), "\\fR");
    print_roff("\n", spec->help, "\n");
    for (const struct choice *choice = spec->choices; choice && choice->name; choice++) {
        print_roff(".br\n\\fB", choice->name, "\\fR: ");
        print_roff("", choice->help, "\n");
    }
}

static void print_man(struct cli *cli)
{
    const struct tool *tool = cli->tool;
    printf(".TH PROFKIT 1 \"\" \"profkit %s\"\n", pk_version());
    print_roff(".SH NAME\nprofkit \\- ", tool->summary, "\n.SH SYNOPSIS\n");
    for (const struct command *const *command = tool->commands; *command; command++) {
        printf("\\fBprofkit %s\\fR [options] ", (*command)->name);
        print_roff("", (*command)->operands, "\n.br\n");
    }
    puts(".SH DESCRIPTION\n.B profkit\n"
         "reads and writes LLVM instrumentation profiles and AutoFDO sample profiles, and reports\n"
         "coverage. Started as\n.BR llvm\\-profdata ,\n.BR llvm\\-profgen ,\n.B llvm\\-cov\n"
         "or one of these with a version suffix, it takes that tool's command line.\n"
         ".PP\nOptions take one dash or two, and their value after = or as the next word.\n"
         "An argument\n.BI @ FILE\nstands for the words in that file.\n"
         "Each command lists its rare options with\n.BR \\-\\-help\\-hidden .\n.SH COMMANDS");
    for (const struct command *const *command = tool->commands; *command; command++) {
        printf(".SS %s\n", (*command)->name);
        print_roff("", (*command)->summary, ".\n");
        struct options options = visible_options(*command, cli);
        for (size_t i = 0; i < options.count; i++)
            print_man_option(&options.specs[i]);
        print_roff(".PP\nExample:\n.IP\n.EX\n", (*command)->example, "\n.EE\n");
    }
    puts(".SH ENVIRONMENT\n.TP\n.B PROFKIT_TARGET_LLVM\n"
         "The major version of LLVM that must be able to read the output.\n"
         ".SH FILES\n.TP\n.I PREFIX/libexec/profkit\n"
         "Links under LLVM's names. Put this directory first on PATH to use them.\n"
         ".TP\n.I PREFIX/share/doc/profkit\nThe manual and examples.\n"
         ".SH SEE ALSO\n.BR clang (1),\n.BR llvm\\-cov (1),\n.BR llvm\\-profdata (1),\n.BR perf "
         "(1)");
}

/* ---- bash, which offers file names when nothing matches ---- */

static void print_bash_command(const struct command *command, struct cli *cli)
{
    struct options options = visible_options(command, cli);
    const struct option_spec *end = options.specs + options.count;
    for (const struct option_spec *spec = options.specs; spec < end; spec++) {
        if (!spec->choices)
            continue;
        printf("    '%s %s%s '*) words='", command->name, help_dashes(spec->name), spec->name);
        print_choices(spec);
        puts("' ;;");
    }
    printf("    '%s '*' -'*) words='", command->name);
    for (const struct option_spec *spec = options.specs; spec < end; spec++) {
        printf("%s%s ", help_dashes(spec->name), spec->name);
        if (spec->alias)
            printf("%s%s ", help_dashes(spec->alias), spec->alias);
    }
    puts("' ;;");
}

static void print_bash(struct cli *cli)
{
    puts("_profkit() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} "
         "words=\n"
         "    [[ $current == = ]] && current=\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case \"${COMP_WORDS[1]} $previous $current\" in");
    for (const struct command *const *command = cli->tool->commands; *command; command++)
        print_bash_command(*command, cli);
    printf("    esac\n    ((COMP_CWORD == 1)) && words='");
    for (const struct command *const *command = cli->tool->commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\ncomplete -o default -F _profkit profkit");
}

/* ---- zsh ---- */

static void print_zsh_option(const struct option_spec *spec, const char *spelling)
{
    printf("        '*%s%s%s[", help_dashes(spelling), spelling, help_takes_value(spec) ? "=" : "");
    print_escaped(&ZSH_QUOTED, spec->help);
    if (spec->choices) {
        printf("]:value:(");
        print_choices(spec);
        puts(")' \\");
    } else {
        puts(help_takes_value(spec) ? "]:value:_files' \\" : "]' \\");
    }
}

static void print_zsh(struct cli *cli)
{
    puts("#compdef profkit\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    for (const struct command *const *command = cli->tool->commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        print_escaped(&ZSH_QUOTED, (*command)->summary);
        puts("'");
    }
    puts("    )\n    _describe subcommand subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const struct command *const *command = cli->tool->commands; *command; command++) {
        printf("%s)\n    _arguments \\\n", (*command)->name);
        struct options options = visible_options(*command, cli);
        for (size_t i = 0; i < options.count; i++) {
            print_zsh_option(&options.specs[i], options.specs[i].name);
            if (options.specs[i].alias)
                print_zsh_option(&options.specs[i], options.specs[i].alias);
        }
        puts("        '*:file:_files' ;;");
    }
    puts("esac");
}

/* ---- fish ---- */

static void end_fish_line(const char *description)
{
    printf(" -d '");
    print_escaped(&FISH_QUOTED, description);
    puts("'");
}

static void print_fish_option(const char *command, const struct option_spec *spec)
{
    printf("complete -c profkit -n '__fish_seen_subcommand_from %s' -%c %s", command,
           spec->name[1] ? 'l' : 's', spec->name);
    if (spec->alias)
        printf(" -%c %s", spec->alias[1] ? 'l' : 's', spec->alias);
    if (spec->choices) {
        printf(" -x -a '");
        print_choices(spec);
        putchar('\'');
    } else if (help_takes_value(spec)) {
        printf(" -r");
    }
    end_fish_line(spec->help);
}

static void print_fish(struct cli *cli)
{
    for (const struct command *const *command = cli->tool->commands; *command; command++) {
        printf("complete -c profkit -n __fish_use_subcommand -f -a %s", (*command)->name);
        end_fish_line((*command)->summary);
        struct options options = visible_options(*command, cli);
        for (size_t i = 0; i < options.count; i++)
            print_fish_option((*command)->name, &options.specs[i]);
    }
}

bool manual_print(struct cli *cli, const char *word)
{
    static const struct {
        const char *word;
        void (*print)(struct cli *cli);
    } printers[] = {
        {"--man", print_man},
        {"--completions=bash", print_bash},
        {"--completions=zsh", print_zsh},
        {"--completions=fish", print_fish},
    };
    for (size_t i = 0; i < COUNT_OF(printers); i++) {
        if (strcmp(word, printers[i].word) == 0) {
            printers[i].print(cli);
            return true;
        }
    }
    return false;
}
