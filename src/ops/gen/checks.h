/* Finding samples that do not fit the binary, or that would be lost. */
#ifndef OPS_GEN_CHECKS_H
#define OPS_GEN_CHECKS_H

#include "ops/gen/gen.h"

/* Warns "P%(PART/WHOLE) of WHAT", unless the part is 0. */
MUST_USE pk_error *warn_of_share(const struct gen *gen, uint64_t part, uint64_t whole,
                                 const char *what);

/*
 * Of the addresses of an input that lie in the code, how many cannot be what they are said to be.
 */
struct fit {
    uint64_t tested, misfits;
};

void fit_test_instruction(struct fit *fit, const struct code *code, uint64_t address);
void fit_test_branch(struct fit *fit, const struct code *code, uint64_t from, uint64_t to);
/* Refuses an input of another build, for which no build id has vouched. */
MUST_USE pk_error *check_fit(const struct gen *gen, struct fit fit, const char *path);

/*
 * Refuses counts that start in the code of a missing .dwo file. They are settled, with one owner.
 */
MUST_USE pk_error *check_no_unit_is_missed(const struct gen *gen, struct count_slice unplaced);

/* Does that for gen->by_stack, and warns of ranges that are at odds with the code. */
MUST_USE pk_error *check_ranges(const struct gen *gen);

#endif
