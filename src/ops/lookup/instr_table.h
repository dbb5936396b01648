/*
 * Finding one name's records in an indexed file, on any number of threads and without allocating.
 *
 * The first look-ups each read a few hundred bytes through the file's own table. Once they have
 * cost about as much as reading everything would, one thread does that, and indexes the names by a
 * hash that is several times cheaper than MD5. The memory for both is set aside at the start, and
 * costs nothing until it is touched.
 */
#ifndef OPS_LOOKUP_INSTR_TABLE_H
#define OPS_LOOKUP_INSTR_TABLE_H

#include "formats/instr/indexed.h"
#include "ops/remap/equivalents.h"

/* {0} is closed. It must not be moved while open. */
struct instr_table {
    struct input_file infile;
    struct indexed_header header;

    atomic_uint_fast64_t slow_finds;
    char *found_items; /* copies of those that were handed out before there was an image */
    size_t found_capacity;
    atomic_size_t found_size;

    pthread_mutex_t loading;
    char *image_storage;       /* inside the allocation of by_text */
    const char *_Atomic image; /* the file up to the end of its table, or NULL */
    struct hash_index by_text; /* of offsets into the image */
    atomic_bool has_text_index;

    struct equivalents renamed;
    VEC(struct str) names; /* only with a remapper */
};

/* Leaves header.version 0 for another format. instr_table_close() is needed even on failure. */
MUST_USE pk_error *instr_table_open(struct instr_table *table, const pk_input *input);
/* Fills `renamed`, whose indices are for instr_table_item(). */
MUST_USE pk_error *instr_table_remap(struct instr_table *table, const pk_env *env,
                                     const pk_remapper *remapper);
void instr_table_close(struct instr_table *table);

/* If there is none, the item has no records. */
MUST_USE pk_error *instr_table_find(struct instr_table *table, pk_symbol symbol,
                                    struct indexed_item *item);

enum { INSTR_BATCH = 16 };

/* Says how many look-ups in batches follow, so that all is read at once if they are many. */
void instr_table_expect(struct instr_table *table, size_t finds);

/* The same for the functions of at most INSTR_BATCH queries, whose cache misses then overlap. */
MUST_USE pk_error *instr_table_find_batch(struct instr_table *table, const pk_instr_query *queries,
                                          size_t count, struct indexed_item *items);
struct indexed_item instr_table_item(const struct instr_table *table, uint32_t index);

#endif
