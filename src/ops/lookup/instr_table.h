/*
 * Finding one name's records in an indexed file, on any number of threads and without allocating.
 *
 * A compiler may ask for ten functions or for all, and does not say which. So the table starts
 * cold: a look-up reads one bucket's chain from the file. Once the look-ups have cost a fraction of
 * what reading everything would, one thread loads the table and indexes its names by a hash that is
 * several times cheaper than MD5. Other threads go on with cold look-ups meanwhile. The memory for
 * both modes is set aside at the start, and costs nothing until it is touched.
 */
#ifndef OPS_LOOKUP_INSTR_TABLE_H
#define OPS_LOOKUP_INSTR_TABLE_H

#include "formats/instr/indexed.h"
#include "ops/remap/equivalents.h"
#include "profkit/lookup_instr.h"

/* {0} is closed. It must not be moved while open. */
struct instr_table {
    struct input_file infile;
    struct indexed_header header;

    atomic_uint_fast64_t cold_finds;
    char *chains; /* that cold look-ups have read, and whose records they have handed out */
    size_t chains_capacity;
    atomic_size_t chains_size;

    struct os_mutex loading;
    char *image_storage;       /* inside the allocation of by_text */
    const char *_Atomic image; /* the file up to the end of its table, or NULL */
    struct hash_index by_text; /* of offsets into the image */
    atomic_bool is_indexed;

    struct equivalents renamed;
    VEC(struct str) names; /* only with a remapper */
};

/* Leaves header.version 0 for another format. instr_table_close() is needed even on failure. */
MUST_USE pk_error *instr_table_open(struct instr_table *table, const pk_input *input);
/* Fills `renamed`, whose indices are for instr_table_item(). */
MUST_USE pk_error *instr_table_remap(struct instr_table *table, const pk_env *env,
                                     const pk_remapper *remapper);
struct indexed_item instr_table_item(const struct instr_table *table, uint32_t index);
void instr_table_close(struct instr_table *table);

/* If there is none, the item has no records. */
MUST_USE pk_error *instr_table_find(struct instr_table *table, pk_symbol symbol,
                                    struct indexed_item *item);

enum { INSTR_BATCH = 32 };

/* Says how many look-ups in batches follow, so that all is loaded at once if they are many. */
void instr_table_expect(struct instr_table *table, size_t finds);
/* Finds the functions of at most INSTR_BATCH queries, whose hashing and cache misses overlap. */
MUST_USE pk_error *instr_table_find_batch(struct instr_table *table, const pk_instr_query *queries,
                                          size_t count, struct indexed_item *items);

#endif
