/* Running the command of `profkit cov` under a collection in a temporary directory. Linux only. */
#ifndef CLI_PROFKIT_COLLECT_FOR_COV_H
#define CLI_PROFKIT_COLLECT_FOR_COV_H

#include "profkit/collect_run.h"

/*
 * Sets the options' profile and paths, and gives the status that the run deserves. Exits if there
 * is nothing to report. `saved` may name a file that gets a copy of the profile.
 */
int collect_for_cov(const struct cli *cli, struct collect_flags *flags, struct words command,
                    const char *saved, pk_cov_options *options);
/* Once the reports are written. If the process exits before, a note tells where the profile is. */
void collect_for_cov_clean_up(void);

#endif
