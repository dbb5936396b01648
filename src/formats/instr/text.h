/* The text form of an instrumentation profile. */
#ifndef FORMATS_INSTR_TEXT_H
#define FORMATS_INSTR_TEXT_H

#include "base/input_file.h"
#include "formats/instr/scan.h"

/* Stands for a call target or vtable whose name is not known. */
#define UNKNOWN_TARGET_NAME "** External Symbol **"

/* "$" and a size. Swift's names start with "$s". */
static inline bool starts_bitmap(struct str line)
{
    return line.size > 1 && line.data[0] == '$' &&
           (is_digit(line.data[1]) || is_blank(line.data[1]));
}

/* The empty profile gets all but the records. */
MUST_USE pk_error *instr_text_scan(const pk_env *env, const struct input_file *infile,
                                   pk_instr_profile *profile, const struct instr_scan *scan);

/* The profile is a merged one. */
MUST_USE pk_error *instr_text_write(const pk_env *env, const pk_instr_profile *profile,
                                    pk_output *output);
/* One record, with its targets named by the profile. */
void instr_text_render(const pk_instr_profile *profile, struct str name,
                       const struct instr_record *record, struct buffer *to);

#endif
