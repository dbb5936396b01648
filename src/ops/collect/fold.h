/* Adding the finished files of a directory to its sum. */
#ifndef OPS_COLLECT_FOLD_H
#define OPS_COLLECT_FOLD_H

#include "base/u64_map.h"
#include "ops/collect/directory.h"
#include "profkit/instr.h"

struct set_aside {
    const char *path;
    pk_error *reason;
};

/* Set the first group and zero the rest. It must not be moved once used. */
struct folding {
    pk_env env;
    pk_instr_merge_options merge_options;
    uint32_t target_llvm;
    uint32_t programs_llvm;  /* settles the version where the raw files leave a doubt; or 0 */
    bool looks_for_doubling; /* each process has files of its own, which it may write often */

    /* Holds what the newest sum holds, uncut, and knows the programs' layouts. NULL to reload. */
    pk_instr_merge *merge;
    pk_merge_events events;
    bool has_kind;
    uint64_t kind;         /* the PK_INSTR_ flags of its functions */
    pk_error **skipped;    /* by input, while some are being added */
    size_t earlier_inputs; /* a merge numbers its inputs through all calls */
    bool was_reported;     /* the merge's next warning has been told as an event */

    uint64_t file_count, file_size, sum_count, doubled_count;
    VEC(struct set_aside) set_aside;
    struct u64_map warnings_given;
    struct arena arena;
};

/*
 * After a scan: counts the finished files, saves a new sum, and scans again. They are then spent.
 * An empty file may be one that a program is about to write, so it waits until `is_last`.
 */
MUST_USE pk_error *fold_files(struct folding *folding, struct directory *directory, bool is_last);
/* For when the directory no longer has the sum. */
void folding_forget(struct folding *folding);
void folding_free(struct folding *folding);

/* Replaces a file by a copy of another, which is on the disk when this returns. */
MUST_USE pk_error *copy_durably(const pk_env *env, const char *from, const char *to);

#endif
