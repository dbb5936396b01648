#include "os/thread.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#if defined(PROFKIT_LINUX) && defined(__GLIBC__)
#define RWLOCK_INITIALIZER PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define CAN_PLACE_THREADS 1
#else
#define RWLOCK_INITIALIZER PTHREAD_RWLOCK_INITIALIZER
#define CAN_PLACE_THREADS 0
#endif

static const pthread_mutex_t new_mutex = PTHREAD_MUTEX_INITIALIZER;
static const pthread_cond_t new_condition = PTHREAD_COND_INITIALIZER;
static const pthread_rwlock_t new_rwlock = RWLOCK_INITIALIZER;

static void set_up(_Atomic bool *is_ready, void *native, const void *initial, size_t size)
{
    static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&setting_up);
    if (!*is_ready)
        memcpy(native, initial, size);
    *is_ready = true;
    pthread_mutex_unlock(&setting_up);
}

#define READY(lock, initial)                                                                       \
    (atomic_load_explicit(&(lock)->is_ready, memory_order_acquire)                                 \
         ? &(lock)->native                                                                         \
         : (set_up(&(lock)->is_ready, &(lock)->native, &(initial), sizeof(initial)),               \
            &(lock)->native))

/* Our locks are held for less time than a sleeping core takes to wake, so a waiter first spins. */
enum { TRIES_BEFORE_SLEEP = 1000 };

static inline void relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

#define SPIN_THEN_SLEEP(try_lock, lock, native)                                                    \
    for (int tries = 1; try_lock(native); tries++) {                                               \
        if (tries == TRIES_BEFORE_SLEEP) {                                                         \
            lock(native);                                                                          \
            break;                                                                                 \
        }                                                                                          \
        relax();                                                                                   \
    }

void os_lock(struct os_mutex *mutex)
{
    pthread_mutex_t *native = READY(mutex, new_mutex);
    SPIN_THEN_SLEEP(pthread_mutex_trylock, pthread_mutex_lock, native)
}

void os_unlock(struct os_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

void os_wait(struct os_condition *condition, struct os_mutex *mutex)
{
    pthread_cond_wait(READY(condition, new_condition), &mutex->native);
}

void os_wake_all(struct os_condition *condition)
{
    pthread_cond_broadcast(READY(condition, new_condition));
}

void os_read_lock(struct os_rwlock *lock)
{
    pthread_rwlock_t *native = READY(lock, new_rwlock);
    SPIN_THEN_SLEEP(pthread_rwlock_tryrdlock, pthread_rwlock_rdlock, native)
}

void os_read_unlock(struct os_rwlock *lock)
{
    pthread_rwlock_unlock(&lock->native);
}

void os_write_lock(struct os_rwlock *lock)
{
    pthread_rwlock_t *native = READY(lock, new_rwlock);
    SPIN_THEN_SLEEP(pthread_rwlock_trywrlock, pthread_rwlock_wrlock, native)
}

void os_write_unlock(struct os_rwlock *lock)
{
    pthread_rwlock_unlock(&lock->native);
}

static void *run_thread(void *argument)
{
    const struct os_thread *thread = argument;
    thread->run(thread->argument);
    return NULL;
}

/*
 * Linux may queue a new thread behind its creator for milliseconds while other cores idle. So the
 * thread is born on another core, and then gets all cores back.
 */
static int create_thread(struct os_thread *thread, pthread_attr_t *attributes)
{
#if CAN_PLACE_THREADS
    cpu_set_t cores;
    int own = sched_getcpu();
    if (own >= 0 && !sched_getaffinity(0, sizeof cores, &cores) && CPU_COUNT(&cores) > 1) {
        cpu_set_t others = cores;
        CPU_CLR((size_t)own, &others);
        (void)pthread_attr_setaffinity_np(attributes, sizeof others, &others);
        int failure = pthread_create(&thread->handle, attributes, run_thread, thread);
        if (!failure)
            (void)pthread_setaffinity_np(thread->handle, sizeof cores, &cores);
        return failure;
    }
#endif
    return pthread_create(&thread->handle, attributes, run_thread, thread);
}

int os_thread_start(struct os_thread *thread)
{
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (failure)
        return failure;
    pthread_attr_setstacksize(&attributes, OS_STACK_SIZE);
    failure = create_thread(thread, &attributes);
    pthread_attr_destroy(&attributes);
    return failure;
}

void os_thread_join(struct os_thread *thread)
{
    pthread_join(thread->handle, NULL);
}

void os_yield(void)
{
    sched_yield();
}
