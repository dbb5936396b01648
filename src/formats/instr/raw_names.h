/* Giving a raw profile's functions their names, which their records know only by key. */
#ifndef FORMATS_INSTR_RAW_NAMES_H
#define FORMATS_INSTR_RAW_NAMES_H

#include "formats/instr/raw_layout.h"
#include "formats/name_blob.h"

/* Stores and decodes both sections of names, for a layout whose functions are decoded. */
MUST_USE pk_error *raw_read_names(const struct raw_reader *reader, const struct input_file *infile,
                                  const struct raw_header *header, struct raw_layout *layout);
/* Decodes into the reader's cache the names that no other thread has begun. Ignores damage. */
MUST_USE pk_error *raw_help_with_names(struct raw_reader *reader, const struct input_file *infile,
                                       const struct raw_header *header);
/* Names some functions from the list in a correlated program. */
MUST_USE pk_error *raw_name_functions(const struct raw_reader *reader,
                                      const struct raw_header *header, const str_list *names,
                                      struct raw_function *functions, size_t count);

#endif
