/* A binary's machine code, decoded one symbol at a time, on first use, by whichever thread asks. */
#ifndef OPS_GEN_BINARY_CODE_H
#define OPS_GEN_BINARY_CODE_H

#include "object/instruction.h"
#include "object/object.h"

/* A byte of code, counted through all code sections in order of address. */
typedef uint32_t code_pos;
enum { NOT_CODE = 0 };

struct code_section {
    uint64_t address;
    code_pos start;
    uint32_t size, index;
    const char *bytes;
};

/* Decoding starts afresh at each of these. */
struct code_label {
    code_pos start;
    bool is_code; /* the bytes before a section's first symbol are not */
};

/* {0} is empty. */
struct code {
    VEC(struct code_section) sections;
    struct code_section largest;
    VEC(struct code_label) labels;
    code_pos end;
    instruction_decoder *decode;
    /*
     * For each byte: 0 until it is decoded, then size | kind << 4, or FACT_INSIDE. Threads that
     * race store equal values.
     */
    _Atomic uint8_t *facts;
    struct arena arena;
};

enum { FACT_SIZE_MASK = 0x0f, FACT_KIND_SHIFT = 4, FACT_INSIDE = 0x80 };

MUST_USE pk_error *code_load(struct code *code, const struct object *object);
/* Once, before anything is decoded. */
MUST_USE pk_error *code_add_labels(struct code *code, const object_symbols *symbols);
void code_free(struct code *code);

/* The byte at an address, or NOT_CODE. */
code_pos code_byte(const struct code *code, uint64_t address);
/* The first byte of code at or after an address, or code->end. */
code_pos code_from(const struct code *code, uint64_t address);
uint64_t code_address(const struct code *code, code_pos pos);

uint8_t code_decode_around(const struct code *code, code_pos pos);

static inline uint8_t code_fact(const struct code *code, code_pos pos)
{
    uint8_t fact = atomic_load_explicit(&code->facts[pos], memory_order_relaxed);
    return LIKELY(fact) ? fact : code_decode_around(code, pos);
}

/* 0 unless an instruction starts there. */
static inline uint32_t code_size(const struct code *code, code_pos pos)
{
    return code_fact(code, pos) & FACT_SIZE_MASK;
}

static inline enum instruction_kind code_kind(const struct code *code, code_pos pos)
{
    return (code_fact(code, pos) & ~FACT_INSIDE) >> FACT_KIND_SHIFT;
}

code_pos code_instruction_elsewhere(const struct code *code, uint64_t address);

/* The instruction that starts at an address, or NOT_CODE. */
static inline code_pos code_instruction(const struct code *code, uint64_t address)
{
    uint64_t offset = address - code->largest.address;
    if (offset >= code->largest.size)
        return address ? code_instruction_elsewhere(code, address) : NOT_CODE;
    code_pos pos = code->largest.start + (uint32_t)offset;
    return code_size(code, pos) ? pos : NOT_CODE;
}

/* The first instruction at or after `pos`, or `end` if there is none before that. */
static inline code_pos code_align(const struct code *code, code_pos pos, code_pos end)
{
    while (pos < end && !code_size(code, pos))
        pos++;
    return MIN(pos, end);
}

/* The instruction after the one at `pos`, or `end`. */
static inline code_pos code_next(const struct code *code, code_pos pos, code_pos end)
{
    return code_align(code, pos + code_size(code, pos), end);
}

/* The call that returns to an instruction, or NOT_CODE. */
code_pos code_call_before(const struct code *code, code_pos pos);
/* Whether execution can get from one instruction to another without taking a branch. */
bool code_falls_through(const struct code *code, code_pos first, code_pos last);
/* Decodes the instruction anew, for more than its size and kind. */
struct instruction code_decode(const struct code *code, code_pos pos);
/* Where a direct jump or call leads, or NOT_CODE. */
code_pos code_target(const struct code *code, code_pos pos);

#endif
