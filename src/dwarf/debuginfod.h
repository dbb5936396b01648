/* Asking debuginfod servers for a program. Nothing else in the library uses the network. */
#ifndef DWARF_DEBUGINFOD_H
#define DWARF_DEBUGINFOD_H

#include "base/error.h"
#include "base/str.h"

/* Downloads into the client's cache. The caller frees *path, which is NULL if no server has it. */
MUST_USE pk_error *find_by_debuginfod(struct str build_id, char **path);

#endif
