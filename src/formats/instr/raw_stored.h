/* A layout's bytes, as they are stored and compared. */
#ifndef FORMATS_INSTR_RAW_STORED_H
#define FORMATS_INSTR_RAW_STORED_H

#include "formats/instr/raw_layout.h"

/* So many records are a whole number of the widest vectors. */
enum { RAW_RECORD_GROUP = 8 };
enum { RAW_RECORDS_PER_READ = 4096 };

/*
 * Reads whole groups of records, zero-filled at the end and with no address that we rely on. Each
 * function's address goes to its place in `addresses`, unless that is NULL.
 */
MUST_USE pk_error *raw_read_records(const struct input_file *infile,
                                    const struct raw_header *header, size_t first, size_t count,
                                    uint64_t *addresses, uint8_t *to);
MUST_USE pk_error *raw_expect_addresses(struct raw_reader *reader, size_t count);
/* For a header of the layout's shape. Clears *matches if the records or names differ. */
MUST_USE pk_error *raw_stored_match(struct raw_reader *reader, const struct input_file *infile,
                                    const struct raw_header *header,
                                    const struct raw_layout *layout, bool *matches);

#endif
