/*
 * Lets the processor itself carry out an instruction on a struct cpu. A stub loads the registers
 * that the instruction names, runs a copy of it whose memory operand is cpu->operand, and stores
 * them back. So the emulator need not know what any arithmetic or vector instruction means.
 */
#ifndef OPS_RECORD_X86_64_STUBS_H
#define OPS_RECORD_X86_64_STUBS_H

#include "ops/record/x86_64/cpu.h"

struct stubs {
    struct cpu *cpu; /* lies just before the code, which addresses it from %rip */
    uint8_t *start, *next, *end;
};

struct stub_request {
    uint8_t bytes[MAX_INSTRUCTION_SIZE + 4], length;
    uint8_t displacement_at; /* where four bytes are to lead to cpu->operand, or 0 */
    uint64_t used, written;  /* registers */
    uint8_t vector_size;     /* how much of a vector register the instruction can reach */
};

/* False, with errno set, if the system gives no executable memory. */
bool stubs_open(struct stubs *stubs);
/* Whether to set `next` back to `start`, and forget all stubs, before another is added. */
bool stubs_are_full(const struct stubs *stubs);
void (*stubs_add(struct stubs *stubs, const struct stub_request *request))(void);

#endif
