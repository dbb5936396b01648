/* Running a command under a collection, which `collect` and `cov` share. Linux only. */
#ifndef CLI_PROFKIT_COLLECT_RUN_H
#define CLI_PROFKIT_COLLECT_RUN_H

#include "common/options.h"

struct collect_flags {
    pk_collect_options options;
    const char *max_skipped;
    double linger;
    int mode;
    bool has_mode;
};

/* The options that bear on how the command is run. Also sets the defaults. */
void collect_add_options(struct options *options, struct collect_flags *flags);
/* Exits on failure. */
pk_collect *collect_open(const struct cli *cli, struct collect_flags *flags, const char *output);
/* Gives the command's status. If it cannot be started, that is 126 or 127, and *error says why. */
int collect_run(pk_collect *collect, struct words command, pk_error **error);

#endif
