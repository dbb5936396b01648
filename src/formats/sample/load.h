/* Reading one input into a normalized profile. */
#ifndef FORMATS_SAMPLE_LOAD_H
#define FORMATS_SAMPLE_LOAD_H

#include "formats/sample/read.h"

/* Copies and checks a caller's options, which may be NULL. */
MUST_USE pk_error *sample_load_options(const pk_sample_read_options *given,
                                       pk_sample_read_options *options);

/* Applies neither weights nor renames. The caller frees *profile with pk_sample_free(). */
MUST_USE pk_error *sample_load(const pk_env *env, struct input_file *infile,
                               const pk_sample_read_options *options, pk_sample_profile **profile);

#endif
