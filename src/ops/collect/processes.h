/* Starting a collection's command, and finding the processes that it leaves behind. */
#ifndef OPS_COLLECT_PROCESSES_H
#define OPS_COLLECT_PROCESSES_H

#include "base/buffer.h"
#include "ops/collect/directory.h"

/* {0} has not started. */
struct command {
    pid_t pid; /* 0 once it is reaped */
    int32_t status;
    bool has_ended;
    bool adopts_orphans;         /* set before the start */
    VEC(pid_t) earlier_children; /* those that we had before the start */
};

/* `pattern` is the value of LLVM_PROFILE_FILE. */
MUST_USE pk_error *command_start(struct command *command, const struct directory *directory,
                                 char *const *argv, const char *pattern);
/* Notes whether it has ended. Its process id stays valid until command_reap(). */
MUST_USE pk_error *command_poll(struct command *command);
void command_reap(struct command *command);
void command_free(struct command *command);

enum survivors { NO_SURVIVORS, OTHER_SURVIVORS, INSTRUMENTED_SURVIVORS };

/* Looks for processes of the command, or of an earlier one that used the directory. */
MUST_USE pk_error *find_survivors(const struct command *command, const struct directory *directory,
                                  enum survivors *survivors);

/* Calls `visit` for every process but this one. */
MUST_USE pk_error *for_each_process(pk_error *(*visit)(void *context, pid_t pid), void *context);
/* Replaces the text by that of /proc/PID/NAME. A process that is gone or another user's has none.
 */
MUST_USE pk_error *process_read(pid_t pid, const char *name, struct buffer *text);

#endif
