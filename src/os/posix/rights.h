/* Giving a new file the rights of the one that it replaces. */
#ifndef OS_POSIX_RIGHTS_H
#define OS_POSIX_RIGHTS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Copies the owner, group, mode, ACL and other attributes. False if any could not be copied. */
bool os_copy_rights(int from, const struct stat *from_status, int to);

#endif
