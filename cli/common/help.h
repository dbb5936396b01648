/* --help, --version, and advice on an unknown option. */
#ifndef CLI_COMMON_HELP_H
#define CLI_COMMON_HELP_H

#include "common/options.h"

/* The options that every command has. */
void help_add_builtin_options(struct options *options);
/* Exits after printing help or the version. */
void help_obey_builtin_options(const struct options *options, const struct cli *cli);
_Noreturn void help_unknown_option(const struct options *options, const struct cli *cli,
                                   const char *word, const char *name, size_t name_size);
void help_print_overview(const struct cli *cli);
void help_print_version(const struct cli *cli);

const char *help_dashes(const char *name);
const char *help_value_name(const struct option_spec *spec);
bool help_takes_value(const struct option_spec *spec);

#endif
