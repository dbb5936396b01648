/* MemProf profiles as text, as `llvm-profdata show --memory` prints them. */
#ifndef FORMATS_MEMPROF_LISTING_H
#define FORMATS_MEMPROF_LISTING_H

#include "formats/memprof/symbolize.h"
#include "model/memprof/summary.h"

/* YAML that reads back. It has the statistics in `schema`, a set of fields. */
MUST_USE pk_error *memprof_write_yaml(const pk_env *env, const struct memprof *profile,
                                      const struct memprof_summary *summary, uint32_t schema,
                                      pk_output *output);

/* All that a raw profile says. `profile` is what it was symbolised to, with every field. */
MUST_USE pk_error *memprof_write_raw_listing(const pk_env *env, const struct memprof *profile,
                                             const struct memprof_summary *summary,
                                             const struct raw_memprof *raw,
                                             const struct raw_details *details, pk_output *output);

#endif
