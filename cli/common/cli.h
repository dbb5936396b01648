/* What every command shares. The command prints and exits; the library does the work. */
#ifndef CLI_COMMON_CLI_H
#define CLI_COMMON_CLI_H

#include "os/libc.h"

#include <profkit.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct options;

struct words {
    const char **items;
    size_t count;
};

void words_push(struct words *words, const char *word);

struct cli {
    const char *program;  /* the name it was started under, without directories */
    bool drop_in;         /* that name is one of LLVM's */
    uint32_t target_llvm; /* from that name's suffix or PROFKIT_TARGET_LLVM; else 0 */
    const struct tool *tool;
    const struct command *command;
    struct words typed; /* the whole command line as it was given, from the program's path on */
    struct words words; /* the words after the command's name, with response files expanded */
    pk_env env;         /* prints warnings, and progress on a terminal */
};

/* A command keeps the targets of its options in a static struct of its file. */
struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *operands; /* for the usage line */
    const char *example;  /* whole command lines, newline-separated */
    /* Lists the options, for the parser, --help, the man page and the completions. */
    void (*declare)(struct options *options, struct cli *cli);
    /* Returns the exit status. Without `declare` nothing is parsed, and all words are operands. */
    int (*run)(struct cli *cli, struct words operands);
};

/* A name that the program answers to, with the commands that it then offers. */
struct tool {
    const char *name;
    const char *summary;
    const char *example;                   /* what follows the program's name */
    const struct command *const *commands; /* ends with NULL */
    /* If set, the tool is its only command, and --help lists the options under this heading. */
    const char *heading;
    /* If set, this may pick a command by the program's name or by an unusual first word. */
    const struct command *(*pick)(struct cli *cli);
};

/* Prints "error: ..." and exits with status 1. */
_Noreturn OS_PRINTF_LIKE(1, 2) void cli_fail(const char *format, ...);
OS_PRINTF_LIKE(1, 2) void cli_warn(const char *format, ...);
/* For a warning that LLVM has too, which keeps its place among LLVM's lines. */
OS_PRINTF_LIKE(1, 2) void cli_warn_as_llvm(const char *format, ...);
/* Does nothing for NULL; otherwise prints the error and exits with status 1. */
void cli_check(pk_error *error);
/* Prints and frees an error after which the command goes on. */
void cli_print_error(pk_error *error);
_Noreturn void cli_exit_with(pk_error *error, int status);
/* realloc that exits on failure. The command leaves its memory to the end of the process. */
void *cli_resize(void *block, size_t count, size_t item_size);
void cli_set_color(bool enabled);
bool cli_has_color(void);
/* Prints LLVM's lines as LLVM does, and keeps warnings of our own until after its last. */
void cli_print_as_llvm(void);
pk_env cli_terminal_env(void);
/* The command's words for a field or a function that a message of the library names. */
pk_speller cli_spell;

void cli_set_strict(bool enabled);
bool cli_is_strict(void);
/* For a loss that the command itself warns of. Those of the library are noted as they come. */
void cli_note_loss(void);
/* Exits if --strict was given and a warning has told of lost counts. */
void cli_check_strict(void);

/* Exits if what was printed could not be written. */
void cli_flush_standard_output(void);
/* NULL is standard output. An output that is never committed is discarded at exit. */
pk_output *cli_open_output(const char *path);
/* Calls cli_check_strict() first. */
void cli_commit_output(pk_output *output);
void cli_discard_output(pk_output *output);
/* Whether the paths are equal, or lead to one regular file. */
bool cli_is_same_file(const char *a, const char *b);
/* One input that can be opened more than once, even if it is a pipe. */
const pk_input *cli_input(const char *path);
/*
 * The kind of the first input that has one. Unreadable inputs are left for their reader to report.
 */
pk_kind cli_guess_kind(const pk_input *inputs, size_t count);

#endif
