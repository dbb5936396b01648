/*
 * Turning the totals that go by one name into that name's final records. A name has several totals
 * if it has several hashes, if inputs disagree on a function's shape, or if names were joined.
 * Going through them by their earliest input gives what LLVM's InstrProfRecord::merge would.
 */
#ifndef OPS_INSTR_COMBINE_H
#define OPS_INSTR_COMBINE_H

#include "ops/instr/new_names.h"
#include "ops/instr/totals.h"

enum loss_kind { LOST_COUNTERS, LOST_BITMAP, SITES_DIFFER, SATURATED, REPEATED_SIZE };

/* Something that the user must be told. */
struct loss {
    enum loss_kind kind;
    name_id name;
    struct origin kept, other;
    uint32_t kept_size, other_size;
};

struct contribution {
    const struct total *total;
    struct instr_record record; /* of that total */
    const struct total_value *values;
    uint64_t shape_first; /* the earliest origin of its shape, under any old name */
    uint32_t precedence;  /* among the shapes of one hash, the highest wins before the earliest */
};

struct placed_value {
    pk_value value;
    uint32_t position;
};

/* One thread's working state. {0} with `renaming` set is ready. */
struct combiner {
    const struct new_names *renaming;
    bool prefers_more_counters;
    VEC(struct contribution) contributions; /* the input; it is reordered */
    VEC(struct instr_record) records;       /* the outputs, which are appended to */
    VEC(struct loss) losses;
    struct arena arena;
    VEC(struct placed_value) values;
    VEC(struct keyed) order;
};

/* Appends a record for each hash, by order of arrival. Of conflicting shapes the earliest wins. */
MUST_USE pk_error *combine_name(struct combiner *combiner, name_id name);
void combiner_free(struct combiner *combiner);

#endif
