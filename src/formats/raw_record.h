/*
 * A function's record, as a program holds it in a section and copies it into its raw profile. This
 * is compiler-rt's __llvm_profile_data; "ptr" is as wide as the program's pointers.
 *
 *     u64 name key           the first eight bytes of the name's MD5
 *     u64 hash
 *     ptr counters           from raw version 8 on, relative to the record
 *     ptr GPU counters       from 11
 *     ptr bitmap             from 9
 *     ptr function           0 unless the function may be called through a pointer
 *     ptr values             of use only to the running program
 *     u32 number of counters
 *     u16 number of sites    for two kinds of value; from 10, three; then padding to 4
 *     u32 bitmap size        from 9; then padding to 8
 */
#ifndef FORMATS_RAW_RECORD_H
#define FORMATS_RAW_RECORD_H

#include "base/common.h"

enum { OLDEST_RAW_VERSION = 4, NEWEST_RAW_VERSION = 11, MAX_RAW_RECORD_SIZE = 72 };

/* Byte offsets within a record; 0 for a field that the version lacks. */
struct raw_record_fields {
    uint8_t counters, bitmap, function, values, counter_count, site_counts, bitmap_size;
    uint8_t size, value_kinds;
};

static inline struct raw_record_fields raw_record_fields(uint32_t version, unsigned pointer_size)
{
    const unsigned counters = 2 * sizeof(uint64_t);
    bool has_bitmap = version >= 9;
    unsigned value_kinds = version >= 10 ? 3 : 2;
    unsigned function = counters + ((1U + has_bitmap + (version >= 11)) * pointer_size);
    unsigned counter_count = function + (2 * pointer_size);
    unsigned end = (unsigned)align_up(counter_count + 4 + (2 * value_kinds), 4);
    return (struct raw_record_fields){
        .counters = (uint8_t)counters,
        .bitmap = (uint8_t)(has_bitmap ? function - pointer_size : 0),
        .function = (uint8_t)function,
        .values = (uint8_t)(function + pointer_size),
        .counter_count = (uint8_t)counter_count,
        .site_counts = (uint8_t)(counter_count + 4),
        .bitmap_size = (uint8_t)(has_bitmap ? end : 0),
        .size = (uint8_t)align_up(has_bitmap ? end + 4 : end, 8),
        .value_kinds = (uint8_t)value_kinds,
    };
}

#endif
