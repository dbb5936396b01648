/* A merge in progress: merge.c reads inputs into it, and result.c turns it into a profile. */
#ifndef OPS_INSTR_MERGE_H
#define OPS_INSTR_MERGE_H

#include "base/per_worker.h"
#include "formats/instr/name_cache.h"
#include "ops/instr/layout_cache.h"
#include "ops/instr/ledger.h"

struct merge_worker {
    struct layout_user layouts;
    /* Reused from one input to the next. */
    struct raw_reader reader;
    struct raw_runs runs;
    pk_instr_profile *input;
};

struct pk_instr_merge {
    pk_env env;
    pk_instr_merge_options options;
    struct dictionary *dictionary;
    struct totals *totals;
    struct memory_budget memory;
    struct name_cache names;
    struct layout_cache layouts;
    struct ledger ledger;
    /* For inputs whose order is chance: a conflict goes to the shape with most counters. */
    bool prefers_more_counters;
    bool borrows_names; /* of the profiles that are added, which then outlive the result */
    bool failed;
    PER_WORKER(struct merge_worker) workers;
};

MUST_USE pk_error *merge_check_usable(const pk_instr_merge *merge);

/* For SCOPED. */
static inline void instr_merge_release(pk_instr_merge **merge)
{
    pk_instr_merge_free(*merge);
}

#endif
