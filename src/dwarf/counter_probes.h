/*
 * With -profile-correlate=debug-info, a function's counters are a local variable in its DWARF, with
 * three annotations. LLVM calls that a probe.
 */
#ifndef DWARF_COUNTER_PROBES_H
#define DWARF_COUNTER_PROBES_H

#include "dwarf/debug_info.h"

struct maybe {
    uint64_t value;
    bool is_set;
};

/* Names may be NULL, and live as long as the debug info. */
struct counter_probe {
    const char *name;
    struct maybe hash, counter_count, address;
    bool has_code;

    /* Of the function; set only with `with_source`. */
    const char *linkage_name;
    struct maybe file; /* for file_table_put_path() */
    uint32_t line;
};

typedef VEC(struct counter_probe) counter_probes;

/* Replaces *probes by those of a unit. */
MUST_USE pk_error *find_counter_probes(struct debug_info *info, unsigned worker, size_t unit,
                                       bool with_source, counter_probes *probes);

#endif
