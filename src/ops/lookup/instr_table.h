/* Finding one name's records in an indexed file, on any number of threads and without allocating.
 */
#ifndef OPS_LOOKUP_INSTR_TABLE_H
#define OPS_LOOKUP_INSTR_TABLE_H

#include "formats/instr/indexed.h"
#include "ops/remap/equivalents.h"

/* {0} is closed. It must not be moved while open. */
struct instr_table {
    struct source source;
    struct indexed_header header;

    /*
     * The file's own table needs a name's MD5, which costs several times the rest of a look-up.
     * Once look-ups have cost about as much as a pass over all names, one thread makes that pass
     * and indexes them by a fast hash, in memory that was set aside at the start.
     */
    atomic_uint_fast64_t slow_finds;
    struct hash_index by_text; /* of offsets into `chains` */
    struct str chains;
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
struct indexed_item instr_table_item(const struct instr_table *table, uint32_t index);

#endif
