/* Paths as text, without a look at the file system. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include "base/buffer.h"

/* By the rules of POSIX or of Windows, because a program may have been built on either. */
bool path_is_absolute(struct str path);

/*
 * Replaces the buffer's content with DIRECTORY/PATH, or with PATH if `directory` is empty. Drops
 * ".", "NAME/..", doubled slashes and a last slash. A NUL follows, which the size does not count.
 * Beneath a root of Windows both slashes separate, and the result has the root's kind throughout.
 */
void path_join_normalized(struct buffer *to, struct str directory, struct str path);

#endif
