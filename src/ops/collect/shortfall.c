#include "ops/collect/shortfall.h"

#include "base/str.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { NUMBERS_SIZE = 64 };

pk_error *shortfall_read(const char *path, struct shortfall *shortfall)
{
    *shortfall = (struct shortfall){0};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? NULL : error_from_errno(errno, path, "open the file");
    char bytes[NUMBERS_SIZE];
    ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    /* On a full disk the file stays empty, which still counts. */
    struct str text = {bytes, (size_t)MAX(size, 0)};
    shortfall->is_unknown =
        !(str_take_u64(&text, &shortfall->skipped) && str_skip(&text, STR(" of ")) &&
          str_take_u64(&text, &shortfall->files));
    return NULL;
}

void shortfall_write(const char *path, struct shortfall shortfall)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd < 0)
        return;
    if (shortfall.is_unknown)
        (void)dprintf(fd, "counts were lost or doubled\n");
    else
        (void)dprintf(fd, "%" PRIu64 " of %" PRIu64 " raw profiles could not be counted\n",
                      shortfall.skipped, shortfall.files);
    fsync(fd);
    close(fd);
}
