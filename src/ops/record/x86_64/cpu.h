/* The registers of an emulated thread, and a decoded instruction. */
#ifndef OPS_RECORD_X86_64_CPU_H
#define OPS_RECORD_X86_64_CPU_H

#include "ops/record/pipeline.h"

/* Registers by number, which is also their bit in a mask. The first sixteen are as encoded. */
enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    FIRST_VECTOR = 16,
    FIRST_MASK = 48,
    FLAGS = 56,
    X87 = 57,
};
/* These are further words of struct cpu's `words`, so that every address is a sum of three. */
enum { ZERO = 16, FS_BASE, GS_BASE, WORD_COUNT };
enum { MAX_INSTRUCTION_SIZE = 15, VECTOR_SIZE = 64 };

/* The arithmetic flags, as `lahf` and `seto %al` leave them in %ax. */
enum {
    FLAG_OVERFLOW = 1,
    FLAG_CARRY = 0x100,
    FLAG_PARITY = 0x400,
    FLAG_ZERO = 0x4000,
    FLAG_SIGN = 0x8000,
};
enum { EFLAGS_INTERRUPTS = 0x200, EFLAGS_DIRECTION = 0x400, EFLAGS_OVERFLOW = 0x800 };

/* The x87 and MMX registers and MXCSR are not here: they stay in the processor during a burst. */
struct cpu {
    _Alignas(VECTOR_SIZE) uint8_t vectors[32][VECTOR_SIZE];
    uint8_t operand[VECTOR_SIZE]; /* stands in for an instruction's memory operand */
    uint8_t second_operand[VECTOR_SIZE];
    uint64_t words[WORD_COUNT], masks[8], rip;
    uint64_t host_words[16]; /* the caller's, while a stub runs */
    uint16_t flags;
    bool is_backwards; /* the direction flag */
};

static inline void cpu_set_eflags(struct cpu *cpu, uint64_t eflags)
{
    cpu->flags = (uint16_t)((eflags << 8) | (eflags & EFLAGS_OVERFLOW ? FLAG_OVERFLOW : 0));
    cpu->is_backwards = eflags & EFLAGS_DIRECTION;
}

static inline uint64_t cpu_eflags(const struct cpu *cpu)
{
    return (uint64_t)((cpu->flags >> 8) | (cpu->flags & FLAG_OVERFLOW ? EFLAGS_OVERFLOW : 0) |
                      (cpu->is_backwards ? EFLAGS_DIRECTION : 0) | EFLAGS_INTERRUPTS);
}

enum operation {
    OP_UNSUPPORTED,
    OP_NATIVE, /* the stub does it all */
    OP_NOTHING,
    OP_PREFETCH,
    OP_LOAD_CONSTANT, /* lea from %rip */
    OP_BIT_TEST,      /* in memory, with the bit's number in `reg` */
    OP_JUMP,
    OP_CONDITIONAL,
    OP_LOOP, /* loop, or jrcxz if `immediate` is 0 */
    OP_CALL,
    OP_RETURN,
    OP_PUSH,
    OP_POP,
    OP_PUSH_FLAGS,
    OP_POP_FLAGS,
    OP_LEAVE,
    OP_STRING,
    OP_SET_DIRECTION,
    OP_ZERO_VECTORS, /* from byte `immediate` on */
    OP_GATHER,       /* or scatter, if it stores */
    OP_SYSTEM_CALL,
};

struct decoded {
    uint64_t address;
    uint8_t bytes[MAX_INSTRUCTION_SIZE], length;
    void (*stub)(void);
    struct cost cost;
    uint64_t immediate, target;
    uint8_t operation, condition;
    uint8_t reg; /* the register operand of an operation that has no stub, or ZERO */

    /* The memory operand, if `size` is not 0. */
    uint8_t size, base, index, scale, segment;
    uint64_t displacement;
    bool loads, stores, has_short_address, is_masked;

    /* For a gather, `reg` and `index` are vectors, and so is `mask` unless it is_masked. */
    uint8_t lanes, index_size, mask;
    /* For a string instruction. */
    bool uses_source, uses_destination, repeats, compares, repeats_while_equal;
};

#endif
