#include "os/posix/rights.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* POSIX has no calls for ACLs, and without its ACL a file's mode gives the group too much. */
#if defined(__linux__)
#include <sys/xattr.h>

enum { MAX_ATTRIBUTE_SIZE = 4096 };

static bool copy_attribute(int from, int to, const char *name)
{
    char value[MAX_ATTRIBUTE_SIZE], present[MAX_ATTRIBUTE_SIZE];
    ssize_t size = fgetxattr(from, name, value, sizeof value);
    if (size < 0)
        return false;
    /* A security label may be the same already, and not ours to set. */
    return (fgetxattr(to, name, present, sizeof present) == size &&
            memcmp(value, present, (size_t)size) == 0) ||
           fsetxattr(to, name, value, (size_t)size, 0) == 0;
}

static bool copy_attributes(int from, int to)
{
    char names[MAX_ATTRIBUTE_SIZE];
    ssize_t size = flistxattr(from, names, sizeof names);
    if (size < 0)
        return errno == ENOTSUP;
    (void)fremovexattr(to, "system.posix_acl_access"); /* inherited from the directory */
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        if (!copy_attribute(from, to, name))
            return false;
    return true;
}
#elif defined(__APPLE__)
#include <copyfile.h>

static bool copy_attributes(int from, int to)
{
    return fcopyfile(from, to, NULL, COPYFILE_ACL) == 0;
}
#else
static bool copy_attributes(int from, int to)
{
    return true;
}
#endif

bool os_copy_rights(int from, const struct stat *from_status, int to)
{
    struct stat now;
    if (fstat(to, &now))
        return false;
    mode_t mode = from_status->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    bool has_owner = now.st_uid == from_status->st_uid && now.st_gid == from_status->st_gid;
    return (has_owner || !fchown(to, from_status->st_uid, from_status->st_gid)) &&
           copy_attributes(from, to) && !fchmod(to, mode);
}
