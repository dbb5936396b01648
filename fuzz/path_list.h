/* For the targets whose input names files: they run in a small folder and stay inside it. */
#ifndef FUZZ_PATH_LIST_H
#define FUZZ_PATH_LIST_H

#include "base/memory.h"
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LIST_NAME "the list under test"

static inline void write_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size || close(fd))
        abort();
}

/* Whether the text can name a file outside the folder, or standard input. */
static inline bool may_reach_out(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = NULL;
    return succeeds(pk_input_read_text(&(pk_input){.data = data, .size = size}, &text)) &&
           strpbrk(text, "/.-");
}

/* Calls `parse` in a new folder, where the input is the file LIST_NAME. */
static inline int parse_in_folder(const uint8_t *data, size_t size, void (*parse)(void))
{
    static const char *const files[] = {"a", "b c", "2,a", LIST_NAME};
    if (!size || may_reach_out(data, size))
        return -1;
    char folder[] = P_tmpdir "/profkit-fuzz-XXXXXX";
    int home = open(".", O_PATH | O_CLOEXEC);
    if (home < 0 || !mkdtemp(folder) || chdir(folder))
        abort();
    for (size_t i = 0; i + 1 < COUNT_OF(files); i++)
        write_file(files[i], "x 'y z'", strlen("x 'y z'"));
    write_file(LIST_NAME, data, size);
    parse();
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i]);
    if (fchdir(home) || rmdir(folder) || close(home))
        abort();
    return 0;
}

#endif
