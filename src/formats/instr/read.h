/* Reading an instrumentation profile in whichever format it is. */
#ifndef FORMATS_INSTR_READ_H
#define FORMATS_INSTR_READ_H

#include "base/input_file.h"
#include "formats/instr/scan.h"

/* Fails with advice if it is none, PK_EMPTY for a file of no bytes. */
MUST_USE pk_error *instr_detect(struct input_file *infile, enum instr_format *format);
/* The same, for an input that has been identified. */
MUST_USE pk_error *instr_format_of(const struct input_file *infile, pk_kind kind,
                                   enum instr_format *format);

/*
 * The empty profile gets all but the records. *memprof_offset gets the place of a MemProf section,
 * which is left unread, or 0. A fault may show only after some chunks have been handed out.
 */
MUST_USE pk_error *instr_scan(const pk_env *env, const struct input_file *infile,
                              enum instr_format format, pk_instr_profile *profile,
                              const struct instr_scan *scan, uint64_t *memprof_offset);
/* The same, but the profile gets the records too. */
MUST_USE pk_error *instr_read(const pk_env *env, const struct input_file *infile,
                              enum instr_format format, pk_instr_profile *profile,
                              uint64_t *memprof_offset);

#endif
