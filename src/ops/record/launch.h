/* The tracer's first steps: starting the command, and seeing that tracing is allowed. */
#ifndef OPS_RECORD_LAUNCH_H
#define OPS_RECORD_LAUNCH_H

#include "ops/record/messages.h"
#include "ops/record/tracer.h"

/* Starts the job's command, or checks its process. A command that cannot be traced does not run. */
struct start_message launch(const struct tracer_job *job, struct machine **machine);

#endif
