/*
 * What LLVM's binary, compact and ext-binary formats share. Every number is a ULEB128, and a name
 * is an index into the name table.
 *
 *     binary file   header, summary, name table, function...
 *     header        magic, version 103
 *     summary       total, largest count, largest head, counts, functions,
 *                   n, n * (cutoff, least count, counts)
 *     name table    n, n * (text, NUL)
 *     function      head count, name (or index of a context), body
 *     body          total,
 *                   n, n * (location, count, m, m * (name, count))      lines and their calls
 *                   n, n * (location, name, body)                       inlined callees
 *                   n, n * (location, m, m * (name, count))             vtables, if flagged
 *     location      line offset, discriminator
 *
 * The compact format of LLVM 16 and older has MD5 keys in its name table. A 64-bit offset follows
 * that, of a table of functions at the end of the file.
 */
#ifndef FORMATS_SAMPLE_BINARY_H
#define FORMATS_SAMPLE_BINARY_H

#include "base/cursor.h"
#include "model/sample/profile.h"

/* "SPROF42" and a byte for the format. */
#define SAMPLE_MAGIC_BINARY UINT64_C(0x5350524f463432ff)
#define SAMPLE_MAGIC_EXT UINT64_C(0x5350524f46343204)
#define SAMPLE_MAGIC_COMPACT UINT64_C(0x5350524f46343202)

enum { SAMPLE_BINARY_VERSION = 103 };

/* Steps over the magic and checks the version. */
MUST_USE pk_error *binary_decode_header(struct cursor *cursor);
MUST_USE pk_error *binary_decode_summary(struct cursor *cursor, pk_summary *summary);

/* What the indices in a body refer to. */
struct binary_tables {
    const name_id *ids; /* by index; if NULL, a name's id is its index */
    size_t name_count;
    const sample_functions *contexts; /* only frames and a name; NULL unless context-sensitive */
    sample_loc mask;
    bool has_vtables;
};

/* False if the index is outside the table. */
static inline bool binary_name_at(const struct binary_tables *tables, uint64_t index, name_id *name)
{
    if (UNLIKELY(index >= tables->name_count))
        return false;
    *name = tables->ids ? tables->ids[index] : (name_id)index;
    return true;
}

/* The size of the table that functions refer to. */
static inline size_t binary_entry_count(const struct binary_tables *tables)
{
    return tables->contexts ? tables->contexts->count : tables->name_count;
}

MUST_USE pk_error *binary_bad_index(void);
MUST_USE pk_error *binary_bad_line(void);

/*
 * Appends functions with tidy trees, until the bytes end. They share the frames of the table of
 * contexts. Messages place the bytes at `offset`.
 */
MUST_USE pk_error *binary_decode_functions(const struct binary_tables *tables, struct str bytes,
                                           uint64_t offset, struct sample_work *work,
                                           sample_functions *functions);

#endif
