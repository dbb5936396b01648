/*
 * The directory of a collection, which is also its journal:
 *
 *   NAME.profraw           as a program wrote it
 *   taken-N-NAME.profraw   out of the programs' reach, to go into sum N
 *   sum-N.profdata         all counts of the files taken for N or less
 *   owner                  from start to finish; the command's processes hold a lock on it
 *   runs/PID/              made by a program as it starts; see runs.h
 *   set-aside/             files that could not be counted
 *
 * A sum appears in one rename, so after a crash a taken file has been counted exactly if its N is
 * no higher than that of the newest sum.
 */
#ifndef OPS_COLLECT_DIRECTORY_H
#define OPS_COLLECT_DIRECTORY_H

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"

#include <dirent.h>
#include <sys/stat.h>

#define OWNER_FILE "owner"

struct raw_file {
    const char *name;
    uint64_t batch; /* 0 if it is not taken */
    struct stat status;
};

/* Starts as {.fd = -1}. */
struct directory {
    char *path; /* absolute */
    char *link; /* beside the output and leading here, if this is elsewhere; or NULL */
    int fd;
    bool has_owner;
    struct timespec owned_since;
    uint64_t batch, sum_size;         /* of the newest sum; batch 0 if there is none */
    VEC(struct raw_file) files;       /* those not yet counted, at the last scan */
    uint64_t raw_size;                /* of all of those */
    VEC(const char *) spent;          /* the names of files that the newest sum has replaced */
    uint64_t scanned_size, peak_size; /* of all files */
    struct arena arena;               /* emptied by each scan */
};

/* After locate_directory(): creates it if need be, locks out other collections, and scans it. */
MUST_USE pk_error *directory_open(struct directory *directory);
/* Also removes the directory if it is empty. */
void directory_close(struct directory *directory);
/* Whether it was deleted or moved away, and a program has made another one at its path. */
bool directory_was_replaced(const struct directory *directory);
/* Flags the owner file if a program could not write its profile now. Any thread may call it. */
void directory_note_if_full(const struct directory *directory);
bool directory_was_full(const struct directory *directory);

MUST_USE pk_error *directory_scan(struct directory *directory);
/* These are valid until the next scan, and NULL if memory runs out. */
PRINTF_LIKE(2, 3)
const char *directory_path(struct directory *directory, const char *name_format, ...);
const char *directory_sum_path(struct directory *directory, uint64_t batch);

/* Renames a file for the next sum. */
MUST_USE pk_error *directory_take(struct directory *directory, struct raw_file *file);
/* Renames a file that was taken for the next sum, if it was, so that it waits for a later one. */
MUST_USE pk_error *directory_put_back(struct directory *directory, struct raw_file *file);
/* *path is where the file went, valid until the next scan. */
MUST_USE pk_error *directory_set_aside(struct directory *directory, const struct raw_file *file,
                                       const char **path);
/* How many files were set aside since the collection began. */
uint64_t directory_count_set_aside(const struct directory *directory);

/* `also`, if not NULL, gets each file's name, on one of the threads that wait for the disk. */
typedef void spent_file_hook(const struct directory *directory, const char *name);
MUST_USE pk_error *directory_delete_spent(struct directory *directory, spent_file_hook *also);
MUST_USE pk_error *directory_mark_owned(struct directory *directory);
/* Deletes the sum and the owner file, once the output has replaced them. */
MUST_USE pk_error *directory_retire(struct directory *directory);

/* The name that its program gave to a file. */
const char *raw_file_own_name(const struct raw_file *file);

/* Lists `name` within the open directory `parent`. NULL, with errno, on failure. */
DIR *listing_open(int parent, const char *name);
int listing_fd(DIR *listing);
/* For SCOPED. */
void listing_close(DIR **listing);

static inline int compare_times(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? COMPARE(a.tv_sec, b.tv_sec) : COMPARE(a.tv_nsec, b.tv_nsec);
}

#endif
