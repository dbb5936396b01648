/* Standing between the user and a command, for `collect`, `cov` and `record`. Linux only. */
#ifndef CLI_PROFKIT_COLLECT_RELAY_H
#define CLI_PROFKIT_COLLECT_RELAY_H

#include "common/cli.h"

/*
 * Call these before the command is started, once it has been, and when it has ended. A signal from
 * the command itself may have gone to its whole group, in which case it has it already.
 */
void relay_begin(bool even_from_the_command);
void relay_signals_to(int32_t pid);
void relay_end(void);

/* The exit status for a command that could not be started: 126 or 127, as in a shell. */
int status_of_failed_start(const pk_error *error);

#endif
