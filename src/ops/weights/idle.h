/*
 * Most functions of a large instrumentation profile never ran. Operations that weigh counts need
 * only know that those exist, so an indexed file is read without their names and records.
 */
#ifndef OPS_WEIGHTS_IDLE_H
#define OPS_WEIGHTS_IDLE_H

#include "formats/instr/indexed.h"

struct idle_function {
    uint64_t key;
    uint32_t record_counts[2]; /* by their context bit */
};

/* {0} is empty. */
struct idle_functions {
    VEC(struct idle_function) all;
    _Atomic uint32_t *slots; /* 1 + an index into `all`, or 0 */
    size_t slot_count;
};

/* Like instr_read(). A function whose name the dictionary has already is never idle. */
MUST_USE pk_error *indexed_read_active(const pk_env *env, const struct input_file *infile,
                                       const struct indexed_header *header,
                                       pk_instr_profile *profile, struct idle_functions *idle);

MUST_USE pk_error *idle_functions_index(const pk_env *env, struct idle_functions *idle);
/* After indexing. */
bool idle_functions_have(const struct idle_functions *idle, uint64_t key);
void idle_functions_free(struct idle_functions *idle);

#endif
