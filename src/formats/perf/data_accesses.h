/* The memory accesses in the output of `perf report -D`, for a recording made with -d. */
#ifndef FORMATS_PERF_DATA_ACCESSES_H
#define FORMATS_PERF_DATA_ACCESSES_H

#include "formats/perf/address_map.h"

/* Both addresses are as the target was linked. */
typedef pk_error *data_access_visitor(void *context, uint32_t target, uint64_t instruction,
                                      uint64_t data);

/* Visits, on this thread, the accesses of each target's code to its own data. */
MUST_USE pk_error *data_accesses_read(const pk_input *input, const struct perf_selection *wanted,
                                      data_access_visitor *visit, void *context);

#endif
