/* How many contexts of a MemProf profile are cold and hot, and the largest of each kind. */
#ifndef MODEL_MEMPROF_SUMMARY_H
#define MODEL_MEMPROF_SUMMARY_H

#include "model/memprof/profile.h"

/* In the order of the file format. */
enum {
    MEMPROF_CONTEXTS,
    MEMPROF_COLD_CONTEXTS,
    MEMPROF_HOT_CONTEXTS,
    MEMPROF_MAX_COLD_SIZE,
    MEMPROF_MAX_WARM_SIZE,
    MEMPROF_MAX_HOT_SIZE,
    MEMPROF_SUMMARY_FIELDS,
};

struct memprof_summary {
    uint64_t fields[MEMPROF_SUMMARY_FIELDS];
};

/* Counts the first context of each stack. LLVM's listings ignore inlining, and its files do not. */
MUST_USE pk_error *memprof_summarize(const pk_env *env, const struct memprof *profile,
                                     bool ignore_inlining, struct memprof_summary *summary);

#endif
