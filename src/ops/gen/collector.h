/* Counting the samples of recordings by address, each thread in tables of its own. */
#ifndef OPS_GEN_COLLECTOR_H
#define OPS_GEN_COLLECTOR_H

#include "formats/perf/recording.h"
#include "ops/gen/checks.h"
#include "ops/gen/tally.h"

struct code_branch {
    code_pos from, to;
};

struct sample_statistics {
    uint64_t samples, in_binary;
    uint64_t outside_leaves, unusable_stacks, truncated_stacks;
    uint64_t impossible_ranges;
};

struct collector_worker {
    struct tally addresses;        /* (no stack, instruction, instruction) */
    struct tally steps;            /* (from, to, where the next branch was taken), without stacks */
    struct tally ranges, branches; /* (stack, from, to) */
    struct paths stacks;
    struct u64_map bad_returns;
    struct sample_statistics statistics;
    struct fit fit; /* of the current recording */

    VEC(struct code_branch) trace; /* of the current sample, newest first */
    struct counts found;           /* in the current sample, and not yet in the tallies */
    path_items frames;             /* of the current sample, innermost first */
    char cache_line_gap[64];
};

/* Start with `gen` set. */
struct collector {
    struct gen *gen;
    struct collector_worker *workers;
    const struct recording *recording;
    uint64_t weight;
};

/* *in_binary receives the number of its samples that lay in the binary. */
MUST_USE pk_error *collector_read(struct collector *collector, struct recording *recording,
                                  uint64_t weight, uint64_t *in_binary);
/* Moves the counts into gen->by_stack, and warns of call stacks that were of no use. */
MUST_USE pk_error *collector_finish(struct collector *collector);
void collector_free(struct collector *collector);

/* unwind.c: fills worker->frames. *is_usable tells whether the stack can be trusted. */
MUST_USE pk_error *unwind_read_stack(const struct binary *binary, struct collector_worker *worker,
                                     const struct perf_sample *sample, bool *is_usable);
/* Counts worker->trace under the stack that each of its branches had. */
MUST_USE pk_error *unwind_trace(const struct code *code, struct collector_worker *worker,
                                uint64_t count);

/* estimate.c: turns a settled list of sampled instructions into gen->by_stack. */
MUST_USE pk_error *estimate_counts(struct gen *gen, const count_list *samples);

#endif
