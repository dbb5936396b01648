#include "ops/collect/directory.h"

#include "base/buffer.h"
#include "base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SET_ASIDE "set-aside"

enum {
    /* Deleting a large file waits for the disk, longer than it takes to count it. */
    DELETING_THREADS = 16,
    FEWEST_FREE_BLOCKS = 4,
    WAS_FULL = S_ISVTX, /* a flag in the mode needs no room on the disk */
};

const char *directory_path(struct directory *directory, const char *name_format, ...)
{
    char name[PATH_MAX];
    va_list list;
    va_start(list, name_format);
    (void)vsnprintf(name, sizeof name, name_format, list);
    va_end(list);
    char *path = ARENA_ARRAY(&directory->arena, char, strlen(directory->path) + strlen(name) + 2);
    if (path)
        stpcpy(stpcpy(stpcpy(path, directory->path), "/"), name);
    return path;
}

const char *directory_sum_path(struct directory *directory, uint64_t batch)
{
    return directory_path(directory, "sum-%" PRIu64 ".profdata", batch);
}

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

static pk_error *failure(const struct directory *directory, const char *action)
{
    return error_from_errno(errno, directory->path, action);
}

DIR *listing_open(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing && fd >= 0)
        close(fd);
    return listing;
}

int listing_fd(DIR *listing)
{
    int fd = dirfd(listing);
    if (fd < 0)
        __builtin_unreachable(); /* it was opened from a descriptor */
    return fd;
}

