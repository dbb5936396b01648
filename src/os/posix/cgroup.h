/* The limits that a container puts on the process. A system without cgroups has none. */
#ifndef OS_POSIX_CGROUP_H
#define OS_POSIX_CGROUP_H

#include <stdint.h>

enum cgroup_resource { CGROUP_CORES, CGROUP_MEMORY };

/* Whole cores, rounded up, or bytes; UINT64_MAX if unlimited. `root` is "" except in tests. */
uint64_t cgroup_limit(const char *root, enum cgroup_resource resource);

#endif
