/* Finding a file by its build id. Each leaves *path NULL if there is none; the caller frees it. */
#ifndef FORMATS_CORRELATE_FETCH_H
#define FORMATS_CORRELATE_FETCH_H

#include "base/error.h"
#include "base/str.h"

MUST_USE pk_error *find_in_directory(const char *directory, struct str build_id, char **path);
/* Downloads into the debuginfod client's cache. Nothing else in the library uses the network. */
MUST_USE pk_error *find_by_debuginfod(struct str build_id, char **path);

#endif
