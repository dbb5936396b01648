/* The source files and directories that a report is limited to. */
#ifndef CLI_COV_SOURCES_H
#define CLI_COV_SOURCES_H

#include "common/cli.h"

/* {0} has none, and holds every file. */
struct sources {
    struct words given;
    bool *has_matched;         /* for each of those */
    struct source_path *paths; /* sorted; each as it was spelled, and without its links */
    size_t path_count;
    const char *current_directory;
};

void sources_init(struct sources *sources, struct words given);
/* Whether a file, as it was recorded or as it is found now, is one of them or lies in one. */
bool sources_hold(struct sources *sources, const char *path, const char *local_path);
/*
 * Warns of those that held no file. If all are slips, such as a program without -object, they limit
 * nothing: then they are dropped, and this gives true.
 */
bool sources_review(struct sources *sources);
/* The coverage's files in llvm-cov's order: as given, and each directory as the system lists it. */
size_t *sources_order(const struct sources *sources, const pk_coverage *coverage);
/* For -dump-collected-paths. */
void sources_print(const struct sources *sources);

#endif
