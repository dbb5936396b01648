/* Where the directory of a collection goes, and which outputs a collection refuses. */
#ifndef OPS_COLLECT_LOCATION_H
#define OPS_COLLECT_LOCATION_H

#include "ops/collect/directory.h"

/* Sets the directory's path and link. `work_directory` may be NULL. */
MUST_USE pk_error *locate_directory(struct directory *directory, const char *output,
                                    const char *work_directory);

#endif
