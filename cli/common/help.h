/* --help, --version, and advice on an unknown option. */
#ifndef CLI_COMMON_HELP_H
#define CLI_COMMON_HELP_H

#include "common/options.h"

/* The options that every subcommand has. */
struct builtin_flags {
    bool help, help_hidden, version, color, has_color;
};

void help_add_builtin_options(struct options *options, struct builtin_flags *flags);
/* Exits after printing help or the version. */
void help_obey_builtin_options(const struct options *options, const struct cli *cli,
                               const struct builtin_flags *flags);
_Noreturn void help_unknown_option(const struct options *options, const struct cli *cli,
                                   const char *word, const char *name, size_t name_size);
void help_print_version(const struct cli *cli);

const char *help_dashes(const char *name);
bool help_takes_value(const struct option_spec *spec);

#endif
