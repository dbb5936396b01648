/*
 * The name table of a binary format: a count, and then NUL-terminated names or their MD5 keys.
 *
 * A table of names is often half of the file and has no index, while a compiler wants a few hundred
 * of them. So opening streams the table once through a small buffer, and keeps one word for each
 * name: where it ends, and a cheap fingerprint. The fingerprints rule out nearly all names that are
 * not wanted, and only the others are read again. An open table is constant, so threads may share
 * it.
 */
#ifndef FORMATS_SAMPLE_NAME_TABLE_H
#define FORMATS_SAMPLE_NAME_TABLE_H

#include "base/cursor.h"
#include "formats/sample/read.h"

enum name_encoding { NAMES_PLAIN, NAMES_ULEB_MD5, NAMES_FIXED_MD5 };

/* {0} is empty. It borrows the bytes or the file. */
struct name_table {
    /* Given. Plain names may be left in the file at `offset`, with NULL for the bytes' data. */
    enum name_encoding encoding;
    struct str bytes;
    const struct input_file *infile;
    uint64_t offset;

    /* Found. Afterwards `bytes` and `offset` no longer include the count. */
    size_t count;
    const char
        *words; /* by name, unaligned: its key, or the offset of its NUL above a fingerprint */
};

/* Steps over a table whose size the format does not give, and sets `bytes`. */
MUST_USE pk_error *name_table_skip(struct cursor *cursor, struct name_table *table);
/* The arena must outlive the table. */
MUST_USE pk_error *name_table_open(const pk_env *env, struct arena *arena,
                                   struct name_table *table);

static inline uint64_t name_table_word(const struct name_table *table, size_t index)
{
    return load_u64(table->words + (index * sizeof(uint64_t)));
}

/* Without reading anything, clears which[i] for nearly every name that is none of these texts. */
MUST_USE pk_error *name_table_sift(const struct name_table *table, const struct str *texts,
                                   size_t count, bool *which);

/* A key comes in decimal. The text lasts until this returns, or as long as plain `bytes` do. */
typedef pk_error *name_visitor(void *context, size_t index, struct str text, unsigned worker);

/* Visits each name i with which[i], or all for NULL. End with input_file_check_unchanged(). */
MUST_USE pk_error *name_table_visit(const pk_env *env, const struct name_table *table,
                                    const bool *which, name_visitor *visit, void *context);

/*
 * Gives the id of each index, or NULL if the two are equal. `bytes_last` says that they are in the
 * reading's arena, so that names need no copy. The caller frees *ids, even if this fails.
 */
MUST_USE pk_error *name_table_intern(const struct name_table *table, struct sample_reading *reading,
                                     bool bytes_last, name_id **ids);

#endif
