/*
 * A program has its raw file open while it writes, and in continuous mode has it mapped for life.
 * The kernel grants a read lease only if nobody has the file open or mapped for writing, which on
 * most local file systems is the whole answer. Two other cases need more:
 *
 *   overlayfs   A mapping holds the file beneath the overlay, so the lease misses it.
 *   no leases   NFS and SMB refuse them, or grant them at the server's whim.
 *
 * There, /proc tells which files this machine's processes have open or mapped, and the lock that
 * the profile runtime takes tells of writers on other machines.
 */
#include "ops/collect/writers.h"

#include "base/u64_map.h"
#include "ops/collect/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* File systems by their statfs numbers. */
static const uint32_t OVERLAYFS = 0x794c7630;
static const uint32_t EXACT_LEASES[] = {
    0xef53,     /* ext2 to ext4 */
    0x01021994, /* tmpfs */
    0x58465342, /* XFS */
    0x9123683e, /* Btrfs */
    0xf2f52010, /* F2FS */
    0x2fc12fc1, /* ZFS */
};

struct writers {
    bool leases_show_opens, leases_show_mappings;
    struct u64_map names_in_use; /* hashes; a false match only makes a file wait */
    struct buffer text;
};

static void writers_free(struct writers *writers)
{
    u64_map_free(&writers->names_in_use);
    buffer_free(&writers->text);
}

/* Gives 0 or an errno value. The lease ends when the descriptor is closed. */
static int take_lease(int fd)
{
    /* A writer that arrives just now signals us: with one that is ignored by default. */
    fcntl(fd, F_SETSIG, SIGURG);
    return fcntl(fd, F_SETLEASE, F_RDLCK) ? errno : 0;
}

static int open_file(const struct directory *directory, const char *name)
{
    return openat(directory->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* A refusal looks the same as a writer, so this asks about a file that has none. */
static void try_leases(const struct directory *directory, struct writers *writers)
{
    struct statfs system;
    int fd = open_file(directory, OWNER_FILE);
    if (fd < 0)
        return;
    if (!take_lease(fd) && !fstatfs(fd, &system)) {
        for (size_t i = 0; i < COUNT_OF(EXACT_LEASES); i++)
            writers->leases_show_mappings |= (uint32_t)system.f_type == EXACT_LEASES[i];
        writers->leases_show_opens =
            writers->leases_show_mappings || (uint32_t)system.f_type == OVERLAYFS;
    }
    close(fd);
}

/* A path in /proc may show a file's name from before or after a rename. */
static uint64_t hash_name(const char *name)
{
    const char *own = raw_file_own_name(&(struct raw_file){.name = name});
    return hash_bytes(own, strlen(own));
}

static pk_error *note_path(struct writers *writers, struct str path)
{
    struct str name = str_from(path, MIN(str_find_last(path, '/') + 1, path.size));
    if (!str_ends_with(name, STR(".profraw")))
        return NULL;
    char terminated[NAME_MAX + 1];
    (void)snprintf(terminated, sizeof terminated, "%.*s", STR_ARG(name));
    TRY_ALLOC(u64_map_insert(&writers->names_in_use, hash_name(terminated), 0));
    return NULL;
}

static pk_error *note_open_files(struct writers *writers, pid_t pid)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "/proc/%d/fd", pid);
    SCOPED(listing_close) DIR *listing = listing_open(AT_FDCWD, path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        ssize_t size = readlinkat(listing_fd(listing), entry->d_name, path, sizeof path);
        if (size > 0)
            TRY(note_path(writers, (struct str){path, (size_t)size}));
    }
    return NULL;
}

/* Open files come first: the runtime closes a file only after it has mapped it. */
static pk_error *note_process(void *context, pid_t pid)
{
    struct writers *writers = context;
    TRY(note_open_files(writers, pid));
    TRY(process_read(pid, "maps", &writers->text));
    struct lines lines = {.rest = buffer_text(&writers->text)};
    for (struct str line; lines_next(&lines, &line);)
        TRY(note_path(writers, line));
    return NULL;
}

static bool is_locked(int fd)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static pk_error *test_file(const struct directory *directory, const struct writers *writers,
                           const struct raw_file *file, bool *is_finished)
{
    *is_finished = false;
    if (u64_map_find(&writers->names_in_use, hash_name(file->name)))
        return NULL;
    int fd = open_file(directory, file->name);
    if (fd < 0)
        return errno == ENOENT || errno == EWOULDBLOCK
                   ? NULL
                   : error_from_errno(errno, directory->path, "open a raw profile");
    /* Another user's file gets no lease. */
    int refusal = writers->leases_show_opens ? take_lease(fd) : EINVAL;
    struct stat now;
    *is_finished = refusal != EAGAIN && !(refusal && is_locked(fd)) && !fstat(fd, &now) &&
                   now.st_size == file->status.st_size &&
                   !compare_times(now.st_mtim, file->status.st_mtim);
    close(fd);
    return NULL;
}

pk_error *find_finished_files(const struct directory *directory, bool *is_finished)
{
    SCOPED(writers_free) struct writers writers = {0};
    try_leases(directory, &writers);
    /* First, since a writer that ends meanwhile shows only in the file's time. */
    if (!writers.leases_show_mappings)
        TRY(for_each_process(note_process, &writers));
    for (size_t i = 0; i < directory->files.count; i++)
        TRY(test_file(directory, &writers, &directory->files.items[i], &is_finished[i]));
    return NULL;
}
