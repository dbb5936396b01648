#include "os/backend.h"
#include "os/libc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* macOS refuses a transfer of 2 GiB or more. */
enum { MAX_TRANSFER = 1 << 30 };

static int outcome(int result)
{
    return result < 0 ? errno : 0;
}

static int convert_status(const struct stat *native, struct os_status *status)
{
    *status = (struct os_status){.kind = S_ISREG(native->st_mode)   ? OS_REGULAR
                                         : S_ISDIR(native->st_mode) ? OS_DIRECTORY
                                                                    : OS_STREAM,
                                 .size = (uint64_t)native->st_size,
                                 .modified = ((uint64_t)native->st_mtim.tv_sec * 1000000000) +
                                             (uint64_t)native->st_mtim.tv_nsec,
                                 .identity = {(uint64_t)native->st_dev, native->st_ino}};
    return 0;
}

int os_stat(const char *path, struct os_status *status)
{
    struct stat native;
    *status = (struct os_status){0};
    return stat(path, &native) ? errno : convert_status(&native, status);
}

int os_fstat(int fd, struct os_status *status)
{
    struct stat native;
    *status = (struct os_status){0};
    return fstat(fd, &native) ? errno : convert_status(&native, status);
}

int os_make_directory(const char *path)
{
    return outcome(mkdir(path, 0777));
}

int os_remove(const char *path)
{
    return outcome(remove(path));
}

int os_rename(const char *from, const char *to)
{
    return outcome(rename(from, to));
}

int os_real_path(const char *path, char **real)
{
    return (*real = realpath(path, NULL)) ? 0 : errno;
}

int os_current_directory(char **path)
{
    return (*path = getcwd(NULL, 0)) ? 0 : errno;
}

int os_list_unsorted(const char *path, struct os_listing *listing)
{
    DIR *directory = opendir(path);
    if (!directory)
        return errno;
    int failure = 0;
    while (!failure) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            failure = errno;
            break;
        }
        failure = os_listing_add(listing, entry->d_name,
                                 entry->d_type == DT_REG   ? OS_REGULAR
                                 : entry->d_type == DT_DIR ? OS_DIRECTORY
                                                           : OS_UNKNOWN);
    }
    closedir(directory);
    return failure;
}

int os_open(const char *path, int *fd)
{
    while ((*fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 && errno == EINTR)
        ;
    return outcome(*fd);
}

int os_duplicate(int original, int *fd)
{
    return outcome(*fd = fcntl(original, F_DUPFD_CLOEXEC, OS_STDERR + 1));
}

const char *os_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

int os_open_temporary(int *fd)
{
    *fd = -1;
    char *path = os_format("%s/profkit-XXXXXX", os_temporary_directory());
    int failure = path ? outcome(*fd = mkostemp(path, O_CLOEXEC)) : ENOMEM;
    if (!failure)
        unlink(path);
    free(path);
    return failure;
}

int os_close(int fd)
{
    return fd < 0 ? 0 : outcome(close(fd));
}

static size_t transfer_size(size_t left)
{
    return left < MAX_TRANSFER ? left : MAX_TRANSFER;
}

/* Without an offset, it reads at the file's own position. */
static int read_fully(int fd, const uint64_t *offset, char *to, size_t size, size_t *got)
{
    for (*got = 0; *got < size;) {
        size_t step = transfer_size(size - *got);
        ssize_t result = offset ? pread(fd, to + *got, step, (off_t)(*offset + *got))
                                : read(fd, to + *got, step);
        if (result == 0)
            break;
        if (result > 0)
            *got += (size_t)result;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int os_read(int fd, void *to, size_t size, size_t *got)
{
    return read_fully(fd, NULL, to, size, got);
}

int os_read_at(int fd, uint64_t offset, void *to, size_t size, size_t *got)
{
    return read_fully(fd, &offset, to, size, got);
}

static int write_fully(int fd, const char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t result = write(fd, data + done, transfer_size(size - done));
        if (result >= 0)
            done += (size_t)result;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static void discard_pending_signal(int number)
{
    sigset_t set;
    if (sigpending(&set) || !sigismember(&set, number))
        return;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigwait(&set, &number);
}

/* The signals' handlers are the host program's, so they are held off for this thread alone. */
int os_write(int fd, const void *data, size_t size)
{
    if (!size)
        return 0;
#ifdef F_SETNOSIGPIPE
    (void)fcntl(fd, F_SETNOSIGPIPE, 1); /* macOS would send the signal to any thread */
#endif
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    int failure = write_fully(fd, data, size);
    int raised = failure == EPIPE ? SIGPIPE : failure == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&before, raised))
        discard_pending_signal(raised);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

int os_rewind(int fd)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? errno : 0;
}
