/* The name table of a binary format, searched where it lies. */
#ifndef FORMATS_SAMPLE_NAME_TABLE_H
#define FORMATS_SAMPLE_NAME_TABLE_H

#include "base/cursor.h"
#include "formats/sample/read.h"

enum name_encoding { NAMES_PLAIN, NAMES_ULEB_MD5, NAMES_FIXED_MD5 };

/* {0} is empty. It borrows the bytes that it was read from. */
struct name_table {
    struct str bytes; /* texts that end in NUL, or keys of 8 bytes */
    size_t count;
    bool has_keys;
    uint32_t *ends_before; /* for each block of the texts, how many names end before it */
    uint64_t *decoded_keys;
};

/* Leaves the cursor after the table. name_table_free() is needed even if this fails. */
MUST_USE pk_error *name_table_read(struct cursor *cursor, enum name_encoding encoding,
                                   struct name_table *table);
void name_table_free(struct name_table *table);

static inline uint64_t name_table_key(const struct name_table *table, size_t index)
{
    return load_u64(table->bytes.data + (index * sizeof(uint64_t)));
}

struct name_walk {
    const struct name_table *table;
    size_t index, offset;
    char digits[MAX_DECIMAL_SIZE];
};

struct name_walk name_walk_from(const struct name_table *table, size_t index);
/*
 * Indices must rise and stay below the count. A key is in decimal, and lasts until the next call.
 */
struct str name_walk_to(struct name_walk *walk, size_t index);

/* Gives the id of each index. The caller frees *ids, even if this fails. */
MUST_USE pk_error *name_table_intern(const struct name_table *table, struct sample_reading *reading,
                                     name_id **ids);

#endif
