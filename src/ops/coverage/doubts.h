/* Warning that programs and a profile do not belong together, or that counts cannot be right. */
#ifndef OPS_COVERAGE_DOUBTS_H
#define OPS_COVERAGE_DOUBTS_H

#include "model/coverage/counts.h"

/* A function that seemed mismatched or went negative, with its name from the profile. */
struct cov_suspect {
    uint32_t function;
    struct str name;
};

typedef VEC(struct cov_suspect) cov_suspects;

/* What reading a profile has shown. */
struct cov_evidence {
    const char *path;  /* or NULL */
    uint64_t modified; /* or 0 */
    size_t records, known_records;
    cov_suspects suspects; /* in any order, and some more than once */
};

MUST_USE pk_error *cov_raise_doubts(const pk_env *env, const pk_coverage *coverage,
                                    struct cov_evidence *evidence);

#endif
