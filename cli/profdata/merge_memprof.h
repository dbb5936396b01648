/* The MemProf options of `merge`. */
#ifndef CLI_PROFDATA_MERGE_MEMPROF_H
#define CLI_PROFDATA_MERGE_MEMPROF_H

#include "common/options.h"

/* Starts as {0}. */
struct memprof_flags {
    pk_memprof_options options;
    pk_heap_thresholds thresholds;
    int version;
    bool random_hotness;
};

void memprof_add_options(struct options *options, struct memprof_flags *flags);
/* Call it once, after parsing. */
const pk_memprof_options *memprof_options(struct memprof_flags *flags);

#endif
