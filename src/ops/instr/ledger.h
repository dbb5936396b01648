/*
 * The small part of a merge that must happen in input order: the kind of profile, warnings, traces,
 * vtable names, MemProf data and unknown call targets.
 *
 * Threads finish their inputs in any order, and must not wait for their turn. So each hands in a
 * receipt with that part of its input and goes on. Whichever thread hands in the next receipt that
 * is due commits it, and all later ones that are waiting. After an error nothing more is committed,
 * so the error and the warnings before it are those of a merge on one thread.
 */
#ifndef OPS_INSTR_LEDGER_H
#define OPS_INSTR_LEDGER_H

#include "ops/failure_policy.h"
#include "ops/instr/reservoir.h"
#include "ops/instr/totals.h"
#include "ops/memprof/merge.h"

struct receipt {
    pk_input_outcome outcome;
    pk_error *skipped;
    pk_error *damage; /* why some functions were left out */
    name_id first_damaged;
    bool has_functions;
    bool is_other_kind; /* a sample profile: not bad, so no failure mode may skip it */
    /*
     * All of the input but its counts; its records are those with unknown targets. NULL if skipped.
     */
    pk_instr_profile *rest;
};

struct ledger {
    const pk_env *env;
    const pk_instr_merge_options *options;
    struct dictionary *dictionary;
    struct totals *totals;
    struct memprof_merge *memprof;
    VEC(const char *) paths; /* of all inputs so far, by number */
    struct arena arena;

    /* The present call's inputs. */
    struct os_mutex lock;
    struct receipt **waiting;
    size_t count, committed;
    struct failure_policy policy;

    const char *path_of_kind; /* the first input with functions, which sets the kind */
    uint64_t flags;
    struct version_range versions;
    struct names binary_ids;
    struct u64_map vtable_names;
    struct reservoir reservoir;
};

/* Numbers the next inputs, from *first_number on. */
MUST_USE pk_error *ledger_open(struct ledger *ledger, const pk_input *inputs, size_t count,
                               uint32_t *first_number);
/* Takes the receipt of the present call's input at outcome.index. Runs on many threads at once. */
MUST_USE pk_error *ledger_hand_in(struct ledger *ledger, struct receipt *receipt);
/* Ends the call: passes `error` on, or fails if the failure mode forbids what was skipped. */
MUST_USE pk_error *ledger_close(struct ledger *ledger, pk_error *error);
/* Passes a warning of lost counts to the merge's events, and warns of it. */
MUST_USE pk_error *ledger_report_loss(const struct ledger *ledger, name_id function,
                                      pk_error *warning);
/* Gives a result all but its records. */
MUST_USE pk_error *ledger_copy_to(struct ledger *ledger, pk_instr_profile *result);
void ledger_free(struct ledger *ledger);

/* Copies what the ledger needs out of an input that was read. */
MUST_USE pk_error *receipt_fill(struct receipt *receipt, const pk_instr_profile *profile,
                                bool with_vtable_names);
/* Notes a record's unknown targets, if it has any. */
MUST_USE pk_error *receipt_note_values(struct receipt *receipt, const struct instr_record *record);
void receipt_delete(struct receipt *receipt);

#endif
