/* Which inputs a sum came from: the earliest wins a conflict, and warnings name them. */
#ifndef OPS_INSTR_ORIGIN_H
#define OPS_INSTR_ORIGIN_H

#include "base/common.h"

struct origin {
    uint64_t first; /* the first input's number, then the record's position in it */
    uint32_t last_input;
    uint32_t records; /* saturating */
};

#define NO_ORIGIN ((struct origin){.first = UINT64_MAX})

static inline struct origin origin_of(uint32_t input, uint32_t position)
{
    return (struct origin){(uint64_t)input << 32 | position, input, 1};
}

static inline uint32_t origin_first_input(struct origin origin)
{
    return (uint32_t)(origin.first >> 32);
}

static inline void origin_combine(struct origin *origin, struct origin other)
{
    origin->first = MIN(origin->first, other.first);
    origin->last_input = MAX(origin->last_input, other.last_input);
    origin->records = (uint32_t)MIN((uint64_t)origin->records + other.records, UINT32_MAX);
}

#endif
