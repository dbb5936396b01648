/*
 * The folder of a collection, which is also its journal:
 *
 *   NAME.profraw           as a program wrote it
 *   taken-N-NAME.profraw   out of the programs' reach, to go into sum N
 *   sum-N.profdata         all counts of the files taken for N or less
 *   owner                  from start to finish; the command's processes hold a lock on it
 *   set-aside/             files that could not be counted
 *
 * A sum appears in one rename, so after a crash a taken file has been counted exactly if its N is
 * no higher than that of the newest sum.
 */
#ifndef OPS_COLLECT_FOLDER_H
#define OPS_COLLECT_FOLDER_H

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"

#include <sys/stat.h>

#define OWNER_FILE "owner"

struct raw_file {
    const char *name;
    uint64_t batch; /* 0 if it is not taken */
    struct stat status;
};

/* Starts as {.fd = -1}. */
struct folder {
    char *path; /* absolute */
    int fd;
    bool has_owner;
    uint64_t batch, sum_size;         /* of the newest sum; batch 0 if there is none */
    VEC(struct raw_file) files;       /* those not yet counted, at the last scan */
    uint64_t raw_size;                /* of all of those */
    VEC(const char *) spent;          /* the names of files that the newest sum has replaced */
    uint64_t scanned_size, peak_size; /* of all files */
    struct arena arena;               /* emptied by each scan */
};

/* Creates it if need be, locks it against other collections, and scans it. */
MUST_USE pk_error *folder_open(struct folder *folder, const char *output, const char *parent);
/* Also removes the folder if it is empty. */
void folder_close(struct folder *folder);

MUST_USE pk_error *folder_scan(struct folder *folder);
/* It may run beside any of the calls below but the last. */
MUST_USE pk_error *folder_delete_spent(struct folder *folder);
/* These are valid until the next scan, and NULL if memory runs out. */
PRINTF_LIKE(2, 3) const char *folder_path(struct folder *folder, const char *name_format, ...);
const char *folder_sum_path(struct folder *folder, uint64_t batch);

/* Takes each file that no process is writing for the next sum, and keeps only those in the list. */
MUST_USE pk_error *folder_take(struct folder *folder);
/* Whether no process has touched the listed files since. */
bool folder_is_unchanged(const struct folder *folder);
/* *path is where the file went, valid until the next scan. */
MUST_USE pk_error *folder_set_aside(struct folder *folder, const struct raw_file *file,
                                    const char **path);

MUST_USE pk_error *folder_mark_owned(struct folder *folder);
/* Deletes all but the set-aside files, once the output has replaced them. */
MUST_USE pk_error *folder_retire(struct folder *folder);

#endif
