/*
 * A unit's DWARF line table, decoded only where it is asked for. libdw would hold all of its rows,
 * and mixes those of discarded functions in with live code at low addresses.
 */
#ifndef DWARF_LINE_TABLE_H
#define DWARF_LINE_TABLE_H

#include "base/cursor.h"
#include "base/error.h"
#include "base/memory.h"

/* It holds up to the next row's address. Line 0 stands for none. */
struct line_row {
    uint64_t address;
    uint32_t line, column, discriminator, file;
};
typedef VEC(struct line_row) line_rows;

struct line_header {
    struct cursor files, program; /* the lists of directories and files, and what follows them */
    const uint8_t *operand_counts;
    uint16_t version;
    uint8_t offset_size, instruction_size, line_range, first_special;
    int8_t line_base;
};

/* `in` is at the table's start. False if the header is damaged. */
bool line_header_read(struct line_header *header, struct cursor in);

/* {0} is empty. */
struct line_table {
    struct line_header header;
    VEC(struct line_checkpoint) checkpoints; /* where decoding can resume, by address */
};

/* `section` is at the table's start. Sequences below `lowest_code` were discarded by the linker. */
MUST_USE pk_error *line_table_open(struct line_table *table, struct cursor section,
                                   uint64_t lowest_code);
void line_table_close(struct line_table *table);

/* Replaces *rows by those for start..end. The first is at `start`, and their addresses rise. */
MUST_USE pk_error *line_table_rows(const struct line_table *table, uint64_t start, uint64_t end,
                                   line_rows *rows);

#endif
