/* Finding programs: among the files of a build directory, and by build id. */
#ifndef OBJECT_SEARCH_H
#define OBJECT_SEARCH_H

#include "object/object.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* Reads a file's first *size bytes, and lowers *size if the file is shorter. */
MUST_USE pk_error *read_file_start(const char *path, char *bytes, size_t *size);

/*
 * Whether a regular file is a linked program or shared library with a section of this role, in any
 * of its slices. Most other files, among them objects and archives, cost one read of 64 bytes.
 * Fails if the file cannot be read, or if it starts as a program and its headers are damaged.
 */
MUST_USE pk_error *program_has_role(const char *path, enum section_role role, bool *has);

/*
 * Looks for DIRECTORY/.build-id/ab/cdef.debug, and then for the same without ".debug". The id is
 * not empty. Leaves a path that ends in a NUL. After false, ask buffer_check().
 */
bool find_by_build_id(const char *directory, struct str build_id, struct buffer *path);

#endif
