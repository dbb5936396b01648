/* Merging raw profiles while the programs that write them run. Include <profkit.h>. */
#ifndef PROFKIT_COLLECT_H
#define PROFKIT_COLLECT_H

#include "core.h"
#include "correlate.h"

/* Give the same options to resume a collection as to start it. */
typedef struct pk_collect_options {
    size_t size;
    const char *work_directory; /* where the folder NAME.collect goes; else beside the output */
    pk_correlator *correlator;  /* must outlive the collection; may be NULL */
    uint32_t target_llvm;
    uint32_t linger_ms; /* with the flag below; otherwise 5000 */
    bool has_linger;
    bool sparse;
    bool resume; /* go on with what an interrupted collection left */
    bool reserved[5];
} pk_collect_options;

/* Use one on one thread at a time. A folder serves one collection at a time. */
typedef struct pk_collect pk_collect;

/*
 * Makes or takes over the folder for the profile `output`. Without `resume` it refuses one that
 * holds counts. *env and the options are copied. The caller frees *collect with pk_collect_free().
 */
PK_API pk_error *pk_collect_open(const pk_env *env, const char *output,
                                 const pk_collect_options *options, pk_collect **collect);
/* Leaves a running command, and any counts that are not yet in the output. Accepts NULL. */
PK_API void pk_collect_free(pk_collect *collect);

/*
 * Starts a command, once, found on PATH, with LLVM_PROFILE_FILE pointing into the folder. `argv`
 * ends in NULL. *pid may be sent signals until pk_collect_finish(); do not wait for it yourself.
 */
PK_API pk_error *pk_collect_start(pk_collect *collect, char *const *argv, int32_t *pid);

/*
 * Folds in and deletes raw files until the command ends. *status is its exit status, or 128 plus
 * the signal that ended it. If folding fails, it warns and leaves the files for the next call.
 */
PK_API pk_error *pk_collect_wait(pk_collect *collect, int32_t *status);

/*
 * Folds in the rest and replaces the output. Without a usable raw file it writes nothing and warns;
 * if an earlier output is there, which could pass for new, it fails with PK_EMPTY. Processes that
 * outlive the command get linger_ms to end; if some remain, so does the folder, with a warning.
 */
PK_API pk_error *pk_collect_finish(pk_collect *collect);

/* Appends to `output` a JSON account of what this collection has done. */
PK_API pk_error *pk_collect_write_json(const pk_collect *collect, pk_output *output);

#endif
