/*
 * Each line of /proc/self/cgroup is "ID:CONTROLLERS:PATH", with no controllers in version 2. A
 * limit may stand in the group or in any group above it. A container often sees the host's PATH
 * but has its own group mounted as the top, which the walk upwards reaches too.
 */
#include "os/posix/cgroup.h"

#include "os/file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct hierarchy {
    enum cgroup_resource resource;
    const char *controller, *limit_file;
    const char *period_file; /* NULL: a period, if any, follows the limit */
} hierarchies[] = {
    {CGROUP_CORES, "", "cpu.max", NULL},
    {CGROUP_CORES, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
    {CGROUP_MEMORY, "", "memory.max", NULL},
    {CGROUP_MEMORY, "memory", "memory.limit_in_bytes", NULL},
};

/* The text is empty if the file cannot be read. */
static void read_text(const char *directory, const char *name, char *text, size_t room)
{
    char path[PATH_MAX];
    int fd = -1;
    size_t size = 0;
    if (snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX && !os_open(path, &fd))
        (void)os_read(fd, text, room - 1, &size);
    os_close(fd);
    text[size] = '\0';
}

static uint64_t limit_of_group(const char *directory, const struct hierarchy *hierarchy)
{
    char text[64], *rest;
    read_text(directory, hierarchy->limit_file, text, sizeof text);
    if (*text < '1' || *text > '9')
        return UINT64_MAX; /* "max" or "-1" */
    uint64_t limit = strtoull(text, &rest, 10);
    if (hierarchy->period_file)
        read_text(directory, hierarchy->period_file, rest = text, sizeof text);
    uint64_t period = strtoull(rest, NULL, 10);
    return period ? ((limit - 1) / period) + 1 : limit;
}

static uint64_t limit_along_path(const char *root, const char *group,
                                 const struct hierarchy *hierarchy)
{
    char directory[PATH_MAX];
    int size = snprintf(directory, sizeof directory, "%s/sys/fs/cgroup/%s%s", root,
                        hierarchy->controller, strcmp(group, "/") == 0 ? "" : group);
    if (size >= PATH_MAX)
        return UINT64_MAX;
    char *below_top = directory + size - (strcmp(group, "/") == 0 ? 0 : strlen(group));
    uint64_t least = UINT64_MAX;
    for (char *end = directory + size; end; end = strrchr(below_top, '/')) {
        *end = '\0';
        uint64_t limit = limit_of_group(directory, hierarchy);
        least = limit < least ? limit : least;
    }
    return least;
}

static bool has_controller(const char *list, const char *controller)
{
    for (size_t size;; list += size + 1) {
        size = strcspn(list, ",:");
        if (size == strlen(controller) && memcmp(list, controller, size) == 0)
            return true;
        if (list[size] != ',')
            return false;
    }
}

uint64_t cgroup_limit(const char *root, enum cgroup_resource resource)
{
    char text[8192], *rest;
    read_text(root, "proc/self/cgroup", text, sizeof text);
    uint64_t least = UINT64_MAX;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *controllers = strchr(line, ':');
        const char *group = controllers ? strchr(controllers + 1, ':') : NULL;
        for (size_t i = 0; group && i < sizeof hierarchies / sizeof *hierarchies; i++) {
            if (hierarchies[i].resource != resource ||
                !has_controller(controllers + 1, hierarchies[i].controller))
                continue;
            uint64_t limit = limit_along_path(root, group + 1, &hierarchies[i]);
            least = limit < least ? limit : least;
        }
    }
    return least;
}
