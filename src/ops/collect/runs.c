#include "ops/collect/runs.h"

#include "base/buffer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The sticky bit outlasts a kill of this process, and needs no room on the disk. */
enum { HAS_COUNTS = S_ISVTX };

void runs_note_counts(const struct directory *directory, const struct raw_file *file)
{
    struct str name = str_of(raw_file_own_name(file));
    uint64_t pid;
    if (!str_take_u64(&name, &pid))
        return;
    char path[sizeof RUNS_DIRECTORY "/" + MAX_DECIMAL_SIZE];
    (void)snprintf(path, sizeof path, RUNS_DIRECTORY "/%" PRIu64, pid);
    fchmodat(directory->fd, path, S_IRWXU | S_IRWXG | S_IRWXO | HAS_COUNTS, 0);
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
        if (is_digit(*entry->d_name))
            unlinkat(listing_fd(listing), entry->d_name, AT_REMOVEDIR);
    unlinkat(directory->fd, RUNS_DIRECTORY, AT_REMOVEDIR);
}
