/* Finding the files that hold a binary's DWARF. Nothing goes to the network. */
#ifndef FORMATS_OBJECT_DEBUG_SEARCH_H
#define FORMATS_OBJECT_DEBUG_SEARCH_H

#include "formats/object/object.h"

/*
 * Opens the file at `path`, and refuses one of another build. Without a path it looks where GDB
 * does, and leaves *file closed if it finds none.
 */
MUST_USE pk_error *open_separate_debug_file(const struct object *binary, const char *path,
                                            struct object *file);

/* Looks where the compiler wrote a .dwo file, then beside the binary. *path ends in a NUL. */
bool find_split_file(const char *binary_path, const char *build_directory, const char *name,
                     struct buffer *path);

#endif
