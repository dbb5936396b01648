/*
 * The header of a raw profile, versions 4 to 11: where its sections are and what its records look
 * like.
 */
#ifndef FORMATS_INSTR_RAW_HEADER_H
#define FORMATS_INSTR_RAW_HEADER_H

#include "base/cursor.h"
#include "base/input_file.h"
#include "formats/raw_record.h"
#include "model/instr/profile.h"

/* The names and records are in the program's debug info instead. */
#define RAW_FLAG_DEBUG_INFO (UINT64_C(1) << 59)

/* What is the same in the headers of all runs of one binary. It has no padding, for memcmp. */
struct raw_shape {
    uint64_t magic, version_word;
    uint64_t record_count, counter_count, bitmap_size, names_size, vtable_count, vtable_names_size;
    uint64_t counters_delta, bitmap_delta; /* 0 where they would be run-time addresses */
};

struct raw_header {
    struct raw_shape shape;
    struct raw_record_fields fields;
    uint32_t version;
    uint64_t flags;
    bool big_endian;
    bool relative_pointers; /* a record points from itself, and the deltas from the first record */
    uint8_t pointer_size, counter_size, vtable_record_size;
    uint64_t counters_address; /* otherwise, what records' counter pointers are measured against */
    size_t first_binary_id;    /* its ids are the profile's from here on */
    /* File offsets. All but the value data is known to lie inside the file. */
    uint64_t start, records, counters, bitmap, names, vtables, vtable_names, values;
};

bool is_raw_profile(struct str head);
/* Reads the header at `start`, and appends its binary ids to the profile's. */
MUST_USE pk_error *raw_read_header(const struct input_file *infile, uint64_t start,
                                   struct raw_header *header, pk_instr_profile *profile);

static inline uint64_t raw_number(const struct raw_header *header, const uint8_t *at, size_t size)
{
    struct cursor cursor = {.data = at, .size = size, .big_endian = header->big_endian};
    if (size == sizeof(uint64_t))
        return cursor_u64(&cursor);
    return size == sizeof(uint32_t) ? cursor_u32(&cursor) : cursor_u16(&cursor);
}

#endif