void listing_close(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

pk_error *directory_open(struct directory *directory)
{
    if (mkdir(directory->path, S_IRWXU) && errno != EEXIST)
        return failure(directory, "create the directory for raw profiles");
    int fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return failure(directory, "use this as the directory for raw profiles");
    struct stat status;
    const char *refusal = NULL;
    if (fstat(fd, &status) || status.st_uid != geteuid())
        refusal = "another user owns it";
    else if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        refusal = "another collection is using it";
    if (refusal) {
        close(fd);
        return error_in_file(error_new(PK_IO, "%s; choose another output", refusal),
                             directory->path);
    }
    if (directory->fd >= 0)
        close(directory->fd);
    directory->fd = fd;
    return directory_scan(directory);
}

static void remove_link(const struct directory *directory)
{
    struct stat status;
    if (directory->link && !lstat(directory->link, &status) && S_ISLNK(status.st_mode))
        unlink(directory->link);
}

void directory_close(struct directory *directory)
{
    if (directory->fd >= 0) {
        if (!rmdir(directory->path))
            remove_link(directory);
        close(directory->fd);
    }
    free(directory->path);
    free(directory->link);
    vec_free(&directory->files);
    vec_free(&directory->spent);
    arena_free(&directory->arena);
}

bool directory_was_replaced(const struct directory *directory)
{
    struct stat ours;
    struct stat named;
    return !fstat(directory->fd, &ours) && !lstat(directory->path, &named) &&
           (ours.st_ino != named.st_ino || ours.st_dev != named.st_dev);
}

void directory_note_if_full(const struct directory *directory)
{
    struct statvfs disk;
    if (!fstatvfs(directory->fd, &disk) &&
        ((disk.f_blocks && (geteuid() ? disk.f_bavail : disk.f_bfree) < FEWEST_FREE_BLOCKS) ||
         (disk.f_files && disk.f_ffree < FEWEST_FREE_BLOCKS)))
        fchmodat(directory->fd, OWNER_FILE, S_IRUSR | S_IWUSR | WAS_FULL, 0);
}

bool directory_was_full(const struct directory *directory)
{
    struct stat status;
    return !fstatat(directory->fd, OWNER_FILE, &status, 0) && status.st_mode & WAS_FULL;
}

/* The N after a prefix, or 0. *name is left after it. */
static uint64_t take_batch(struct str *name, struct str prefix)
{
    uint64_t batch = 0;
    return str_skip(name, prefix) && str_take_u64(name, &batch) ? batch : 0;
}

static pk_error *delete_file(const struct directory *directory, const char *name)
{
    return unlinkat(directory->fd, name, 0) && errno != ENOENT ? failure(directory, "delete a file")
                                                               : NULL;
}

static pk_error *spend_sum(struct directory *directory, uint64_t batch)
{
    const char *path = directory_sum_path(directory, batch);
    TRY_ALLOC(path && (!batch || vec_push(&directory->spent, name_of(path))));
    return NULL;
}

static pk_error *note_entry(struct directory *directory, const char *name)
{
    struct raw_file file = {0};
    if (fstatat(directory->fd, name, &file.status, AT_SYMLINK_NOFOLLOW) ||
        !S_ISREG(file.status.st_mode))
        return NULL;
    directory->scanned_size += (uint64_t)file.status.st_size;
    directory->peak_size = MAX(directory->peak_size, directory->scanned_size);
    struct str rest = str_of(name);
    if (str_equal(rest, STR(OWNER_FILE))) {
        directory->has_owner = true;
        directory->owned_since = file.status.st_mtim;
    }
    if (str_ends_with(rest, STR(".profraw"))) {
        file.batch = take_batch(&rest, STR("taken-"));
        TRY_ALLOC((file.name = arena_string(&directory->arena, name, strlen(name))) &&
                  vec_push(&directory->files, file));
        return NULL;
    }
    if (str_starts_with(rest, STR(".profkit-")) && str_ends_with(rest, STR(".tmp")))
        return delete_file(directory, name); /* a sum whose writer was killed */
    uint64_t batch = take_batch(&rest, STR("sum-"));
    if (!str_equal(rest, STR(".profdata")))
        return NULL;
    TRY(spend_sum(directory, MIN(batch, directory->batch)));
    if (batch > directory->batch) {
        directory->batch = batch;
        directory->sum_size = (uint64_t)file.status.st_size;
    }
    return NULL;
}

static pk_error *spend_counted_files(struct directory *directory)
{
    size_t kept = 0;
    for (size_t i = 0; i < directory->files.count; i++) {
        struct raw_file file = directory->files.items[i];
        if (file.batch && file.batch <= directory->batch) {
            TRY_ALLOC(vec_push(&directory->spent, file.name));
        } else {
            directory->files.items[kept++] = file;
            directory->raw_size += (uint64_t)file.status.st_size;
        }
    }
    directory->files.count = kept;
    return NULL;
}

pk_error *directory_scan(struct directory *directory)
{
    arena_reset(&directory->arena);
    directory->files.count = directory->raw_size = directory->batch = directory->sum_size = 0;
    directory->spent.count = directory->scanned_size = 0;
    directory->has_owner = false;
    SCOPED(listing_close) DIR *listing = listing_open(directory->fd, ".");
    for (const struct dirent *entry; listing && (errno = 0, entry = readdir(listing));)
        TRY(note_entry(directory, entry->d_name));
    /* The command may have deleted the directory. */
    if (errno && errno != ENOENT && errno != ESTALE)
        return failure(directory, "list the directory");
    return spend_counted_files(directory);
}

struct deleting {
    const struct directory *directory;
    spent_file_hook *also;
};

static pk_error *delete_spent_file(void *context, size_t index, unsigned worker)
{
    const struct deleting *job = context;
    const char *name = job->directory->spent.items[index];
    if (job->also)
        job->also(job->directory, name);
    return delete_file(job->directory, name);
}

pk_error *directory_delete_spent(struct directory *directory, spent_file_hook *also)
{
    TRY(parallel_for(&(const pk_env){.threads = DELETING_THREADS}, directory->spent.count,
                     delete_spent_file, &(struct deleting){directory, also}));
    directory->spent.count = 0;
    return NULL;
}

const char *raw_file_own_name(const struct raw_file *file)
{
    struct str rest = str_of(file->name);
    while (take_batch(&rest, STR("taken-")) || take_batch(&rest, STR("late-")))
        str_skip(&rest, STR("-"));
    return rest.data;
}

/* Renames to LEAD + N + "-" + its own name, with the first N from `number` on that is free. */
static pk_error *move(struct directory *directory, const struct raw_file *file, const char *lead,
                      uint64_t number, const char **path)
{
    struct stat status;
    do
        TRY_ALLOC(*path = directory_path(directory, "%s%" PRIu64 "-%s", lead, number++,
                                         raw_file_own_name(file)));
    while (lstat(*path, &status) == 0);
    return renameat(directory->fd, file->name, AT_FDCWD, *path)
               ? failure(directory, "move a raw profile")
               : NULL;
}

pk_error *directory_take(struct directory *directory, struct raw_file *file)
{
    uint64_t batch = directory->batch + 1;
    if (file->batch == batch)
        return NULL;
    /* Files of one name are told apart after the N, which must be this sum's. */
    char lead[sizeof "taken--late-" + MAX_DECIMAL_SIZE];
    (void)snprintf(lead, sizeof lead, "taken-%" PRIu64 "-late-", batch);
    const char *path =
        directory_path(directory, "taken-%" PRIu64 "-%s", batch, raw_file_own_name(file));
    TRY_ALLOC(path);
    if (access(path, F_OK) == 0)
        TRY(move(directory, file, lead, 1, &path));
    else if (renameat(directory->fd, file->name, AT_FDCWD, path))
        return failure(directory, "move a raw profile");
    file->name = name_of(path);
    file->batch = batch;
    return NULL;
}

pk_error *directory_put_back(struct directory *directory, struct raw_file *file)
{
    const char *path;
    return file->batch ? move(directory, file, "late-", file->batch, &path) : NULL;
}

pk_error *directory_set_aside(struct directory *directory, const struct raw_file *file,
                              const char **path)
{
    if (mkdirat(directory->fd, SET_ASIDE, S_IRWXU) && errno != EEXIST)
        return failure(directory, "create the directory " SET_ASIDE);
    return move(directory, file, SET_ASIDE "/", file->batch, path);
}

/* Those of earlier collections stay until the user deletes them. A rename sets a file's ctime. */
uint64_t directory_count_set_aside(const struct directory *directory)
{
    SCOPED(listing_close) DIR *listing = listing_open(directory->fd, SET_ASIDE);
    uint64_t count = 0;
    struct stat status;
    for (const struct dirent *entry; directory->has_owner && listing && (entry = readdir(listing));)
        count += !fstatat(listing_fd(listing), entry->d_name, &status, 0) &&
                 S_ISREG(status.st_mode) &&
                 compare_times(status.st_ctim, directory->owned_since) > 0;
    return count;
}

pk_error *directory_mark_owned(struct directory *directory)
{
    if (directory->link) {
        remove_link(directory);
        /* Without the link, the collection is still found by the same options. */
        (void)!symlink(directory->path, directory->link);
    }
    if (directory->has_owner)
        return NULL;
    int fd = openat(directory->fd, OWNER_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    if (fd < 0)
        return failure(directory, "create a file");
    /* The size tells this release's directories from older ones, and needs no room on the disk. */
    pk_error *error = ftruncate(fd, 1) ? failure(directory, "create a file") : NULL;
    close(fd);
    directory->has_owner = !error;
    return error;
}

pk_error *directory_retire(struct directory *directory)
{
    /* In this order: without the sum, its files would be counted again. */
    TRY(directory_delete_spent(directory, NULL));
    TRY(delete_file(directory, OWNER_FILE));
    TRY(spend_sum(directory, directory->batch));
    remove_link(directory);
    return directory_delete_spent(directory, NULL);
}
