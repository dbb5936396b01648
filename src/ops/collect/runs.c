#include "ops/collect/runs.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNTED "counted"

enum {
    HAS_COUNTS = S_ISVTX, /* it outlasts a kill of this process, and needs no room on the disk */
    FLAGGED_MODE = S_IRWXU | HAS_COUNTS,
    RUN_PATH_SIZE = sizeof RUNS_DIRECTORY "/old-" + MAX_DECIMAL_SIZE,
    EXCHANGE = 2, /* RENAME_EXCHANGE */
};

static void remove_entry(int parent, const char *name)
{
    if (unlinkat(parent, name, 0))
        unlinkat(parent, name, AT_REMOVEDIR);
}

/* The run of a raw file's name, after `lead`. */
static bool name_run(const char *lead, const char *file, char path[RUN_PATH_SIZE])
{
    struct str name = str_of(raw_file_own_name(&(struct raw_file){.name = file}));
    uint64_t pid;
    return str_take_u64(&name, &pid) &&
           snprintf(path, RUN_PATH_SIZE, RUNS_DIRECTORY "/%s%" PRIu64, lead, pid) > 0;
}

void runs_note_counts(const struct directory *directory, const struct raw_file *file)
{
    char path[RUN_PATH_SIZE];
    if (name_run("", file->name, path))
        fchmodat(directory->fd, path, FLAGGED_MODE, 0);
}

void runs_shrink(const struct directory *directory, const char *file)
{
    int parent = directory->fd;
    char path[RUN_PATH_SIZE];
    char scratch[RUN_PATH_SIZE];
    if (!name_run("", file, path) || !name_run("old-", file, scratch))
        return;
    /* While it is open, its block is not freed under the lock that starting programs wait for. */
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    if ((!mkdirat(parent, RUNS_DIRECTORY "/" COUNTED, FLAGGED_MODE) || errno == EEXIST) &&
        !symlinkat(COUNTED, parent, scratch)) {
        /* The system call, since not every C library has a function for it. */
        (void)syscall(SYS_renameat2, parent, scratch, parent, path, EXCHANGE);
        remove_entry(parent, scratch);
    }
    close(fd);
}

bool runs_is_placeholder(const struct raw_file *file)
{
    struct str name = str_of(file->name);
    return !file->status.st_size && str_take_u64(&name, &(uint64_t){0}) &&
           str_equal(name, STR(".profraw"));
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

pk_error *runs_find_lost(const struct directory *directory, pid_list *lost)
{
    SCOPED(listing_close) DIR *listing = listing_open(directory->fd, RUNS_DIRECTORY);
    uint64_t pid;
    struct stat status;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (str_to_u64(str_of(entry->d_name), &pid) &&
            !fstatat(listing_fd(listing), entry->d_name, &status, 0) &&
            !(status.st_mode & HAS_COUNTS))
            TRY_ALLOC(vec_push(lost, (pid_t)pid));
    if (lost->count)
        qsort(lost->items, lost->count, sizeof *lost->items, by_value);
    return NULL;
}

void runs_remove(const struct directory *directory)
{
    SCOPED(listing_close) DIR *listing = listing_open(directory->fd, RUNS_DIRECTORY);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.')
            remove_entry(listing_fd(listing), entry->d_name);
    unlinkat(directory->fd, RUNS_DIRECTORY, AT_REMOVEDIR);
}
