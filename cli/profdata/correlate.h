/* The options that find the programs of raw profiles without names. */
#ifndef CLI_PROFDATA_CORRELATE_H
#define CLI_PROFDATA_CORRELATE_H

#include "common/options.h"

struct correlate_flags {
    struct words debug_info_files, binary_files, directories;
    uint32_t max_warnings;
    int kind;
    bool debuginfod;
};

/* Also sets the defaults. */
void correlate_add_options(struct options *options, struct correlate_flags *flags);
/* NULL if no option asks for one. Exits on a mistake. */
pk_correlator *correlate_open(const struct cli *cli, const struct correlate_flags *flags);

#endif
