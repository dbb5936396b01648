#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Depth limits assume this much, whatever the process's own stack limit is. */
enum { STACK_SIZE = 8 << 20, SPINS_BEFORE_SLEEP = 200 };

const pk_env ONE_THREAD = {.threads = 1};

struct job {
    parallel_task *task, *in_order;
    void *context;
    size_t count;
    atomic_size_t next, turn, failed_index;
    pk_error *error;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    cpu_set_t cores;
    bool starts_elsewhere;
};

struct worker {
    struct job *job;
    pthread_t thread;
    unsigned number;
};

static unsigned usable_cores(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return MAX_WORKERS; /* it fails on machines with more cores than the set holds */
    return (unsigned)MIN(CPU_COUNT(&allowed), MAX_WORKERS);
}

unsigned parallel_workers(const pk_env *env)
{
    if (env && env->threads)
        return MIN(env->threads, MAX_WORKERS);
    /* Arrays are sized by this, so the first answer must hold even if the affinity changes. */
    static atomic_uint cores;
    unsigned unknown = 0;
    if (!cores)
        atomic_compare_exchange_strong(&cores, &unknown, usable_cores());
    return cores;
}

static bool may_stop_waiting(struct job *job, size_t index)
{
    return job->turn == index || job->failed_index < index;
}

static pk_error *take_turn(struct job *job, size_t index, unsigned worker)
{
    /* A turn is usually over sooner than a sleeping core wakes up. */
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP && !may_stop_waiting(job, index); spin++)
        sched_yield();
    pthread_mutex_lock(&job->lock);
    while (!may_stop_waiting(job, index))
        pthread_cond_wait(&job->changed, &job->lock);
    pthread_mutex_unlock(&job->lock);
    if (job->turn != index)
        return NULL;
    TRY(job->in_order(job->context, index, worker));
    pthread_mutex_lock(&job->lock);
    job->turn = index + 1;
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

static void record_failure(struct job *job, size_t index, pk_error *error)
{
    pthread_mutex_lock(&job->lock);
    if (index < job->failed_index) {
        pk_error_free(job->error);
        job->error = error;
        job->failed_index = index;
    } else {
        pk_error_free(error);
    }
    pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&job->lock);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct job *job = worker->job;
    for (size_t index; (index = job->next++) < job->count && index < job->failed_index;) {
        pk_error *error = job->task(job->context, index, worker->number);
        if (!error && job->in_order)
            error = take_turn(job, index, worker->number);
        if (error)
            record_failure(job, index, error);
    }
    return NULL;
}

static void *start_work(void *argument)
{
    const struct job *job = ((const struct worker *)argument)->job;
    if (job->starts_elsewhere)
        (void)sched_setaffinity(0, sizeof job->cores, &job->cores);
    return work(argument);
}

/* Linux may queue a new thread behind its creator for milliseconds, while other cores idle. */
static void start_on_other_cores(struct job *job, pthread_attr_t *attributes)
{
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof job->cores, &job->cores) ||
        CPU_COUNT(&job->cores) < 2)
        return;
    cpu_set_t others = job->cores;
    CPU_CLR((size_t)own, &others);
    job->starts_elsewhere = pthread_attr_setaffinity_np(attributes, sizeof others, &others) == 0;
}

/* Starts workers 1 and up, and returns how many there are with the caller. */
static unsigned start_workers(struct job *job, struct worker *workers, unsigned wanted)
{
    pthread_attr_t attributes;
    if (wanted < 2 || pthread_attr_init(&attributes))
        return 1;
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    start_on_other_cores(job, &attributes);
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.job = job, .number = started};
        if (pthread_create(&workers[started].thread, &attributes, start_work, &workers[started]))
            break;
    }
    pthread_attr_destroy(&attributes);
    return started;
}

pk_error *parallel_pipeline(const pk_env *env, size_t count, parallel_task *task,
                            parallel_task *in_order, void *context)
{
    struct job job = {.task = task,
                      .in_order = in_order,
                      .context = context,
                      .count = count,
                      .failed_index = SIZE_MAX,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    struct worker workers[MAX_WORKERS];
    unsigned wanted = count < 2 ? 1 : parallel_workers(env);
    unsigned started = start_workers(&job, workers, (unsigned)MIN(wanted, count));
    workers[0] = (struct worker){.job = &job};
    work(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_cond_destroy(&job.changed);
    pthread_mutex_destroy(&job.lock);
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
