/* Finding the files that hold a binary's DWARF. Nothing goes to the network. */
#ifndef DWARF_DEBUG_SEARCH_H
#define DWARF_DEBUG_SEARCH_H

#include "object/object.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/*
 * Opens the file at `path`, and refuses one of another build. Without a path it looks where GDB
 * does, and leaves *file closed if it finds none.
 */
MUST_USE pk_error *open_separate_debug_file(const struct object *binary, const char *path,
                                            struct object *file);

/* These two leave a path that ends in a NUL. After false, ask buffer_check(). */

/* Looks for DIRECTORY/.build-id/ab/cdef.debug. The id is not empty. */
bool find_by_build_id(const char *directory, struct str build_id, struct buffer *path);
/* Looks where the compiler wrote a .dwo file, then beside the binary. */
bool find_split_file(const char *binary_path, const char *build_directory, const char *name,
                     struct buffer *path);

#endif
