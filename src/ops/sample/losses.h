/* Telling the caller about counts that saturated or were left out. */
#ifndef OPS_SAMPLE_LOSSES_H
#define OPS_SAMPLE_LOSSES_H

#include "model/sample/profile.h"

enum { SAMPLE_LOSSES = SAMPLE_OVERFLOWED | SAMPLE_CONFLICTED };

struct loss_listener {
    const pk_env *env;
    const pk_merge_events *events; /* or NULL */
};

/*
 * Reports each loss among the flags. `path` may be NULL. `conflict` says which samples were kept,
 * or is NULL if only that they were the first is known.
 */
MUST_USE pk_error *sample_report_losses(struct loss_listener listener, const char *path,
                                        const char *function, uint32_t flags, const char *conflict);

/* Reports and clears the losses that are flagged in a normalized profile. */
MUST_USE pk_error *sample_report_flagged(struct loss_listener listener, const char *path,
                                         pk_sample_profile *profile);

#endif
