#ifndef OPS_RECORD_X86_64_DECODE_H
#define OPS_RECORD_X86_64_DECODE_H

#include "ops/record/x86_64/stubs.h"

/*
 * Decodes the instruction at the start of MAX_INSTRUCTION_SIZE bytes, and adds its stub if it needs
 * one. `vector_size` is that of this processor's widest registers.
 */
void decode(struct stubs *stubs, uint8_t vector_size, uint64_t address, const uint8_t *bytes,
            struct decoded *decoded);

#endif
