/* What a profile needs to know of a machine instruction: its size and where it may lead. */
#ifndef OBJECT_INSTRUCTION_H
#define OBJECT_INSTRUCTION_H

#include "base/str.h"
#include "object/architecture.h"

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
};

struct instruction {
    enum instruction_kind kind;
    uint8_t size; /* 1 to 15; if it is not valid, the bytes to skip */
    bool is_valid, has_target;
    bool is_padding; /* a no-op or trap of the kind that fills the room before aligned code */
    /* It takes an address, or indexes one, as code that uses a jump table does. Only on x86-64. */
    enum { NO_ADDRESS, RELATIVE_ADDRESS, ABSOLUTE_ADDRESS } address_kind;
    int64_t target, address; /* but for an absolute one, from the instruction's own address */
};

/* Decodes the start of `code`, which is not empty. */
typedef struct instruction instruction_decoder(struct str code);

/* The decoder for an architecture, or NULL. */
instruction_decoder *instruction_decoder_for(enum architecture architecture);

#endif
