/* MemProf: heap profiles by allocation context. Include <profkit.h>. */
#ifndef PROFKIT_MEMPROF_H
#define PROFKIT_MEMPROF_H

#include "core.h"

/* Which allocations a summary counts as cold and hot. A density is accesses a byte and second. */
typedef struct pk_heap_thresholds {
    double cold_density;    /* cold is below this... */
    uint32_t cold_lifetime; /* ...for at least so many seconds */
    uint32_t hot_density;   /* with has_hot, hot is above this */
    bool has_hot;
} pk_heap_thresholds;

/* The compiler's, as an initialiser. */
#define PK_HEAP_THRESHOLDS {0.05, 200, 1000, false}

/* How an instrumentation merge treats raw and YAML MemProf inputs and MemProf sections. */
typedef struct pk_memprof_options {
    size_t size;
    const char *profiled_binary; /* the program that wrote the raw inputs, with its debug info */
    const pk_heap_thresholds *thresholds; /* or NULL; it must outlive a merge */
    uint32_t version;     /* 2 to 4. 0 is 3, or 4 if the inputs hold what only 4 can */
    uint32_t random_seed; /* if not 0, each allocation is made cold or not by chance */
    bool full_schema;     /* keep every statistic, not only the four that compilers use */
    bool reserved[7];
} pk_memprof_options;

/*
 * Appends the MemProf data of an indexed or YAML profile to `output` as YAML that a merge reads
 * back. A raw profile needs `profiled_binary` and is listed with all its details. Of the other
 * options, only the thresholds apply. Nothing is kept, and calls with different outputs may run at
 * once.
 */
PK_API pk_error *pk_memprof_show(const pk_env *env, const pk_input *input,
                                 const pk_memprof_options *options, pk_output *output);

#endif
