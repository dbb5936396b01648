/* Warnings about a share of a binary's samples, in llvm-profgen's form. */
#ifndef OPS_GEN_COUNTS_SHARES_H
#define OPS_GEN_COUNTS_SHARES_H

#include "ops/gen/binary/binary.h"

#include <inttypes.h>

enum share_fate { SHARE_IS_COUNTED, SHARE_IS_LOST };

/* Warns "P%(PART/WHOLE) of WHAT". Less than 0.01% is within the noise of sampling. */
static inline MUST_USE pk_error *warn_of_share(const pk_env *env, const struct binary *binary,
                                               enum share_fate fate, uint64_t part, uint64_t whole,
                                               const char *what)
{
    if (!part || part < whole / 10000)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE, "%.2f%%(%" PRIu64 "/%" PRIu64 ") of %s",
                                  100 * (double)part / (double)whole, part, whole, what);
    warning = error_in_file(warning, binary->label);
    return warn(env, fate == SHARE_IS_LOST ? error_as_loss(warning) : warning);
}

#endif
