/*
 * Counting one binary's samples by address, each thread in tables of its own.
 *
 * A sample stands for the events since the one before it, so it weighs its period. The periods of
 * different events do not compare, so each event has tables of its own, which are divided at the
 * end by its mean period. Samples of one constant period thus count 1 each, as in llvm-profgen.
 */
#ifndef OPS_GEN_INPUT_COLLECTOR_H
#define OPS_GEN_INPUT_COLLECTOR_H

#include "base/per_worker.h"
#include "formats/perf/recording.h"
#include "ops/gen/input/checks.h"
#include "ops/gen/input/unwind.h"

struct collector_worker {
    VEC(struct event_tallies) events;
    struct unwinder unwinder;
    uint64_t unusable_stacks;
    /* Of the current recording. */
    uint64_t in_binary, in_other_build;
    struct fit fit;
};

/* Start with `counting` set. */
struct collector {
    const struct counting *counting;
    PER_WORKER(struct collector_worker) workers;
    uint64_t samples_with_stacks;
    uint64_t last_samples, last_in_binary; /* of the recording that was last read */
};

/* Reads the samples once. There is a collector for each target of the recording. */
MUST_USE pk_error *collectors_read(struct collector *collectors, struct recording *recording,
                                   uint64_t weight);
/* Moves the counts into by_stack, and warns of call stacks that were of no use. */
MUST_USE pk_error *collector_finish(struct collector *collector, uint64_t *impossible_ranges);
void collector_free(struct collector *collector);

#endif
