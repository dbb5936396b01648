/* Telling whether a raw file is finished, which is when no process can still change it. */
#ifndef OPS_COLLECT_WRITERS_H
#define OPS_COLLECT_WRITERS_H

#include "ops/collect/directory.h"

/*
 * Sets is_finished[i] for each of the directory's listed files. A file whose size or time differs
 * from the listed one is not finished.
 */
MUST_USE pk_error *find_finished_files(const struct directory *directory, bool *is_finished);

#endif
