#include "ops/collect/folder.h"

#include "base/parallel.h"
#include "base/str.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define SET_ASIDE "set-aside"

/* Deleting a large file waits for the disk, longer than it takes to count it. */
enum { DELETING_THREADS = 16 };

const char *folder_path(struct folder *folder, const char *name_format, ...)
{
    char name[PATH_MAX];
    va_list list;
    va_start(list, name_format);
    (void)vsnprintf(name, sizeof name, name_format, list);
    va_end(list);
    char *path = ARENA_ARRAY(&folder->arena, char, strlen(folder->path) + strlen(name) + 2);
    if (path)
        stpcpy(stpcpy(stpcpy(path, folder->path), "/"), name);
    return path;
}

const char *folder_sum_path(struct folder *folder, uint64_t batch)
{
    return folder_path(folder, "sum-%" PRIu64 ".profdata", batch);
}

static pk_error *failure(const struct folder *folder, const char *action)
{
    return error_from_errno(errno, folder->path, action);
}

static pk_error *name_folder(struct folder *folder, const char *output, const char *parent)
{
    const char *name = basename(output);
    struct stat status;
    if (!*name || strcmp(output, "-") == 0 ||
        (stat(output, &status) == 0 && S_ISDIR(status.st_mode)))
        return error_new(PK_INVALID_ARGUMENT, "the output of a collection must be a file, not '%s'",
                         output);
    AUTO_FREE char *beside =
        name == output ? strdup(".") : strndup(output, (size_t)(name - output));
    TRY_ALLOC(beside);
    if (access(beside, X_OK))
        return error_from_errno(errno, output, "create the output");
    /* The command may change its directory. */
    AUTO_FREE char *absolute = realpath(parent ? parent : beside, NULL);
    if (!absolute)
        return error_from_errno(errno, parent ? parent : beside, "use the work directory");
    char *path;
    TRY_ALLOC(asprintf(&path, "%s/%s.collect", absolute, name) >= 0);
    folder->path = path;
    if (strchr(path, '%'))
        return error_in_file(error_new(PK_INVALID_ARGUMENT,
                                       "programs would take the %% in this path for a pattern; "
                                       "choose another output or --work-dir"),
                             path);
    return NULL;
}

pk_error *folder_open(struct folder *folder, const char *output, const char *parent)
{
    TRY(name_folder(folder, output, parent));
    if (mkdir(folder->path, S_IRWXU) && errno != EEXIST)
        return failure(folder, "create the folder for raw profiles");
    int fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return failure(folder, "use this as the folder for raw profiles");
    struct stat status;
    const char *refusal = fstat(fd, &status) || status.st_uid != geteuid() ? "another user owns it"
                          : flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK
                              ? "another collection is using it"
                              : NULL;
    if (refusal) {
        close(fd);
        return error_in_file(error_new(PK_IO, "%s; choose another output", refusal), folder->path);
    }
    folder->fd = fd;
    return folder_scan(folder);
}

void folder_close(struct folder *folder)
{
    if (folder->fd >= 0) {
        rmdir(folder->path);
        close(folder->fd);
    }
    free(folder->path);
    vec_free(&folder->files);
    vec_free(&folder->spent);
    arena_free(&folder->arena);
}

/* The N after a prefix, or 0. *name is left after it. */
static uint64_t take_batch(struct str *name, struct str prefix)
{
    uint64_t batch = 0;
    return str_skip(name, prefix) && str_take_u64(name, &batch) ? batch : 0;
}

static pk_error *delete_file(const struct folder *folder, const char *name)
{
    return unlinkat(folder->fd, name, 0) && errno != ENOENT ? failure(folder, "delete a file")
                                                            : NULL;
}

static pk_error *spend_sum(struct folder *folder, uint64_t batch)
{
    const char *path = folder_sum_path(folder, batch);
    TRY_ALLOC(path && (!batch || vec_push(&folder->spent, basename(path))));
    return NULL;
}

static pk_error *note_entry(struct folder *folder, const char *name)
{
    struct raw_file file = {0};
    if (fstatat(folder->fd, name, &file.status, AT_SYMLINK_NOFOLLOW) ||
        !S_ISREG(file.status.st_mode))
        return NULL;
    folder->scanned_size += (uint64_t)file.status.st_size;
    folder->peak_size = MAX(folder->peak_size, folder->scanned_size);
    struct str rest = str_of(name);
    folder->has_owner |= str_equal(rest, STR(OWNER_FILE));
    if (str_ends_with(rest, STR(".profraw"))) {
        file.batch = take_batch(&rest, STR("taken-"));
        TRY_ALLOC((file.name = arena_string(&folder->arena, name, strlen(name))) &&
                  vec_push(&folder->files, file));
        return NULL;
    }
    if (str_starts_with(rest, STR(".profkit-")) && str_ends_with(rest, STR(".tmp")))
        return delete_file(folder, name); /* a sum whose writer was killed */
    uint64_t batch = take_batch(&rest, STR("sum-"));
    if (!str_equal(rest, STR(".profdata")))
        return NULL;
    TRY(spend_sum(folder, MIN(batch, folder->batch)));
    if (batch > folder->batch) {
        folder->batch = batch;
        folder->sum_size = (uint64_t)file.status.st_size;
    }
    return NULL;
}

static pk_error *note_entries(struct folder *folder, DIR *entries)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno ? failure(folder, "list the folder") : NULL;
        TRY(note_entry(folder, entry->d_name));
    }
}

