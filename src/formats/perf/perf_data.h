/* The two passes over the records of a perf.data file. */
#ifndef FORMATS_PERF_PERF_DATA_H
#define FORMATS_PERF_PERF_DATA_H

#include "formats/perf/data_header.h"
#include "formats/perf/recording.h"

MUST_USE pk_error *perf_data_survey(const pk_env *env, struct recording *recording);
MUST_USE pk_error *perf_data_read(const pk_env *env, const struct recording *recording,
                                  perf_sample_visitor *visit, void *context);

#endif
