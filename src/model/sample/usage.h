/* What a set of functions uses, and its summary: a writer needs both, and one walk gives them. */
#ifndef MODEL_SAMPLE_USAGE_H
#define MODEL_SAMPLE_USAGE_H

#include "model/sample/profile.h"

#include <stdatomic.h>

struct sample_usage {
    /* Asked. */
    bool with_vtables; /* the names of vtables count as used */
    bool with_summary, with_sizes;
    bool by_context;         /* the summary does not add up each function's contexts first */
    const uint32_t *cutoffs; /* if not LLVM's */
    size_t cutoff_count;

    /* Found. "Wide" is over 16 bits. */
    atomic_bool *names;  /* by id */
    uint32_t *sizes;     /* by function: its frames, nodes and records */
    uint32_t attributes; /* of all nodes together */
    bool vtables, inlinees, wide_lines, wide_call_sites, wide_discriminators;
    pk_summary summary;
};

/* With a name_count of 0 no names are marked; else sample_usage_free() is needed in any case. */
MUST_USE pk_error *sample_find_usage(const pk_env *env, const sample_functions *functions,
                                     size_t name_count, struct sample_usage *usage);

static inline void sample_usage_free(struct sample_usage *usage)
{
    free(usage->names);
    free(usage->sizes);
}

/* Cuts a list of functions into chunks of about equal work: the hottest few can be most of it. */
MUST_USE pk_error *sample_cut_by_size(const struct sample_usage *usage, const uint32_t *listed,
                                      size_t count, sample_cuts *cuts);

MUST_USE pk_error *sample_summarize(const pk_env *env, const sample_functions *functions,
                                    bool by_context, pk_summary *summary);

#endif
