/*
 * Files, directories and paths. Paths are UTF-8 on Windows too, and every file is binary.
 *
 * Throughout src/os, an `int` result is 0 or an errno value, and what a function allocates is
 * released with free(). Interrupted calls are repeated. No child process inherits a descriptor.
 */
#ifndef OS_FILE_H
#define OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum os_kind { OS_UNKNOWN, OS_REGULAR, OS_DIRECTORY, OS_STREAM /* a pipe, socket or device */ };

/* Equal for two names of one file. */
struct os_identity {
    uint64_t device, inode;
};

struct os_status {
    enum os_kind kind;
    uint64_t size;
    uint64_t modified; /* in nanoseconds since 1970 */
    struct os_identity identity;
};

static inline bool os_same_identity(struct os_identity a, struct os_identity b)
{
    return a.device == b.device && a.inode == b.inode;
}

/* ---- By path. These follow symbolic links. ---- */

int os_stat(const char *path, struct os_status *status);
bool os_exists(const char *path);
bool os_is_regular_file(const char *path);
bool os_is_directory(const char *path);
bool os_is_same_file(const char *a, const char *b);

int os_make_directory(const char *path);
/* With its parents. A directory that exists is no error. */
int os_make_directories(const char *path);
/* A file, a link itself or an empty directory. */
int os_remove(const char *path);
/* Replaces `to` if that exists. */
int os_rename(const char *from, const char *to);

/* The absolute path without links of a file that exists. */
int os_real_path(const char *path, char **real);
int os_current_directory(char **path);

struct os_entry {
    char *name;
    enum os_kind kind; /* OS_UNKNOWN for a link, or if the file system does not say */
};

/* {0} is empty. */
struct os_listing {
    struct os_entry *entries;
    size_t count, capacity;
};

/* In bytewise order, without . and .. os_listing_free() is needed even if this fails. */
int os_list_directory(const char *path, struct os_listing *listing);
/* The same in the system's order, which llvm-cov's output follows. The listing must be empty. */
int os_list_unsorted(const char *path, struct os_listing *listing);
void os_listing_free(struct os_listing *listing);

/* ---- This system's spelling of paths ---- */

#ifdef _WIN32
enum { OS_IS_WINDOWS = 1, OS_PATH_LIST_SEPARATOR = ';' };
#else
enum { OS_IS_WINDOWS = 0, OS_PATH_LIST_SEPARATOR = ':' };
#endif

static inline bool os_is_separator(char byte)
{
    return byte == '/' || (OS_IS_WINDOWS && byte == '\\');
}

static inline bool os_is_absolute(const char *path)
{
    return os_is_separator(*path) ||
           (OS_IS_WINDOWS && *path && path[1] == ':' && os_is_separator(path[2]));
}

/* What follows the last separator. */
const char *os_base_name(const char *path);

/* ---- By descriptor ---- */

enum { OS_STDIN, OS_STDOUT, OS_STDERR };

/* For reading. To write a file, see os/output.h. On failure these three set *fd to -1. */
int os_open(const char *path, int *fd);
int os_duplicate(int original, int *fd);
/* An empty file to write and read in os_temporary_directory(), which is gone once closed. */
int os_open_temporary(int *fd);
const char *os_temporary_directory(void);
/* Accepts -1. */
int os_close(int fd);

int os_fstat(int fd, struct os_status *status);
/* Both fill `to` unless the file ends first. Many threads may call os_read_at() at once. */
int os_read(int fd, void *to, size_t size, size_t *got);
int os_read_at(int fd, uint64_t offset, void *to, size_t size, size_t *got);
/* Reads the rest of a file, and puts a NUL after it. *data is NULL on failure. */
int os_read_all(int fd, char **data, size_t *size);
/* Writes all. A closed pipe gives EPIPE and the file size limit EFBIG, with no signal. */
int os_write(int fd, const void *data, size_t size);
int os_rewind(int fd);

#endif
