/* Turning the addresses in a raw profile's value data into name keys. */
#ifndef FORMATS_INSTR_RAW_TARGETS_H
#define FORMATS_INSTR_RAW_TARGETS_H

#include "formats/instr/raw.h"

/* A target that lies outside the image of its own run. Its value is 0, for unknown, so far. */
struct raw_stray {
    pk_value *value;
    uint64_t address;
    uint32_t run;
};

typedef VEC(struct raw_stray) raw_stray_list;

/* Names the targets of the file's run with this number, whose addresses the reader still has. */
MUST_USE pk_error *raw_name_targets(const struct raw_reader *reader,
                                    const struct input_file *infile, const struct raw_run *run,
                                    uint32_t number, raw_stray_list *strays);
/* Names those strays that lie in another of the file's runs. */
MUST_USE pk_error *raw_name_strays(const struct input_file *infile, const struct raw_runs *runs,
                                   const raw_stray_list *strays);

#endif
