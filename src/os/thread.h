/* Threads and locks. A lock is ready when zeroed, needs no clean-up and must not move once used. */
#ifndef OS_THREAD_H
#define OS_THREAD_H

#include <stdbool.h>

/* Depth limits assume this much, whatever the process's own stack limit is. */
enum { OS_STACK_SIZE = 8 << 20 };

#ifdef _WIN32
#define OS_LOCK(posix_type) void *native
typedef void *os_thread_handle;
#else
#include <pthread.h>
/* Not every system's initializers are zero, so the first use sets the lock up. */
#define OS_LOCK(posix_type)                                                                        \
    posix_type native;                                                                             \
    _Atomic bool is_ready
typedef pthread_t os_thread_handle;
#endif

struct os_mutex {
    OS_LOCK(pthread_mutex_t);
};

void os_lock(struct os_mutex *mutex);
void os_unlock(struct os_mutex *mutex);

struct os_condition {
    OS_LOCK(pthread_cond_t);
};

/* May return early, so test the condition in a loop. */
void os_wait(struct os_condition *condition, struct os_mutex *mutex);
void os_wake_all(struct os_condition *condition);

/* A waiting writer may keep new readers out, so no thread may take a read lock twice. */
struct os_rwlock {
    OS_LOCK(pthread_rwlock_t);
};

void os_read_lock(struct os_rwlock *lock);
void os_read_unlock(struct os_rwlock *lock);
void os_write_lock(struct os_rwlock *lock);
void os_write_unlock(struct os_rwlock *lock);

/* Set `run` and `argument`. It must not move until it has been joined. */
struct os_thread {
    void (*run)(void *argument);
    void *argument;
    os_thread_handle handle;
};

int os_thread_start(struct os_thread *thread);
void os_thread_join(struct os_thread *thread);

/* Lets another thread that is ready have this core. */
void os_yield(void);

#endif
