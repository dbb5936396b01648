/*
 * The statistics of one allocation context. A block holds all fields, packed as in raw profiles
 * and under the full schema.
 */
#ifndef MODEL_MEMPROF_STATS_H
#define MODEL_MEMPROF_STATS_H

#include "base/str.h"
#include "profkit/memprof.h"

/* A field's number in a file's schema is one more. Only those with a use of their own are named. */
enum memprof_field {
    MEMPROF_ALLOC_COUNT = 0,
    MEMPROF_TOTAL_SIZE = 4,
    MEMPROF_ALLOC_TIME = 7,
    MEMPROF_DEALLOC_TIME = 8,
    MEMPROF_TOTAL_LIFETIME = 9,
    MEMPROF_ALLOC_CPU = 12,
    MEMPROF_DEALLOC_CPU = 13,
    MEMPROF_LIFETIME_OVERLAPS = 15,
    MEMPROF_SAME_ALLOC_CPU = 16,
    MEMPROF_SAME_DEALLOC_CPU = 17,
    MEMPROF_LIFETIME_DENSITY = 22,
    MEMPROF_HISTOGRAM_SIZE = 25,
    MEMPROF_HISTOGRAM = 26,
    MEMPROF_FIELD_COUNT = 27,
};

/* Schemas, as sets of fields. The brief one has what compilers use to tell cold from not cold. */
enum {
    MEMPROF_FULL_SCHEMA = (1 << MEMPROF_FIELD_COUNT) - 1,
    MEMPROF_BRIEF_SCHEMA = 1 << MEMPROF_ALLOC_COUNT | 1 << MEMPROF_TOTAL_SIZE |
                           1 << MEMPROF_TOTAL_LIFETIME | 1 << MEMPROF_LIFETIME_DENSITY,
    MEMPROF_FULL_SIZE = 144,
    MEMPROF_BRIEF_SIZE = 28,
};

struct memprof_block {
    char bytes[MEMPROF_FULL_SIZE];
};

struct memprof_field_info {
    struct str name;
    uint8_t offset, size;
    enum { FIELD_SUM, FIELD_MIN, FIELD_MAX, FIELD_LATEST, FIELD_FIRST } combine;
};

extern const struct memprof_field_info memprof_fields[MEMPROF_FIELD_COUNT];

static inline uint64_t memprof_field_max(enum memprof_field field)
{
    return memprof_fields[field].size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
}

static inline uint64_t memprof_get(const struct memprof_block *block, enum memprof_field field)
{
    const char *at = block->bytes + memprof_fields[field].offset;
    return memprof_fields[field].size == sizeof(uint32_t) ? load_u32(at) : load_u64(at);
}

/* Saturates. */
void memprof_set(struct memprof_block *block, enum memprof_field field, uint64_t value);
/* Adds a later dump of the same process. */
void memprof_combine(struct memprof_block *block, const struct memprof_block *later);

enum memprof_heat { MEMPROF_COLD, MEMPROF_WARM, MEMPROF_HOT };

enum memprof_heat memprof_heat(const struct memprof_block *block,
                               const pk_heap_thresholds *thresholds);

/* To and from the packed fields of the brief schema. Unpacking leaves the other fields alone. */
void memprof_pack_brief(const struct memprof_block *block, char *to);
void memprof_unpack_brief(const char *from, struct memprof_block *block);

#endif
