#include "ops/collect/time_slice.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_SLICE_NS = 300000 };

/* The kernel's struct sched_attr, which only new C libraries declare. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
};

/* Gives the old slice, or 0 if the thread has none. */
static uint64_t exchange_slice(uint64_t nanoseconds)
{
    struct scheduling settings = {0};
    if (syscall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) ||
        settings.policy != SCHED_OTHER || !settings.slice)
        return 0;
    uint64_t old = settings.slice;
    settings.slice = nanoseconds;
    return syscall(SYS_sched_setattr, 0, &settings, 0) ? 0 : old;
}

uint64_t time_slice_shorten(void)
{
    return exchange_slice(SHORT_SLICE_NS);
}

void time_slice_restore(const uint64_t *nanoseconds)
{
    if (*nanoseconds)
        exchange_slice(*nanoseconds);
}
