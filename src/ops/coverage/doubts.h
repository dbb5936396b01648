/* Warning that programs and a profile do not belong together, or that counts cannot be right. */
#ifndef OPS_COVERAGE_DOUBTS_H
#define OPS_COVERAGE_DOUBTS_H

#include "model/coverage/counts.h"

/* What reading a profile has shown. */
struct cov_evidence {
    const char *path;  /* or NULL */
    uint64_t modified; /* or 0 */
    size_t records, known_records;
};

/* Also sorts the suspects, and drops those that repeat. */
MUST_USE pk_error *cov_raise_doubts(const pk_env *env, pk_coverage *coverage,
                                    const struct cov_evidence *evidence);

#endif
