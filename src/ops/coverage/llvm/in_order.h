/*
 * Rendering chunks of very different cost on all cores, and writing them in order. Unlike
 * output_render(), a core that is ahead leaves its chunk behind and goes on, up to a few megabytes.
 */
#ifndef OPS_COVERAGE_LLVM_IN_ORDER_H
#define OPS_COVERAGE_LLVM_IN_ORDER_H

#include "base/output.h"

struct turn;

/* Appends one chunk to an empty buffer. */
typedef pk_error *chunk_renderer(void *context, size_t index, unsigned worker, struct buffer *to,
                                 struct turn *turn);

/* For a long chunk: writes and empties the buffer if it is the chunk's turn, or waits if it is
 * full. */
MUST_USE pk_error *offer_text(struct turn *turn, struct buffer *text);

MUST_USE pk_error *write_in_order(const pk_env *env, pk_output *output, size_t count,
                                  chunk_renderer *render, void *context);

#endif
