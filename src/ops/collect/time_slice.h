/*
 * A round of folding is many short steps, and beside busy programs each waits for a turn on a core.
 * From Linux 6.12 on, a thread that asks for shorter turns gets them sooner. Its share of the
 * processor stays the same. Only speed depends on this.
 */
#ifndef OPS_COLLECT_TIME_SLICE_H
#define OPS_COLLECT_TIME_SLICE_H

#include <stdint.h>

/* For the calling thread and those that it starts. Gives what to restore. */
uint64_t time_slice_shorten(void);
/* For SCOPED. */
void time_slice_restore(const uint64_t *nanoseconds);

#endif
