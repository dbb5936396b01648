/* How much of a profile a compiler would still apply to a program, and to the right code. */
#ifndef OPS_CHECK_STALENESS_H
#define OPS_CHECK_STALENESS_H

#include "ops/check/program.h"

struct stale_function {
    struct str symbol; /* borrowed from the profile */
    uint64_t lost;
    bool is_gone; /* or else changed */
};

/* {0} is empty. The numbers are weights. */
struct staleness {
    bool used[MATCH_METHODS];
    uint32_t clang; /* the newest release that compiled a part of the program, or 0 */

    uint64_t lost;
    uint64_t gone, moved; /* of `lost`; and of `gone`, static functions now in another file */
    uint64_t mislabeled;  /* of `lost`: its hashes are newer than the file's version says */
    uint64_t by_name;     /* is not lost, but only its function's name could be compared */
    uint64_t
        unchecked[2]; /* IR records, by context bit, for whose pass no binary is instrumented */
    VEC(struct stale_function) functions; /* the largest loss first */
};

static inline uint64_t staleness_unchecked(const struct staleness *staleness)
{
    return saturating_add(staleness->unchecked[false], staleness->unchecked[true]);
}

MUST_USE pk_error *staleness_measure(const pk_env *env, struct weights *profile,
                                     const char *const *binaries, size_t binary_count,
                                     struct staleness *staleness);

#endif
