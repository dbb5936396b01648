/* The two passes over the output of `perf script`. A line's offset stands for its time. */
#ifndef FORMATS_PERF_SCRIPT_H
#define FORMATS_PERF_SCRIPT_H

#include "formats/perf/recording.h"

MUST_USE pk_error *script_survey(const pk_env *env, struct recording *recording);
MUST_USE pk_error *script_read(const pk_env *env, const struct recording *recording,
                               perf_sample_visitor *visit, void *context);

#endif
