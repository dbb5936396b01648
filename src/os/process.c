/* The streams of a child are temporary files, so that neither side can block the other. */
#include "os/process.h"

#include "os/backend.h"
#include "os/libc.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int read_back(int fd, char **text, size_t *size)
{
    int failure = os_rewind(fd);
    return failure ? failure : os_read_all(fd, text, size);
}

static int run_on(struct os_run *run, int streams[3])
{
    int failure;
    if ((failure = os_open_temporary(&streams[OS_STDIN])) ||
        (failure = os_write(streams[OS_STDIN], run->input, run->input_size)) ||
        (failure = os_rewind(streams[OS_STDIN])) ||
        (failure = os_open_temporary(&streams[OS_STDOUT])) ||
        (failure = run->captures_errors ? os_open_temporary(&streams[OS_STDERR])
                                        : os_duplicate(OS_STDERR, &streams[OS_STDERR])))
        return failure == ENOENT ? ENOTDIR : failure; /* ENOENT would blame the program */
    if ((failure = os_spawn_and_wait(run->argv, streams, &run->status)) ||
        (failure = read_back(streams[OS_STDOUT], &run->output, &run->output_size)))
        return failure;
    return run->captures_errors ? read_back(streams[OS_STDERR], &run->errors, &run->errors_size)
                                : 0;
}

int os_run(struct os_run *run)
{
    int streams[3] = {-1, -1, -1};
    int failure = run_on(run, streams);
    for (int i = 0; i < 3; i++)
        os_close(streams[i]);
    return failure;
}

void os_run_free(struct os_run *run)
{
    free(run->output);
    free(run->errors);
    run->output = run->errors = NULL;
}

int os_find_other_program(const char *name, char **path)
{
    for (const char *list = os_getenv("PATH"); list;) {
        const char *end = strchr(list, OS_PATH_LIST_SEPARATOR);
        int size = (int)(end ? (size_t)(end - list) : strlen(list));
        *path = os_format("%.*s/%s%s", size ? size : 1, size ? list : ".", name,
                          os_program_suffix(name));
        if (!*path)
            return ENOMEM;
        if (os_is_other_program(*path))
            return 0;
        free(*path);
        list = end ? end + 1 : NULL;
    }
    *path = NULL;
    return ENOENT;
}
