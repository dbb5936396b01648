/* Reading an instrumentation profile in whichever format it is. */
#ifndef FORMATS_INSTR_READ_H
#define FORMATS_INSTR_READ_H

#include "base/source.h"
#include "model/instr/profile.h"

/* Fails with advice if it is none, PK_EMPTY for a file of no bytes. */
MUST_USE pk_error *instr_detect(struct source *source, enum instr_format *format);

/* Into an empty profile. *memprof_offset gets the place of a MemProf section, which is left unread,
 * or 0. */
MUST_USE pk_error *instr_read(const pk_env *env, struct source *source, enum instr_format format,
                              pk_instr_profile *profile, uint64_t *memprof_offset);

#endif
