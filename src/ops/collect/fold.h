/* Adding the files of a folder to its sum. */
#ifndef OPS_COLLECT_FOLD_H
#define OPS_COLLECT_FOLD_H

#include "base/u64_map.h"
#include "ops/collect/folder.h"

#include <profkit.h>

struct set_aside {
    const char *path, *reason;
};

/* Set the first group and zero the rest. It must not be moved once used. */
struct folding {
    pk_env env;
    pk_instr_merge_options merge_options;
    uint32_t target_llvm;

    /* Holds what the newest sum holds, uncut, and knows the programs' layouts. NULL to reload. */
    pk_instr_merge *merge;
    pk_merge_events events;
    pk_error **skipped;    /* by input, while some are being added */
    size_t earlier_inputs; /* a merge numbers its inputs through all calls */

    uint64_t file_count, file_size, sum_count;
    VEC(struct set_aside) set_aside;
    struct u64_map warnings_given;
    struct arena arena;
};

/* After a scan: counts the files at rest, saves a new sum, and scans again. They are then spent. */
MUST_USE pk_error *fold_files(struct folding *folding, struct folder *folder);
void folding_free(struct folding *folding);

/* Replaces a file by a copy of another, which is on the disk when this returns. */
MUST_USE pk_error *copy_durably(const pk_env *env, const char *from, const char *to);

#endif
