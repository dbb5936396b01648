#include "os/thread.h"

#include "os/windows/win32.h"

#include <errno.h>
#include <process.h>

/* An SRWLOCK and a CONDITION_VARIABLE are each one pointer, which starts as NULL. */

void os_lock(struct os_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void os_unlock(struct os_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void os_wait(struct os_condition *condition, struct os_mutex *mutex)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void os_wake_all(struct os_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void os_read_lock(struct os_rwlock *lock)
{
    AcquireSRWLockShared((SRWLOCK *)lock);
}

void os_read_unlock(struct os_rwlock *lock)
{
    ReleaseSRWLockShared((SRWLOCK *)lock);
}

void os_write_lock(struct os_rwlock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void os_write_unlock(struct os_rwlock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

static unsigned WINAPI run_thread(void *argument)
{
    const struct os_thread *thread = argument;
    thread->run(thread->argument);
    return 0;
}

int os_thread_start(struct os_thread *thread)
{
    thread->handle = (HANDLE)_beginthreadex(NULL, OS_STACK_SIZE, run_thread, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle ? 0 : EAGAIN;
}

void os_thread_join(struct os_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void os_yield(void)
{
    SwitchToThread();
}
