/*
 * Running independent tasks on all cores. The calling thread works too, so everything still runs
 * when no thread can be started.
 */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include "base/error.h"

enum { MAX_WORKERS = 256 };

/* Every `worker` argument is below this, and no two running tasks have the same one. */
unsigned parallel_workers(const pk_env *env);
/* For work within a task, and for a job that is over before a thread has started. No callbacks. */
extern const pk_env ONE_THREAD;

static inline const pk_env *threads_if(bool is_worth_it, const pk_env *env)
{
    return is_worth_it ? env : &ONE_THREAD;
}

/* For the work within each of so many tasks, if that is to use the cores that they leave idle. */
static inline pk_env threads_for_each(size_t tasks, const pk_env *env)
{
    return (pk_env){.threads = (uint32_t)MAX(parallel_workers(env) / MAX(tasks, 1), 1),
                    .user = env ? env->user : NULL,
                    .is_cancelled = env ? env->is_cancelled : NULL};
}

typedef pk_error *parallel_task(void *context, size_t index, unsigned worker);
typedef pk_error *parallel_range_task(void *context, size_t begin, size_t end, unsigned worker);

/*
 * Tasks start in index order. After a failure no more are started, and the error of the lowest
 * index is returned, whatever the schedule. Cancellation is checked before each task. A single task
 * starts no thread.
 */
MUST_USE pk_error *parallel_for(const pk_env *env, size_t count, parallel_task *task,
                                void *context);
/* The same over 0..count in chunks of `grain`. */
MUST_USE pk_error *parallel_ranges(const pk_env *env, size_t count, size_t grain,
                                   parallel_range_task *task, void *context);
/* Like parallel_for(), and after each `task` its worker runs `in_order`, in index order. */
MUST_USE pk_error *parallel_pipeline(const pk_env *env, size_t count, parallel_task *task,
                                     parallel_task *in_order, void *context);

#endif
