#include "ops/record/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

bool read_process_memory(pid_t pid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size};
    struct iovec remote = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool proc_read(int directory, pid_t id, const char *name, char *text, size_t size)
{
    char path[64];
    (void)snprintf(path, sizeof path, "%s%d/%s", directory == AT_FDCWD ? "/proc/" : "", id, name);
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

uint64_t proc_status(pid_t id, const char *field, int base)
{
    char text[8192], key[32];
    int length = snprintf(key, sizeof key, "\n%s:", field);
    const char *line =
        proc_read(AT_FDCWD, id, "status", text, sizeof text) ? strstr(text, key) : NULL;
    return line ? strtoull(line + length, NULL, base) : 0;
}
