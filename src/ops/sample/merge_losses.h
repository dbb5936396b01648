/*
 * The losses of a batch of inputs, told with their files and in an order that no schedule changes.
 */
#ifndef OPS_SAMPLE_MERGE_LOSSES_H
#define OPS_SAMPLE_MERGE_LOSSES_H

#include "base/name_pool.h"
#include "model/sample/sum.h"
#include "ops/sample/losses.h"

/* A merge whose names are not normalized yet. */
struct merge_state {
    const pk_input *inputs;
    const struct sample_sum *sum;
    const struct name_pool *pool;
};

static inline const char *sample_input_path(const pk_input *input)
{
    return input->path ? input->path : "<memory>";
}

/* Reports and clears the losses that are flagged in the addends' functions. */
MUST_USE pk_error *sample_report_addends(struct loss_listener listener, struct merge_state state,
                                         const struct sample_addend *addends, size_t count);

#endif
