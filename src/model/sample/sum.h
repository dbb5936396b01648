/* The running sum of a merge, whose size follows the result and not the number of inputs. */
#ifndef MODEL_SAMPLE_SUM_H
#define MODEL_SAMPLE_SUM_H

#include "model/sample/profile.h"

/* A function of an input on its way into the sum. */
struct sample_addend {
    struct sample_function *function; /* its flags receive its overflows and conflicts */
    uint64_t weight;
    uint32_t input;
    uint32_t place; /* set by sample_sum_add(): its function in the sum */
    uint32_t next;  /* the next addend for that place */
    uint32_t hash;  /* of its name or context */
};

/* Start as {.profile = an empty profile}. All trees are tidy under one numbering of names. */
struct sample_sum {
    pk_sample_profile *profile;
    VEC(uint32_t) first_inputs;  /* by function: the input that it came from first */
    VEC(uint32_t) first_addends; /* by function: NO_INDEX, but while a batch is added */
    struct hash_index index;     /* of the first functions; adding brings it up to date */
    size_t compact_at;           /* bytes of arenas */
};

/* Starts an empty sum with normalized functions, which it takes over together with their arenas. */
MUST_USE pk_error *sample_sum_adopt(struct sample_sum *sum, sample_functions *functions,
                                    struct sample_work *work, uint32_t input);
/* Adds copies on all cores; those for one function in the order given. */
MUST_USE pk_error *sample_sum_add(const pk_env *env, struct sample_sum *sum,
                                  struct sample_addend *addends, size_t count);
/* Leaves the profile to its owner. */
void sample_sum_free(struct sample_sum *sum);

#endif
