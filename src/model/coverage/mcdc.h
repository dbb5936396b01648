/* MC/DC: from a decision's bits in the profile to the test vectors that ran and what they show. */
#ifndef MODEL_COVERAGE_MCDC_H
#define MODEL_COVERAGE_MCDC_H

#include "model/coverage/counts.h"

enum { MAX_CONDITIONS = 32767 };

/* Sets the conditions' `bits`, and gives the size of the bitmap: 0 for an impossible diagram. */
MUST_USE pk_error *cov_number_vectors(struct cov_condition *conditions, uint32_t count,
                                      bool is_llvm_18, uint32_t *vector_count);

/* The test vectors that ran, one bit each. {0} has none. */
struct vector_set {
    uint8_t *bits;
    uint32_t size;
};

/* Adds those of one instance. All instances of one set must have the same `bit_count`. */
MUST_USE pk_error *cov_add_vectors(struct vector_set *set, const struct cov_decision *decision,
                                   const struct cov_counts *counts, struct arena *arena);
MUST_USE pk_error *cov_judge_vectors(const struct cov_body *body,
                                     const struct cov_decision *decision, struct vector_set set,
                                     struct arena *arena, pk_decision *result);
/* Both, for a single instance. */
MUST_USE pk_error *cov_decide(const struct cov_body *body, const struct cov_decision *decision,
                              const struct cov_counts *counts, struct arena *arena,
                              pk_decision *result);

pk_tally cov_decision_tally(const pk_decision *decision);

#endif
