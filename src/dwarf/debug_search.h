/* Finding the files that hold a binary's DWARF. Nothing goes to the network. */
#ifndef DWARF_DEBUG_SEARCH_H
#define DWARF_DEBUG_SEARCH_H

#include "object/object.h"

/*
 * Opens the file at `path`, and refuses one of another build. Without a path it looks where GDB
 * does, or for a Mach-O file in BINARY.dSYM, and leaves *file closed if it finds none.
 */
MUST_USE pk_error *open_separate_debug_file(const struct object *binary, const char *path,
                                            struct object *file);

/*
 * Opens the file into which dwz moved what `debug_file` shares with others. Leaves *file closed if
 * none is named. A missing one is an error, since names of functions would be lost.
 */
MUST_USE pk_error *open_supplementary_file(const struct object *debug_file, struct object *file);

/*
 * Looks where the compiler wrote a .dwo file, then beside the binary. Leaves a path that ends in a
 * NUL. After false, ask buffer_check().
 */
bool find_split_file(const char *binary_path, const char *build_directory, const char *name,
                     struct buffer *path);

#endif
