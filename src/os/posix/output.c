/*
 * The output's directory is held open and all names are relative to it, so that a change of the
 * working directory before the commit does no harm.
 */
#include "os/output.h"

#include "os/backend.h"
#include "os/posix/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef O_PATH
#define O_LOOKUP O_PATH
#else
#define O_LOOKUP O_RDONLY
#endif

enum { MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000, NEW_FILE_MODE = 0666 };

struct os_output {
    int fd;                  /* takes the writes */
    int old;                 /* the regular file that is there already, open for writing, or -1 */
    int directory;           /* where a rename can put the new file in place, or -1 */
    char name[NAME_MAX + 1]; /* in that directory */
    char temporary[64];      /* the new file's name there; empty while it has none */
};

static void close_once(int *fd)
{
    os_close(*fd);
    *fd = -1;
}

/* Moves (directory, name) to `path`, which is relative to the present directory. */
static int step_to(struct os_output *output, char *path)
{
    char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    memcpy(output->name, name, strlen(name) + 1);
    if (slash)
        slash[1] = '\0';
    int directory = openat(output->directory < 0 ? AT_FDCWD : output->directory, slash ? path : ".",
                           O_LOOKUP | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return errno;
    os_close(output->directory);
    output->directory = directory;
    return 0;
}

static bool lists_descriptors(int directory)
{
    struct stat own, known;
    return !fstat(directory, &own) &&
           (!stat("/dev/fd", &known) || !stat("/proc/self/fd", &known)) &&
           own.st_dev == known.st_dev;
}

/* Follows symbolic links, dangling ones too. /dev/fd/N names an open file, not a place. */
static int find_place(struct os_output *output, const char *given, bool *is_descriptor)
{
    char path[PATH_MAX + 1];
    if (snprintf(path, sizeof path, "%s", given) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int links = 0; links < MAX_LINKS; links++) {
        int failure = step_to(output, path);
        if (failure)
            return failure;
        *is_descriptor = !output->name[strspn(output->name, "0123456789")] &&
                         lists_descriptors(output->directory);
        ssize_t size = readlinkat(output->directory, output->name, path, PATH_MAX);
        if (size < 0 || *is_descriptor)
            return 0;
        path[size] = '\0';
    }
    return ELOOP;
}

/* Gives the open file a temporary name or, if none is open, creates one with such a name. */
static int take_temporary_name(struct os_output *output)
{
    static atomic_uint serial;
    char self[32];
    (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    int failure = EEXIST;
    for (int attempt = 0; failure == EEXIST && attempt < MAX_NAME_ATTEMPTS; attempt++) {
        (void)snprintf(output->temporary, sizeof output->temporary, ".profkit-%d-%u.tmp", getpid(),
                       serial++);
        int result =
            output->fd >= 0
                ? linkat(AT_FDCWD, self, output->directory, output->temporary, AT_SYMLINK_FOLLOW)
                : (output->fd = openat(output->directory, output->temporary,
                                       O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE));
        failure = result < 0 ? errno : 0;
    }
    if (failure)
        output->temporary[0] = '\0';
    return failure;
}

static int create_in_directory(struct os_output *output)
{
#ifdef PROFKIT_LINUX
    /* A nameless file leaves nothing behind after a kill. Naming it later needs /proc. */
    if (access("/proc/self/fd", X_OK) == 0)
        output->fd = openat(output->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, NEW_FILE_MODE);
#endif
    return output->fd >= 0 ? 0 : take_temporary_name(output);
}

/* The new file stays open, so the commit can still copy it. */
static void give_up_renaming(struct os_output *output)
{
    if (output->temporary[0])
        unlinkat(output->directory, output->temporary, 0);
    output->temporary[0] = '\0';
    close_once(&output->directory);
}

static int stage_over_old_file(struct os_output *output)
{
    struct stat old;
    if (fstat(output->old, &old))
        return errno;
    int failure = output->directory < 0 ? EPERM : create_in_directory(output);
    if (!failure && old.st_nlink == 1 && os_copy_rights(output->old, &old, output->fd))
        return 0;
    give_up_renaming(output);
    bool is_closed_directory = failure == EACCES || failure == EPERM || failure == EROFS;
    return is_closed_directory ? os_open_temporary(&output->fd) : failure;
}

/* `>> log` and `{ echo title; profkit ...; } > file` must keep what the stream holds already. */
static bool continues_stream(const struct os_output *output, const char *path, int *fd)
{
    struct os_status named, own;
    *fd = (int)strtol(output->name, NULL, 10);
    if (os_stat(path, &named) || os_fstat(*fd, &own) ||
        !os_same_identity(named.identity, own.identity))
        return false;
    return (fcntl(*fd, F_GETFL) & O_APPEND) || (*fd <= OS_STDERR && lseek(*fd, 0, SEEK_CUR) > 0);
}

static int open_for_writing(const char *path, int *fd)
{
    while ((*fd = open(path, O_WRONLY | O_CLOEXEC)) < 0 && errno == EINTR)
        ;
    return *fd < 0 ? errno : 0;
}

int os_output_open(const char *path, struct os_output **result, const char **action)
{
    struct os_output *output = *result = malloc(sizeof *output);
    *action = "open the output";
    if (!output)
        return ENOMEM;
    *output = (struct os_output){.fd = -1, .old = -1, .directory = -1};
    if (strcmp(path, "-") == 0)
        return os_duplicate(OS_STDOUT, &output->fd);
    struct os_status status;
    bool exists = !os_stat(path, &status), is_descriptor = false;
    if (exists && status.kind != OS_REGULAR)
        return open_for_writing(path, &output->fd);

    *action = "open the output's directory";
    int stream, failure = find_place(output, path, &is_descriptor);
    if (failure)
        return failure;
    *action = "open the output";
    if (is_descriptor) {
        close_once(&output->directory);
        if (continues_stream(output, path, &stream))
            return os_duplicate(stream, &output->fd);
    }
    if ((exists || is_descriptor) && (failure = open_for_writing(path, &output->old)))
        return failure;
    *action = "create a file in the output's directory";
    return output->old < 0 ? create_in_directory(output) : stage_over_old_file(output);
}

int os_output_fd(const struct os_output *output)
{
    return output->fd;
}

bool os_output_is_staged(const struct os_output *output)
{
    return output->directory >= 0 || output->old >= 0;
}

/* Network file systems report a full disk only when some descriptor of the file is closed. */
static int finish_writing(int fd, bool durably)
{
    if (durably && fsync(fd))
        return errno;
    int copy, failure = os_duplicate(fd, &copy);
    return failure ? failure : os_close(copy);
}

static int sync_directory(int lookup)
{
    int directory = openat(lookup, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int failure = directory < 0 || fsync(directory) ? errno : 0;
    os_close(directory);
    return failure;
}

/* Claims the room first, so that a full disk leaves the old content whole. */
static int copy_over_old_file(const struct os_output *output, bool durably)
{
    struct stat finished, old;
    if (fstat(output->fd, &finished) || fstat(output->old, &old))
        return errno;
    int failure = 0;
#ifndef __APPLE__
    if (finished.st_size > old.st_size)
        failure = posix_fallocate(output->old, old.st_size, finished.st_size - old.st_size);
#endif
    if (failure == ENOSPC || failure == EDQUOT)
        return ftruncate(output->old, old.st_size) ? errno : failure;
    if ((failure = os_rewind(output->old)) || (failure = os_copy_content(output->fd, output->old)))
        return failure;
    return ftruncate(output->old, finished.st_size) ? errno : finish_writing(output->old, durably);
}

int os_output_commit(struct os_output *output, bool durably, const char **action)
{
    *action = "write the output";
    if (output->directory < 0)
        return output->old < 0 ? 0 : copy_over_old_file(output, durably);
    int failure = finish_writing(output->fd, durably);
    if (failure || (!output->temporary[0] && (failure = take_temporary_name(output))))
        return failure;
    *action = "replace the output";
    if (renameat(output->directory, output->temporary, output->directory, output->name)) {
        failure = errno;
        bool is_pinned =
            failure == EBUSY || failure == EPERM || failure == EACCES || failure == EXDEV;
        give_up_renaming(output);
        return is_pinned && output->old >= 0 ? copy_over_old_file(output, durably) : failure;
    }
    output->temporary[0] = '\0';
    *action = "sync the output's directory";
    return durably ? sync_directory(output->directory) : 0;
}

void os_output_close(struct os_output *output)
{
    if (!output)
        return;
    give_up_renaming(output);
    os_close(output->fd);
    os_close(output->old);
    free(output);
}
