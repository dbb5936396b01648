/*
 * The one option parser, with LLVM's syntax: one dash or two, the value after = or as the next
 * word, =true and =false on flags, options anywhere among the operands, and the last use wins,
 * with a warning. A second value for an option that names one file is refused, since the first
 * would be dropped.
 */
#ifndef CLI_COMMON_OPTIONS_H
#define CLI_COMMON_OPTIONS_H

#include "common/cli.h"

struct numbers {
    uint32_t *items;
    size_t count;
};

/* A list of these ends with {0}. */
struct choice {
    const char *name;
    int value;
    const char *help;
};

/* Set exactly one target. It keeps its value when the option is not given. */
struct option_spec {
    const char *name;
    const char *help;
    const char *alias;
    const char *value_name; /* for --help; the parser knows "FILE", "OLD" and "PERCENT" */
    bool hidden;
    bool inert;          /* accepted as by LLVM, with a warning that it has no effect */
    bool takes_operands; /* with `words`: all later operands are its values too */
    bool *given;

    bool *flag;
    const char **text;
    uint32_t *u32;
    uint64_t *u64;
    int32_t *i32;
    double *real;
    struct words *words;     /* may be repeated */
    struct numbers *numbers; /* may be repeated, and separated by commas */
    int *choice;             /* --name=CHOICE with `choices`; without, --name stores `value` */
    const struct choice *choices;
    int value;
};

/* {0} is empty. */
struct options {
    struct option_spec *specs;
    size_t count;
    bool stop_at_operand; /* all from the first operand on is a command to run */
};

void options_add(struct options *options, const struct option_spec *specs, size_t count);

/* OPTIONS_ADD(&options, {.name = "sparse", .flag = &sparse, .help = "..."}, {...}) */
#define OPTIONS_ADD(options, ...)                                                                  \
    do {                                                                                           \
        const struct option_spec added[] = {__VA_ARGS__};                                          \
        options_add(options, added, COUNT_OF(added));                                              \
    } while (0)

/* -o and --output. */
void options_add_output(struct options *options, const char **path);
/* -j and --num-threads, into cli->env. */
void options_add_threads(struct options *options, struct cli *cli);
/* --target-llvm, into cli->target_llvm. */
void options_add_target(struct options *options, struct cli *cli);
/* LLVM's hidden --profile-summary-* options. */
void options_add_hotness(struct options *options, pk_hotness *hotness);
/* LLVM's hidden --memprof-* thresholds. Also sets their defaults. */
void options_add_heap_thresholds(struct options *options, pk_heap_thresholds *thresholds);
/* LLVM's options without effect. Add them last. */
void options_add_inert(struct options *options);
/* The value of --max-skipped. Exits on a mistake. */
double options_max_skipped(const char *text, bool *is_percentage);
bool options_has(const struct options *options, const char *name);

/* Warns that the options of these names are ignored `when`, if the command line has set them. */
void options_warn_ignored(const char *when, const char *const *names, size_t count);
#define OPTIONS_WARN_IGNORED(when, ...)                                                            \
    options_warn_ignored(when, (const char *[]){__VA_ARGS__},                                      \
                         COUNT_OF(((const char *[]){__VA_ARGS__})))

/* The command's own options, and those that every command has. */
struct options options_of(const struct command *command, struct cli *cli);
/* Fills the targets and returns the operands. Exits on a mistake, --help and --version. */
struct words options_parse(const struct options *options, const struct cli *cli);
/* Exits unless there are between `least` and `most` operands. */
void options_need_operands(const struct cli *cli, struct words operands, size_t least, size_t most);

#endif
