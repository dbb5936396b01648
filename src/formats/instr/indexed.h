/*
 * The indexed format, versions 1 to 14, as LLVM's InstrProfWriter.cpp writes it. All numbers are
 * little-endian u64s unless marked. These parts serve whole reads and single look-ups alike.
 *
 *     header          magic, version and flags, 0, hash type (0 for MD5), then the offsets of
 *                     the buckets, MemProf (8+), binary ids (9+), traces (10+), vtable names (12+)
 *     summary (4+)    numbers of fields and cutoffs, the fields, then (cutoff, min count, counts)s;
 *                     a second one if the profile is context-sensitive
 *     chains          for each bucket that is not empty, a u16 count and that many items:
 *         item        name key, size of the name, size of the records, the name, then records:
 *             record  hash, number of counters (2+), counters,
 *                     bitmap size (11+), bitmap (a u64 for each byte; from 14, bytes and a 0),
 *                     value data (3+; value_data.h)
 *     buckets         aligned to 8: numbers of buckets and names, then each chain's offset or 0
 *     MemProf         formats/memprof/section.h
 *     binary ids      size, then binary_ids.h
 *     vtable names    size, then formats/name_blob.h, padded to 8
 *     traces          numbers kept and seen, then each trace's weight, length and name keys
 *
 * Nothing in a chain is aligned. A name's bucket is its key modulo the number of buckets.
 */
#ifndef FORMATS_INSTR_INDEXED_H
#define FORMATS_INSTR_INDEXED_H

#include "base/input_file.h"
#include "formats/instr/scan.h"
#include "formats/instr/value_data.h"

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* The version that first has each thing. */
enum {
    INDEXED_RECORD_LISTS = 2,
    INDEXED_VALUES = 3,
    INDEXED_SUMMARY = 4,
    INDEXED_MEMPROF = 8,
    INDEXED_BINARY_IDS = 9,
    INDEXED_TRACES = 10,
    INDEXED_BITMAPS = 11,
    INDEXED_VTABLE_NAMES = 12,
    INDEXED_BYTE_BITMAPS = 14,
};

/* In the order of their offsets in the header. */
enum indexed_section {
    SECTION_TABLE,
    SECTION_MEMPROF,
    SECTION_BINARY_IDS,
    SECTION_TRACES,
    SECTION_VTABLE_NAMES,
    INDEXED_SECTIONS
};

/* How many of those offsets a version's header has. */
size_t indexed_section_count(uint32_t version);

struct indexed_header {
    uint32_t version;
    uint64_t flags;
    uint64_t offsets[INDEXED_SECTIONS];  /* inside the file; 0 for a section that it lacks */
    uint64_t items_offset;               /* the chains lie from here to offsets[SECTION_TABLE] */
    uint64_t buckets_offset;             /* of bucket_count u64 offsets, inside the file */
    uint64_t bucket_count, name_count;   /* bucket_count is a power of two */
    pk_summary summary, context_summary; /* zero if the file stores none */
};

static inline bool is_indexed_profile(struct str head)
{
    return head.size >= sizeof(uint64_t) && load_u64(head.data) == INDEXED_MAGIC;
}

MUST_USE pk_error *indexed_read_header(const struct input_file *infile,
                                       struct indexed_header *header);

/* A name and its records. A bucket is a u16 count and that many of these. */
struct indexed_item {
    uint64_t key;
    struct str name;
    struct cursor records;
};

enum { INDEXED_ITEM_HEADER_SIZE = 24 };

/* False if it runs past the cursor's end. */
static ALWAYS_INLINE bool indexed_next_item(struct cursor *cursor, struct indexed_item *item)
{
    item->key = cursor_u64(cursor);
    uint64_t name_size = cursor_u64(cursor);
    uint64_t records_size = cursor_u64(cursor);
    item->name = cursor_str(cursor, name_size);
    /* Field by field: a copy of the whole struct would wait for its parts to reach the cache. */
    item->records.data = cursor_take(cursor, records_size, 1);
    item->records.size = records_size;
    item->records.pos = 0;
    item->records.big_endian = item->records.failed = false;
    return !cursor->failed;
}

/* A checked view of one stored record. */
struct indexed_record {
    uint64_t hash;
    const uint8_t *counters; /* unaligned u64s */
    const uint8_t *bitmap;   /* byte i is at bitmap[i * bitmap_stride] */
    uint32_t counter_count, bitmap_stride, bitmap_size;
    struct value_data values;
};

/* Call while cursor_left(&item.records). Allocates nothing. Returns NULL, or what is wrong. */
static ALWAYS_INLINE const char *indexed_next_record(struct cursor *records, uint32_t version,
                                                     struct indexed_record *record)
{
    record->hash = cursor_u64(records);
    uint64_t counter_count =
        version >= INDEXED_RECORD_LISTS ? cursor_u64(records) : cursor_left(records) / 8;
    record->counters = cursor_take(records, counter_count, sizeof(uint64_t));
    uint64_t bitmap_size = version >= INDEXED_BITMAPS ? cursor_u64(records) : 0;
    record->bitmap_stride = version >= INDEXED_BYTE_BITMAPS ? 1 : sizeof(uint64_t);
    record->bitmap = cursor_take(records, bitmap_size, record->bitmap_stride);
    if (version >= INDEXED_BYTE_BITMAPS) {
        cursor_take(records, -bitmap_size % 8, 1);
        if (cursor_u64(records))
            return "a record has GPU uniformity data, which profkit cannot keep";
    }
    if (records->failed || (counter_count | bitmap_size) > UINT32_MAX)
        return "a record runs past the end of its function's data";
    if (!counter_count)
        return "number of counters is zero";
    record->counter_count = (uint32_t)counter_count;
    record->bitmap_size = (uint32_t)bitmap_size;
    if (version >= INDEXED_VALUES)
        return value_data_parse(records, &record->values);
    record->values = (struct value_data){0};
    return NULL;
}

/* The file's sections after the table: binary ids, vtable names and traces. */
MUST_USE pk_error *indexed_read_extras(const pk_env *env, const struct input_file *infile,
                                       const struct indexed_header *header,
                                       pk_instr_profile *profile);

/* Checks and decodes the table on all cores. The empty profile gets all but records and MemProf. */
MUST_USE pk_error *indexed_scan(const pk_env *env, const struct input_file *infile,
                                const struct indexed_header *header, pk_instr_profile *profile,
                                const struct instr_scan *scan);

/* Fails if a name is not the one that its stored key was made from. */
MUST_USE pk_error *indexed_check_keys(const struct str *texts, const uint64_t *keys, size_t count,
                                      struct arena *scratch);

/* The profile is a merged one. */
MUST_USE pk_error *indexed_write(const pk_env *env, const pk_instr_profile *profile,
                                 uint32_t version, uint32_t target_llvm, pk_output *output);

#endif
