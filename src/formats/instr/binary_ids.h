/* Build ids, as raw and indexed files both store them: a u64 size, the bytes, padding to 8. */
#ifndef FORMATS_INSTR_BINARY_IDS_H
#define FORMATS_INSTR_BINARY_IDS_H

#include "base/input_file.h"
#include "model/instr/profile.h"

struct binary_ids_place {
    uint64_t offset, size;
    bool big_endian;
    bool is_padded; /* otherwise, the last id may lack its padding */
};

/* Appends the ids in a section to the profile's. */
MUST_USE pk_error *binary_ids_read(const struct input_file *infile, struct binary_ids_place place,
                                   pk_instr_profile *profile);
/* Appends the section's size, then the section. */
void binary_ids_write(const pk_instr_profile *profile, struct buffer *to);

#endif
