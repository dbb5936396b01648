#include "dwarf/debuginfod.h"

#include "os/file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#define LOAD(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* Linking libdebuginfod would add several times our own start-up time to every command. */
pk_error *find_by_debuginfod(struct str build_id, char **path)
{
    *path = NULL;
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    __auto_type begin = library ? LOAD(library, debuginfod_begin) : NULL;
    __auto_type find = library ? LOAD(library, debuginfod_find_debuginfo) : NULL;
    __auto_type end = library ? LOAD(library, debuginfod_end) : NULL;
    if (library)
        dlclose(library);
    if (!begin || !find || !end)
        return error_new(PK_UNSUPPORTED, "cannot load " DEBUGINFOD_SONAME
                                         "; install elfutils' debuginfod client library");
    debuginfod_client *client = begin();
    TRY_ALLOC(client);
    int result = find(client, (const unsigned char *)build_id.data, (int)build_id.size, path);
    end(client);
    if (result >= 0)
        os_close(result);
    /* ENOSYS: no server is named. */
    if (result >= 0 || result == -ENOENT || result == -ENOSYS)
        return NULL;
    return error_from_errno(-result, NULL, "download the program from $DEBUGINFOD_URLS");
}
