/* Starting the command of a collection, and telling whether any of its processes are left. */
#ifndef OPS_COLLECT_PROCESSES_H
#define OPS_COLLECT_PROCESSES_H

#include "ops/collect/folder.h"

/* The folder has its owner file. */
MUST_USE pk_error *command_start(const struct folder *folder, char *const *argv, pid_t *pid);
/* Sets *status as a shell would once the command has ended, and leaves it to be waited for. */
MUST_USE pk_error *command_poll(pid_t pid, bool *has_ended, int32_t *status);
/* Also knows the processes of a command that an earlier collection started. */
MUST_USE pk_error *command_has_processes(const struct folder *folder, bool *found);

#endif
