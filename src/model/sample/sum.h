/*
 * The running sum of a merge, whose time follows the inputs and whose size follows the result.
 *
 * Adding a function zips two sorted trees, which is fastest while both are of similar size. A
 * function that many small inputs keep widening would make that quadratic. So after a few lopsided
 * zips the function moves into hash tables, where an addend costs only its own size, and it becomes
 * a tree again in sample_sum_flush(). Either way addends are applied in input order, so the first
 * checksum wins and each loss is laid to the input that caused it.
 */
#ifndef MODEL_SAMPLE_SUM_H
#define MODEL_SAMPLE_SUM_H

#include "model/sample/builder.h"

/* A function of an input on its way into the sum. */
struct sample_addend {
    struct sample_function *function; /* its flags receive its overflows and conflicts */
    uint64_t weight;
    uint32_t input;
    uint32_t place; /* set by sample_sum_add(): its function in the sum */
    uint32_t next;  /* the next addend for that place */
    uint32_t hash;  /* of its name or context */
};

struct sum_entry {
    uint32_t first_input;
    uint32_t first_addend; /* NO_INDEX, except while a batch is added */
    uint32_t lopsided_zips;
    struct sample_builder *hashed; /* if set, only the function's name and checksum are current */
};

/* Start as {.profile = an empty profile}. All trees are tidy under one numbering of names. */
struct sample_sum {
    pk_sample_profile *profile;
    VEC(struct sum_entry) entries; /* by function */
    struct hash_index index;       /* of the first functions; adding brings it up to date */
};

/* Starts an empty sum with sorted functions, which it takes over together with their arenas. */
MUST_USE pk_error *sample_sum_adopt(struct sample_sum *sum, sample_functions *functions,
                                    const sample_workers *workers, uint32_t input);
/* Adds copies on all cores; the addends of one function in the order given. */
MUST_USE pk_error *sample_sum_add(const pk_env *env, struct sample_sum *sum,
                                  struct sample_addend *addends, size_t count);
/* Brings the profile's trees up to date. */
MUST_USE pk_error *sample_sum_flush(const pk_env *env, struct sample_sum *sum);
/* Leaves the profile to its owner. */
void sample_sum_free(struct sample_sum *sum);

#endif
