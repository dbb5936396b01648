#ifndef OPS_RECORD_TRACER_H
#define OPS_RECORD_TRACER_H

#include "ops/record/machine.h"
#include "profkit/record.h"

struct tracer_job {
    char *const *argv; /* NULL: attach to `pid` */
    pid_t pid;
    pk_record_options options;
    sigset_t signal_mask; /* for the command */
    int socket;           /* for messages; the tracer finishes when the other end is shut down */
};

/* The life of the tracer, in a process that was just forked and has all signals blocked. */
_Noreturn void tracer_run(const struct tracer_job *job);

#endif
