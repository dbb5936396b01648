/*
 * A bounded random sample of temporal traces. A trace's lot is drawn from its content, so the same
 * traces are kept in whatever order they come.
 */
#ifndef OPS_INSTR_RESERVOIR_H
#define OPS_INSTR_RESERVOIR_H

#include "model/instr/profile.h"

struct drawn_trace {
    struct instr_trace trace; /* owns its keys */
    double lot;               /* the lowest are kept */
};

/* Start as {capacity, max_length}. */
struct reservoir {
    uint64_t capacity, max_length;
    uint64_t seen;
    VEC(struct drawn_trace) traces; /* in order of arrival */
    struct u64_map repeats;         /* how often each content has come */
};

/* Adds a profile's traces, their weights multiplied. */
MUST_USE pk_error *reservoir_add(struct reservoir *reservoir, const pk_instr_profile *profile,
                                 uint64_t weight);
MUST_USE pk_error *reservoir_copy_to(struct reservoir *reservoir, pk_instr_profile *profile);
void reservoir_free(struct reservoir *reservoir);

#endif
