#include "model/memprof/stats.h"

#define NAME(literal) {literal, sizeof(literal) - 1}

const struct memprof_field_info memprof_fields[MEMPROF_FIELD_COUNT] = {
    {NAME("AllocCount"), 0, 4, FIELD_SUM},
    {NAME("TotalAccessCount"), 4, 8, FIELD_SUM},
    {NAME("MinAccessCount"), 12, 8, FIELD_MIN},
    {NAME("MaxAccessCount"), 20, 8, FIELD_MAX},
    {NAME("TotalSize"), 28, 8, FIELD_SUM},
    {NAME("MinSize"), 36, 4, FIELD_MIN},
    {NAME("MaxSize"), 40, 4, FIELD_MAX},
    {NAME("AllocTimestamp"), 44, 4, FIELD_LATEST},
    {NAME("DeallocTimestamp"), 48, 4, FIELD_LATEST},
    {NAME("TotalLifetime"), 52, 8, FIELD_SUM},
    {NAME("MinLifetime"), 60, 4, FIELD_MIN},
    {NAME("MaxLifetime"), 64, 4, FIELD_MAX},
    {NAME("AllocCpuId"), 68, 4, FIELD_LATEST},
    {NAME("DeallocCpuId"), 72, 4, FIELD_LATEST},
    {NAME("NumMigratedCpu"), 76, 4, FIELD_FIRST},
    {NAME("NumLifetimeOverlaps"), 80, 4, FIELD_FIRST},
    {NAME("NumSameAllocCpu"), 84, 4, FIELD_FIRST},
    {NAME("NumSameDeallocCpu"), 88, 4, FIELD_FIRST},
    {NAME("DataTypeId"), 92, 8, FIELD_FIRST},
    {NAME("TotalAccessDensity"), 100, 8, FIELD_SUM},
    {NAME("MinAccessDensity"), 108, 4, FIELD_MIN},
    {NAME("MaxAccessDensity"), 112, 4, FIELD_MAX},
    {NAME("TotalLifetimeAccessDensity"), 116, 8, FIELD_SUM},
    {NAME("MinLifetimeAccessDensity"), 124, 4, FIELD_MIN},
    {NAME("MaxLifetimeAccessDensity"), 128, 4, FIELD_MAX},
    {NAME("AccessHistogramSize"), 132, 4, FIELD_MAX},
    {NAME("AccessHistogram"), 136, 8, FIELD_FIRST},
};

void memprof_set(struct memprof_block *block, enum memprof_field field, uint64_t value)
{
    char *at = block->bytes + memprof_fields[field].offset;
    if (memprof_fields[field].size == sizeof(uint32_t))
        store_u32(at, (uint32_t)MIN(value, UINT32_MAX));
    else
        store_u64(at, value);
}

static uint64_t combined(enum memprof_field field, uint64_t first, uint64_t later)
{
    switch (memprof_fields[field].combine) {
    case FIELD_SUM:
        return saturating_add(first, later);
    case FIELD_MIN:
        return MIN(first, later);
    case FIELD_MAX:
        return MAX(first, later);
    case FIELD_LATEST:
        return later;
    default:
        return first;
    }
}

static void count_if(struct memprof_block *block, enum memprof_field field, bool condition)
{
    memprof_set(block, field, memprof_get(block, field) + condition);
}

void memprof_combine(struct memprof_block *block, const struct memprof_block *later)
{
    count_if(block, MEMPROF_LIFETIME_OVERLAPS,
             memprof_get(later, MEMPROF_ALLOC_TIME) < memprof_get(block, MEMPROF_DEALLOC_TIME));
    count_if(block, MEMPROF_SAME_ALLOC_CPU,
             memprof_get(later, MEMPROF_ALLOC_CPU) == memprof_get(block, MEMPROF_ALLOC_CPU));
    count_if(block, MEMPROF_SAME_DEALLOC_CPU,
             memprof_get(later, MEMPROF_DEALLOC_CPU) == memprof_get(block, MEMPROF_DEALLOC_CPU));
    for (enum memprof_field field = 0; field < MEMPROF_FIELD_COUNT; field++)
        memprof_set(block, field,
                    combined(field, memprof_get(block, field), memprof_get(later, field)));
}

/* The compiler's rule, in its precision. */
enum memprof_heat memprof_heat(const struct memprof_block *block,
                               const pk_heap_thresholds *thresholds)
{
    float count = (float)memprof_get(block, MEMPROF_ALLOC_COUNT);
    float density = (float)memprof_get(block, MEMPROF_LIFETIME_DENSITY) / count / 100;
    float milliseconds = (float)memprof_get(block, MEMPROF_TOTAL_LIFETIME) / count;
    if (density < (float)thresholds->cold_density &&
        milliseconds >= (float)thresholds->cold_lifetime * 1000)
        return MEMPROF_COLD;
    return thresholds->has_hot && density > (float)thresholds->hot_density ? MEMPROF_HOT
                                                                           : MEMPROF_WARM;
}

void memprof_pack_brief(const struct memprof_block *block, char *to)
{
    store_u32(to, (uint32_t)memprof_get(block, MEMPROF_ALLOC_COUNT));
    store_u64(to + 4, memprof_get(block, MEMPROF_TOTAL_SIZE));
    store_u64(to + 12, memprof_get(block, MEMPROF_TOTAL_LIFETIME));
    store_u64(to + 20, memprof_get(block, MEMPROF_LIFETIME_DENSITY));
}

void memprof_unpack_brief(const char *from, struct memprof_block *block)
{
    memprof_set(block, MEMPROF_ALLOC_COUNT, load_u32(from));
    memprof_set(block, MEMPROF_TOTAL_SIZE, load_u64(from + 4));
    memprof_set(block, MEMPROF_TOTAL_LIFETIME, load_u64(from + 12));
    memprof_set(block, MEMPROF_LIFETIME_DENSITY, load_u64(from + 20));
}
