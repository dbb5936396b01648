/* Build ids, as raw and indexed files both store them: a u64 size, the bytes, padding to 8. */
#ifndef FORMATS_INSTR_BINARY_IDS_H
#define FORMATS_INSTR_BINARY_IDS_H

#include "base/input_file.h"
#include "model/instr/profile.h"

/* Appends the ids in a section to the profile's. */
MUST_USE pk_error *binary_ids_read(const struct input_file *infile, uint64_t offset, uint64_t size,
                                   bool big_endian, pk_instr_profile *profile);
/* Appends the section's size, then the section. */
void binary_ids_write(const pk_instr_profile *profile, struct buffer *to);

#endif
