/* Merging raw profiles while the programs that write them run. Include <profkit.h>. */
#ifndef PROFKIT_COLLECT_H
#define PROFKIT_COLLECT_H

#include "core.h"
#include "correlate.h"

/* How programs write their raw profiles; docs/collect.md compares the ways. */
typedef enum pk_collect_mode {
    PK_COLLECT_AUTO, /* by the caller's LLVM_PROFILE_FILE and the programs that can be found */
    PK_COLLECT_MERGE,
    PK_COLLECT_APPEND,
    PK_COLLECT_CONTINUOUS,
} pk_collect_mode;

/* Give the same options to resume a collection as to start it. */
typedef struct pk_collect_options {
    size_t size;
    const char *work_directory; /* holds the directory for raw files; else the output's does */
    pk_correlator *correlator;  /* must outlive the collection; may be NULL */
    uint32_t target_llvm;
    uint32_t linger_ms; /* with the flag below; otherwise 5000 */
    bool has_linger;
    bool sparse;
    bool resume;            /* go on with what an earlier collection left, or with its output */
    bool allow_empty;       /* a command that writes no profile is no failure */
    bool max_is_percentage; /* max_skipped is one */
    /*
     * Find daemons however they detach, by making this process the parent of all orphans beneath
     * it. The collection then waits for every child of this process, so have none of your own.
     */
    bool adopt_orphans;
    bool note_libraries; /* pk_collect_paths() also lists shared libraries */
    bool unused;
    double max_skipped;         /* how many raw files may be set aside without a failure */
    const char *resume_command; /* what messages tell the user to run, in order to resume */
    pk_collect_mode mode;
    bool reserved[4];
} pk_collect_options;

/* Use one on one thread at a time. A directory serves one collection at a time. */
typedef struct pk_collect pk_collect;

/*
 * Makes or takes over the directory for the profile `output`. Without `resume` it refuses one that
 * holds counts. *env and the options are copied. The caller frees *collect with pk_collect_free().
 */
PK_API pk_error *pk_collect_open(const pk_env *env, const char *output,
                                 const pk_collect_options *options, pk_collect **collect);
/* Leaves a running command, and any counts that are not yet in the output. Accepts NULL. */
PK_API void pk_collect_free(pk_collect *collect);

/*
 * Starts a command, once, found on PATH, with LLVM_PROFILE_FILE pointing into the directory. `argv`
 * ends in NULL. *pid may be sent signals until pk_collect_finish(); do not wait for it yourself.
 */
PK_API pk_error *pk_collect_start(pk_collect *collect, char *const *argv, int32_t *pid);

/*
 * Folds in and deletes raw files until the command ends. *status is its exit status, or 128 plus
 * the signal that ended it. If folding fails, it warns and keeps the files for another try.
 */
PK_API pk_error *pk_collect_wait(pk_collect *collect, int32_t *status);

/*
 * Folds in the rest and replaces the output with all that could be counted. Processes that outlive
 * the command get linger_ms to end; if some remain, so does the directory. It fails if the output
 * lacks counts that the programs wrote or have yet to write, and with PK_EMPTY if there are none.
 */
PK_API pk_error *pk_collect_finish(pk_collect *collect);

/*
 * After pk_collect_finish(): the programs that were seen to run, which may miss very short runs,
 * and the files and directories that the command names. The collection owns the list.
 */
PK_API const char *const *pk_collect_paths(const pk_collect *collect, size_t *count);

/* Appends to `output` a JSON account of what this collection has done. */
PK_API pk_error *pk_collect_write_json(const pk_collect *collect, pk_output *output);

#endif
