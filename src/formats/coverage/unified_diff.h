/*
 * Reading a unified diff, as git, Mercurial, Subversion and diff -u write it:
 *
 *     --- OLD NAME
 *     +++ NEW NAME                     in C's quotes if need be; a tab and a date may follow
 *     @@ -FIRST,COUNT +FIRST,COUNT @@  a hunk's lines before and after; a count of 1 is left out
 *      both
 *     -before
 *     +after
 *
 * Any other text may stand between the hunks.
 */
#ifndef FORMATS_COVERAGE_UNIFIED_DIFF_H
#define FORMATS_COVERAGE_UNIFIED_DIFF_H

#include "model/coverage/segments.h"

enum { MAX_DIFF_LINE = 1000000000 };

/* The runs are rising and apart, and their counts mean nothing. */
struct file_diff {
    const char *name; /* the new one */
    const char *path; /* for the caller */
    line_runs added;
    line_runs replaced;  /* in the old file: removed lines, and those around an insertion */
    uint64_t added_text; /* the sum of diff_line_hash() over the added lines */
    bool is_binary;      /* git left its lines out */
};

/* {0} is empty. Deleted files are left out. */
struct unified_diff {
    VEC(struct file_diff) files;
    struct arena arena;
};

MUST_USE pk_error *unified_diff_parse(struct str text, struct unified_diff *diff);
void unified_diff_free(struct unified_diff *diff);

static inline uint64_t diff_line_hash(struct str line)
{
    line = str_trim(line);
    return hash_bytes(line.data, line.size);
}

#endif
