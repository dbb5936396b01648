/*
 * Most functions of a large instrumentation profile never ran. Operations that weigh counts need
 * only know that those exist, so an indexed file is read without their names and records.
 */
#ifndef OPS_WEIGHTS_UNEXECUTED_H
#define OPS_WEIGHTS_UNEXECUTED_H

#include "formats/instr/indexed.h"

struct unexecuted_function {
    uint64_t key;
    uint32_t record_counts[2]; /* by their context bit */
};

/* {0} is empty. */
struct unexecuted_functions {
    VEC(struct unexecuted_function) all;
    _Atomic uint32_t *slots; /* 1 + an index into `all`, or 0 */
    size_t slot_count;
};

/* Like instr_read(). A function whose name the dictionary has already is never unexecuted. */
MUST_USE pk_error *indexed_read_executed(const pk_env *env, const struct input_file *infile,
                                         const struct indexed_header *header,
                                         pk_instr_profile *profile,
                                         struct unexecuted_functions *unexecuted);

MUST_USE pk_error *unexecuted_index(const pk_env *env, struct unexecuted_functions *unexecuted);
/* After indexing. */
bool unexecuted_have(const struct unexecuted_functions *unexecuted, uint64_t key);
void unexecuted_free(struct unexecuted_functions *unexecuted);

#endif
