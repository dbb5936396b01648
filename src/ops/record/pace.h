/*
 * How often to take bursts.
 *
 * A run's length is not known beforehand. By default the first second of its work may be slowed by
 * 150%, and the allowance then falls as 1/t. So the bursts of a run of any length are spread over
 * all of it, and the delay grows only as a logarithm: 3 s for a run of 3 s, and 5 s for one of 10.
 */
#ifndef OPS_RECORD_PACE_H
#define OPS_RECORD_PACE_H

#include "base/common.h"

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };
/* The least that a thread runs between two bursts, on average. */
enum { SHORTEST_RUN = 120 * MICROSECOND };

/* Times are in nanoseconds. */
struct pace {
    double overhead; /* a fixed allowance in percent, or 0 */
    /* The tracer keeps these two up to date. */
    uint64_t stops, recorded_cpu_time;
    uint64_t started, own_time_before, cost, cost_per_tick, ticks, idle_ticks;
};

uint64_t pace_now(void);
struct pace pace_start(double overhead);
/* The time from this tick to the next. `is_idle` says that it found no thread running. */
uint64_t pace_tick(struct pace *pace, bool is_idle);

#endif
