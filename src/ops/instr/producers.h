/* Which compilers built a program. */
#ifndef OPS_INSTR_PRODUCERS_H
#define OPS_INSTR_PRODUCERS_H

#include "object/object.h"

struct producers {
    uint32_t clang; /* the newest release, or 0 if there is none or the program has Rust in it */
    bool is_all_gcc;
};

/* Only ELF files tell. */
MUST_USE pk_error *read_producers(const struct object *object, struct producers *producers);

#endif
