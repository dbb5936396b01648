/*
 * Each call starts its own threads and joins them, so the library holds no thread between calls
 * and a host may fork. Workers draw the next index from one counter. In a pipeline a worker then
 * waits until `turn` reaches its index, and that wait is what bounds the memory in flight.
 */
#include "base/parallel.h"

#include "os/system.h"
#include "os/thread.h"

#include <stdatomic.h>

enum { FILES_PER_WORKER = 2, OTHER_FILES = 16 };

const pk_env ONE_THREAD = {.threads = 1};

struct job {
    const pk_env *env;
    parallel_task *task, *in_order;
    void *context;
    size_t count;
    atomic_size_t next, turn, failed_index;
    pk_error *error;
    struct os_mutex lock;
    struct os_condition changed;
};

struct worker {
    struct job *job;
    struct os_thread thread;
    unsigned number;
};

/* Arrays are sized by the number of workers, so the first answer holds for the whole process. */
static unsigned first_answer(atomic_uint *answer, unsigned (*ask)(void))
{
    unsigned unknown = 0;
    if (!*answer)
        atomic_compare_exchange_strong(answer, &unknown, ask());
    return *answer;
}

/* More workers than this would fail to open sound inputs. */
static unsigned workers_that_can_open_files(void)
{
    uint64_t files = MAX(os_open_file_limit(), OTHER_FILES + FILES_PER_WORKER);
    return (unsigned)MIN((files - OTHER_FILES) / FILES_PER_WORKER, MAX_WORKERS);
}

unsigned parallel_workers(const pk_env *env)
{
    static atomic_uint cores, most;
    unsigned wanted = env && env->threads ? env->threads : first_answer(&cores, os_usable_cores);
    return wanted == 1 ? 1 : MIN(wanted, first_answer(&most, workers_that_can_open_files));
}

enum { YIELDS_BEFORE_SLEEP = 200 };

static bool may_stop_waiting(struct job *job, size_t index)
{
    return job->turn == index || job->failed_index < index;
}

static pk_error *take_turn(struct job *job, size_t index, unsigned worker)
{
    /* A turn is usually over before a sleeping core wakes: long listings take a third less time. */
    for (int yields = 0; yields < YIELDS_BEFORE_SLEEP && !may_stop_waiting(job, index); yields++)
        os_yield();
    os_lock(&job->lock);
    while (!may_stop_waiting(job, index))
        os_wait(&job->changed, &job->lock);
    os_unlock(&job->lock);
    if (job->turn != index)
        return NULL;
    TRY(job->in_order(job->context, index, worker));
    os_lock(&job->lock);
    job->turn = index + 1;
    os_wake_all(&job->changed);
    os_unlock(&job->lock);
    return NULL;
}

static void record_failure(struct job *job, size_t index, pk_error *error)
{
    os_lock(&job->lock);
    if (index < job->failed_index) {
        pk_error_free(job->error);
        job->error = error;
        job->failed_index = index;
    } else {
        pk_error_free(error);
    }
    os_wake_all(&job->changed);
    os_unlock(&job->lock);
}

static pk_error *run_task(struct job *job, size_t index, unsigned worker)
{
    TRY(check_cancelled(job->env));
    TRY(job->task(job->context, index, worker));
    return job->in_order ? take_turn(job, index, worker) : NULL;
}

static void work(void *argument)
{
    const struct worker *worker = argument;
    struct job *job = worker->job;
    for (size_t index; (index = job->next++) < job->count && index < job->failed_index;) {
        pk_error *error = run_task(job, index, worker->number);
        if (error)
            record_failure(job, index, error);
    }
}

pk_error *parallel_pipeline(const pk_env *env, size_t count, parallel_task *task,
                            parallel_task *in_order, void *context)
{
    struct job job = {.env = env,
                      .task = task,
                      .in_order = in_order,
                      .context = context,
                      .count = count,
                      .failed_index = SIZE_MAX};
    struct worker workers[MAX_WORKERS];
    size_t wanted = count < 2 ? 1 : MIN(parallel_workers(env), count);
    unsigned started = 1;
    /* Once the tasks have all been drawn, another thread would only cost its start. */
    for (; started < wanted && job.next < count; started++) {
        workers[started] =
            (struct worker){&job, {.run = work, .argument = &workers[started]}, started};
        if (os_thread_start(&workers[started].thread))
            break;
    }
    work(&(struct worker){.job = &job});
    for (unsigned i = 1; i < started; i++)
        os_thread_join(&workers[i].thread);
    return job.error;
}

pk_error *parallel_for(const pk_env *env, size_t count, parallel_task *task, void *context)
{
    return parallel_pipeline(env, count, task, NULL, context);
}

struct ranges {
    parallel_range_task *task;
    void *context;
    size_t count, grain;
};

static pk_error *run_range(void *context, size_t index, unsigned worker)
{
    const struct ranges *ranges = context;
    size_t begin = index * ranges->grain;
    return ranges->task(ranges->context, begin, MIN(begin + ranges->grain, ranges->count), worker);
}

pk_error *parallel_ranges(const pk_env *env, size_t count, size_t grain, parallel_range_task *task,
                          void *context)
{
    struct ranges ranges = {task, context, count, grain};
    return parallel_for(env, (count + grain - 1) / grain, run_range, &ranges);
}
