/* Fitting a sample profile to a format and a compiler, or saying why it does not fit. */
#ifndef OPS_SAMPLE_FIT_H
#define OPS_SAMPLE_FIT_H

#include "formats/sample/write.h"

/* Whether vtable counts, if there are any, will be written under the caller's options. */
bool sample_writes_vtables(const pk_sample_write_options *asked);

/*
 * Turns the caller's options into exactly what will be written. Fails if the output would be
 * unreadable or wrong, and warns of what the chosen format has no place for.
 */
MUST_USE pk_error *sample_fit(struct sample_writing *writing);

#endif
