/* What every subcommand shares. The command prints and exits; the library does the work. */
#ifndef CLI_COMMON_CLI_H
#define CLI_COMMON_CLI_H

#include <profkit.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct cli {
    const char *program;  /* the name it was started under, without folders */
    bool drop_in;         /* that name is one of LLVM's */
    uint32_t target_llvm; /* from that name's suffix or PROFKIT_TARGET_LLVM; else 0 */
    const struct command *command;
    int argc; /* the words after the subcommand, with response files expanded */
    char **argv;
    pk_env env; /* prints warnings, and progress on a terminal */
};

struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *operands; /* for the usage line */
    const char *example;  /* whole command lines, newline-separated */
    bool is_llvm_profdata;
    const char *own_program;               /* an LLVM tool that is this command alone, or NULL */
    const char *own_summary, *own_heading; /* that tool's words in --help */
    int (*run)(struct cli *cli);
};

/* Prints "error: ..." and exits with status 1. */
_Noreturn __attribute__((format(printf, 1, 2))) void cli_fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) void cli_warn(const char *format, ...);
/* Does nothing for NULL; otherwise prints the error and exits with status 1. */
void cli_check(pk_error *error);
_Noreturn void cli_exit_with(pk_error *error, int status);
/* realloc that exits on failure. The command leaves its memory to the end of the process. */
void *cli_resize(void *block, size_t count, size_t item_size);
void cli_set_color(bool enabled);
/* Prints LLVM's lines as LLVM does, and keeps warnings of our own until after its last. */
void cli_print_as_llvm(void);
pk_env cli_terminal_env(void);

/* NULL is standard output. An output that is never committed is discarded at exit. */
pk_output *cli_open_output(const char *path);
void cli_commit_output(pk_output *output);
/* Whether the paths are equal, or lead to one regular file. */
bool cli_is_same_file(const char *a, const char *b);
/* One input that can be opened more than once, even if it is a pipe. */
const pk_input *cli_input(const char *path);
/*
 * The kind of the first input that has one. Unreadable inputs are left for their reader to report.
 */
pk_kind cli_guess_kind(const pk_input *inputs, size_t count);

#endif
