/*
 * The file OUT.collect-incomplete says that counts are missing from OUT for good, so that resuming
 * does not turn a failure into a success. It lies beside the output, since the directory may be
 * gone.
 */
#ifndef OPS_COLLECT_SHORTFALL_H
#define OPS_COLLECT_SHORTFALL_H

#include "base/error.h"

#define SHORTFALL_SUFFIX ".collect-incomplete"

/* {0} is none. */
struct shortfall {
    uint64_t skipped, files; /* raw profiles; `files` includes the skipped ones */
    bool is_unknown;         /* nobody can say how much is wrong, so no limit allows it */
};

MUST_USE pk_error *shortfall_read(const char *path, struct shortfall *shortfall);
/* Where no file can be made, only this call's status tells of the shortfall. */
void shortfall_write(const char *path, struct shortfall shortfall);

#endif
