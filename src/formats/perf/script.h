/* The two passes over the output of `perf script`. A line's offset stands for its time. */
#ifndef FORMATS_PERF_SCRIPT_H
#define FORMATS_PERF_SCRIPT_H

#include "base/text_chunks.h"
#include "formats/perf/recording.h"

MUST_USE pk_error *script_survey(const pk_env *env, struct recording *recording);
MUST_USE pk_error *script_read(const pk_env *env, struct recording *recording,
                               perf_sample_visitor *visit, void *context);

/* Cuts perf's text into chunks that fit the cache. Refuses text that has no place to cut. */
MUST_USE pk_error *script_cut(const pk_env *env, const struct input_file *infile,
                              cut_predicate *may_cut, struct text_chunks *chunks);

#endif
