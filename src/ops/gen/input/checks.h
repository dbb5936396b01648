/* Finding samples that do not fit the binary, or that would be lost. */
#ifndef OPS_GEN_INPUT_CHECKS_H
#define OPS_GEN_INPUT_CHECKS_H

#include "ops/gen/input/counting.h"

/*
 * Of the addresses of an input that lie in the code, how many cannot be what they are said to be.
 */
struct fit {
    uint64_t tested, misfits;
};

void fit_test_instruction(struct fit *fit, const struct code *code, uint64_t address);
void fit_test_branch(struct fit *fit, const struct code *code, uint64_t from, uint64_t to);
/* Refuses an input of another build, for which no build id has vouched. */
MUST_USE pk_error *check_fit(const struct counting *counting, struct fit fit, const char *path);

/* Warns of ranges in by_stack that are at odds with the code, and of so many impossible ones. */
MUST_USE pk_error *check_ranges(const struct counting *counting, uint64_t impossible);
/* Warns of sampled instructions, sorted and scaled for an estimate, that have no lines. */
MUST_USE pk_error *check_addresses(const struct counting *counting, const count_list *samples);

#endif