static pk_error *spend_counted_files(struct folder *folder)
{
    size_t kept = 0;
    for (size_t i = 0; i < folder->files.count; i++) {
        struct raw_file file = folder->files.items[i];
        if (file.batch && file.batch <= folder->batch) {
            TRY_ALLOC(vec_push(&folder->spent, file.name));
        } else {
            folder->files.items[kept++] = file;
            folder->raw_size += (uint64_t)file.status.st_size;
        }
    }
    folder->files.count = kept;
    return NULL;
}

pk_error *folder_scan(struct folder *folder)
{
    arena_reset(&folder->arena);
    folder->files.count = folder->raw_size = folder->batch = folder->sum_size = 0;
    folder->spent.count = folder->scanned_size = 0;
    folder->has_owner = false;
    int fd = openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    pk_error *error = entries ? note_entries(folder, entries) : failure(folder, "list the folder");
    if (entries)
        closedir(entries);
    else if (fd >= 0)
        close(fd);
    return error ? error : spend_counted_files(folder);
}

static pk_error *delete_spent_file(void *context, size_t index, unsigned worker)
{
    const struct folder *folder = context;
    return delete_file(folder, folder->spent.items[index]);
}

pk_error *folder_delete_spent(struct folder *folder)
{
    TRY(parallel_for(&(const pk_env){.threads = DELETING_THREADS}, folder->spent.count,
                     delete_spent_file, folder));
    folder->spent.count = 0;
    return NULL;
}

/*
 * The kernel grants a read lease only if nobody has the file open for writing. Where there are no
 * leases, the lock that the profile runtime takes right after opening has to do.
 */
static bool is_at_rest(const struct folder *folder, const char *name, struct stat *status)
{
    int fd = openat(folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES && fstatat(folder->fd, name, status, AT_SYMLINK_NOFOLLOW) == 0;
    /* A writer that arrives just now signals us: with one that is ignored by default. */
    fcntl(fd, F_SETSIG, SIGURG);
    bool is_leased = fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
    bool rests = (is_leased || errno != EAGAIN) && fstat(fd, status) == 0;
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    if (rests && !is_leased)
        rests = status->st_size && (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK);
    close(fd);
    return rests;
}

/* The name without what folder_take() has put before it. */
static const char *own_name(const struct raw_file *file)
{
    struct str rest = str_of(file->name);
    return file->batch && take_batch(&rest, STR("taken-")) ? rest.data + 1 : file->name;
}

/* Renames to LEAD + N + "-" + its own name, with the first N from `number` on that is free. */
static pk_error *move(struct folder *folder, const struct raw_file *file, const char *lead,
                      uint64_t number, const char **path)
{
    struct stat status;
    do
        TRY_ALLOC(*path = folder_path(folder, "%s%" PRIu64 "-%s", lead, number++, own_name(file)));
    while (lstat(*path, &status) == 0);
    return renameat(folder->fd, file->name, AT_FDCWD, *path) ? failure(folder, "move a raw profile")
                                                             : NULL;
}

/*
 * Forked processes share a file name, so one may open the file just before it is renamed: only a
 * test after the rename counts. A file that fails it waits for a later batch.
 */
static pk_error *take(struct folder *folder, struct raw_file *file, bool *is_taken)
{
    uint64_t batch = folder->batch + 1;
    const char *path;
    *is_taken = false;
    if (file->batch != batch) {
        if (!is_at_rest(folder, file->name, &file->status))
            return NULL;
        TRY(move(folder, file, "taken-", batch, &path));
        struct str name = str_of(file->name = basename(path));
        file->batch = take_batch(&name, STR("taken-"));
    }
    if (file->batch != batch)
        return NULL;
    *is_taken = is_at_rest(folder, file->name, &file->status);
    return *is_taken ? NULL : move(folder, file, "late-", batch, &path);
}

pk_error *folder_take(struct folder *folder)
{
    size_t kept = 0;
    for (size_t i = 0; i < folder->files.count; i++) {
        bool is_taken;
        TRY(take(folder, &folder->files.items[i], &is_taken));
        if (is_taken)
            folder->files.items[kept++] = folder->files.items[i];
    }
    folder->files.count = kept;
    return NULL;
}

bool folder_is_unchanged(const struct folder *folder)
{
    for (size_t i = 0; i < folder->files.count; i++) {
        const struct raw_file *file = &folder->files.items[i];
        struct stat now;
        if (!is_at_rest(folder, file->name, &now) || now.st_size != file->status.st_size ||
            now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec)
            return false;
    }
    return true;
}

pk_error *folder_set_aside(struct folder *folder, const struct raw_file *file, const char **path)
{
    if (mkdirat(folder->fd, SET_ASIDE, S_IRWXU) && errno != EEXIST)
        return failure(folder, "create the folder " SET_ASIDE);
    return move(folder, file, SET_ASIDE "/", file->batch, path);
}

pk_error *folder_mark_owned(struct folder *folder)
{
    int fd = openat(folder->fd, OWNER_FILE, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    return fd < 0 || close(fd) ? failure(folder, "create a file") : NULL;
}

pk_error *folder_retire(struct folder *folder)
{
    /* In this order: without the sum, its files would be counted again. */
    TRY(folder_delete_spent(folder));
    TRY(delete_file(folder, OWNER_FILE));
    TRY(spend_sum(folder, folder->batch));
    return folder_delete_spent(folder);
}
