#include "ops/record/pace.h"

#include "base/hash.h"

#include <time.h>

#define FIRST_ALLOWANCE 1.5
#define LEAST_ALLOWANCE 0.02

enum {
    /* What a stop costs the thread besides the tracer's own time: switches and cold caches. */
    STOP_COST = 40 * MICROSECOND,
    TICKS_AVERAGED = 8,
    LONGEST_IDLE_WAIT = 2 * MILLISECOND,
};

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return ((uint64_t)time.tv_sec * SECOND) + (uint64_t)time.tv_nsec;
}

uint64_t pace_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct pace pace_start(double overhead)
{
    return (struct pace){overhead, .started = pace_now(),
                         .own_time_before = read_clock(CLOCK_THREAD_CPUTIME_ID)};
}

/* Neither waiting nor running on many cores at once uses the allowance up. */
static double allowance(const struct pace *pace)
{
    if (pace->overhead > 0)
        return pace->overhead / 100;
    double unhindered = (double)(pace_now() - pace->started) - (double)pace->cost;
    double seconds = MIN(unhindered, (double)pace->recorded_cpu_time) / SECOND;
    return MAX(FIRST_ALLOWANCE / MAX(seconds, 1), LEAST_ALLOWANCE);
}

uint64_t pace_tick(struct pace *pace, bool is_idle)
{
    uint64_t cost =
        read_clock(CLOCK_THREAD_CPUTIME_ID) - pace->own_time_before + (pace->stops * STOP_COST);
    uint64_t count = MIN(pace->ticks + 1, TICKS_AVERAGED);
    pace->cost_per_tick = (((count - 1) * pace->cost_per_tick) + (cost - pace->cost)) / count;
    pace->cost = cost;
    pace->idle_ticks = is_idle ? pace->idle_ticks + 1 : 0;
    uint64_t shortest = SHORTEST_RUN + MIN(pace->idle_ticks * MICROSECOND, LONGEST_IDLE_WAIT);
    double run = MAX((double)pace->cost_per_tick / allowance(pace), (double)shortest);
    /* Jitter keeps the ticks from falling in step with the program. */
    double chance = (double)(hash_u64(pace->started + pace->ticks++) >> 40) / (1 << 24);
    return pace->cost_per_tick + (uint64_t)MIN(run * (0.5 + chance), 3600.0 * SECOND);
}
