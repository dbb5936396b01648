/* Warnings about a share of a binary's samples, in llvm-profgen's form. */
#ifndef OPS_GEN_COUNTS_SHARES_H
#define OPS_GEN_COUNTS_SHARES_H

#include "ops/gen/binary/binary.h"

#include <inttypes.h>

/* Less than one part in so many is within the noise of sampling. */
enum { SAMPLING_NOISE = 10000 };

enum share_fate { SHARE_IS_HARMLESS, SHARE_IS_LOST };

/* For what every real recording has some of, at random places: it is a loss only above `usual`. */
static inline enum share_fate fate_of_noise(uint64_t part, uint64_t usual)
{
    return part > usual ? SHARE_IS_LOST : SHARE_IS_HARMLESS;
}

/* Warns "P%(PART/WHOLE) of WHAT". */
static inline MUST_USE pk_error *warn_of_share(const pk_env *env, const struct binary *binary,
                                               enum share_fate fate, uint64_t part, uint64_t whole,
                                               const char *what)
{
    if (!part || part < whole / SAMPLING_NOISE)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE, "%.2f%%(%" PRIu64 "/%" PRIu64 ") of %s",
                                  100 * (double)part / (double)whole, part, whole, what);
    warning = error_in_file(warning, binary->label);
    return warn(env, fate == SHARE_IS_LOST ? error_as_loss(warning) : warning);
}

#endif
