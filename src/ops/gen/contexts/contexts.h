/*
 * Context-sensitive profiles: from counts by call stack to samples on the tree of contexts.
 *
 * First each count is filed under a context (filing.c): its stack becomes a chain of frames, longer
 * by the inlined calls and shorter by the repeats of recursion (chains.c). Then each context's
 * counts become its records. Both steps have a form for DWARF lines and one for pseudo-probes.
 */
#ifndef OPS_GEN_CONTEXTS_CONTEXTS_H
#define OPS_GEN_CONTEXTS_CONTEXTS_H

#include "base/distribute.h"
#include "ops/gen/symbolize/locator.h"

/* The samples of a node of the context tree. */
struct context_samples {
    pk_sample_node node;
    bool exists;
    bool is_inlined; /* by the pre-inliner */
    uint32_t flags;
};

/* Start with all but the samples set. */
struct contexts {
    const pk_env *env;
    const pk_gen_options *options;
    const struct binary *binary;
    struct locator *locator;
    struct address_counts *counts;
    struct context_tree *tree;           /* that of the counts */
    pk_sample_profile *profile;          /* owns the records */
    VEC(struct context_samples) samples; /* by context */
};

/* Gives the context samples, if it has none. *samples is valid until the next call. */
MUST_USE pk_error *context_touch(struct contexts *contexts, context_id context,
                                 struct context_samples **samples);
/* Makes the samples as long as the tree. */
MUST_USE pk_error *context_cover_tree(struct contexts *contexts);
/* Adds records that are in any order, and leaves them sorted. It writes only records and flags. */
MUST_USE pk_error *context_add_records(struct sample_work *work, struct context_samples *samples,
                                       sample_records *records);
/* Appends a call, and a line with `line_count` for it. */
MUST_USE pk_error *records_add_call(sample_records *records, sample_loc loc, name_id callee,
                                    uint64_t count, uint64_t line_count);

enum { CONTEXTS_GRAIN = 1024, NAMES_GRAIN = 16 };

/* Files the counts by DWARF lines, which is all that an unsymbolized profile needs. */
MUST_USE pk_error *contexts_resolve_lines(struct contexts *contexts);
/* After that, fills the samples. */
MUST_USE pk_error *contexts_fill_lines(struct contexts *contexts);
/* Does both, by pseudo-probes. */
MUST_USE pk_error *contexts_fill_probes(struct contexts *contexts);
/* In place of all those, takes over the contexts of a profile. */
MUST_USE pk_error *contexts_import(struct contexts *contexts, const pk_sample_profile *profile);

#endif
