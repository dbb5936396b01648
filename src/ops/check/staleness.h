/* How much of a profile a compiler would still apply to a program. */
#ifndef OPS_CHECK_STALENESS_H
#define OPS_CHECK_STALENESS_H

#include "ops/check/program.h"

struct stale_function {
    struct str symbol; /* borrowed from the profile */
    uint64_t lost;
    bool is_gone; /* or else changed */
};

/* {0} is empty. */
struct staleness {
    enum match_method method;
    uint64_t lost;
    VEC(struct stale_function) functions; /* the largest loss first */
};

MUST_USE pk_error *staleness_measure(const pk_env *env, const struct weights *profile,
                                     const char *binary, struct staleness *staleness);

#endif
