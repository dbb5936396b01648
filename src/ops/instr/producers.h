/* Which compilers built a program, and how they instrumented it. */
#ifndef OPS_INSTR_PRODUCERS_H
#define OPS_INSTR_PRODUCERS_H

#include "object/object.h"

struct producers {
    uint32_t clang; /* the newest release, or 0 if there is none or the program has Rust in it */
    bool is_all_gcc;
};

/* Only ELF files tell. */
MUST_USE pk_error *read_producers(const struct object *object, struct producers *producers);
/* The version and the PK_INSTR_ flags of its raw profiles, or 0 if no symbol leads to them. */
MUST_USE pk_error *read_version_word(const struct object *object, const object_symbols *symbols,
                                     uint64_t *word);

#endif
