/* What the code that all systems share and the back ends in posix/ and windows/ ask of each other.
 */
#ifndef OS_BACKEND_H
#define OS_BACKEND_H

#include "os/file.h"

/* ---- Shared ---- */

/* Copies the name, and leaves . and .. out. */
int os_listing_add(struct os_listing *listing, const char *name, enum os_kind kind);
/* Appends the whole of one file to another. */
int os_copy_content(int from, int to);

/* ---- In each back end ---- */

/* Runs a program to its end on these standard streams. */
int os_spawn_and_wait(const char *const *argv, const int streams[3], int *status);
/* Whether the path is a program that can be run, and is not the running one. */
bool os_is_other_program(const char *path);
/* What the name lacks to be that of a program's file. */
const char *os_program_suffix(const char *name);
const char *os_strerror(int number, char *room, size_t size);

#endif
