#include "os/backend.h"
#include "os/system.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MAX_TRANSFER = 16 << 20 };

/* A FILETIME counts steps of 100 ns from 1601. */
static const uint64_t STEPS_BEFORE_1970 = 116444736000000000;

static uint64_t join_halves(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

static int open_existing(const char *path, DWORD access, int *fd)
{
    *fd = -1;
    wchar_t *wide;
    int failure = win32_path(path, &wide);
    if (!failure) /* without the flag, a directory cannot be opened */
        failure = win32_open(wide, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, fd);
    free(wide);
    return failure;
}

/* Some network drives number no files. Were all taken for one, a walk would skip directories. */
static int identify_by_path(int fd, uint64_t *inode)
{
    wchar_t *path;
    int failure = win32_path_of(fd, &path);
    for (const wchar_t *at = path; !failure && *at; at++)
        *inode = (*inode ^ *at) * 0x100000001b3;
    free(path);
    return failure;
}

int os_fstat(int fd, struct os_status *status)
{
    *status = (struct os_status){.kind = OS_STREAM};
    BY_HANDLE_FILE_INFORMATION file;
    if (GetFileType(win32_handle(fd)) != FILE_TYPE_DISK)
        return 0;
    if (!GetFileInformationByHandle(win32_handle(fd), &file))
        return win32_errno();
    uint64_t steps =
        join_halves(file.ftLastWriteTime.dwHighDateTime, file.ftLastWriteTime.dwLowDateTime);
    *status = (struct os_status){
        .kind = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? OS_DIRECTORY : OS_REGULAR,
        .size = join_halves(file.nFileSizeHigh, file.nFileSizeLow),
        .modified = (steps - STEPS_BEFORE_1970) * 100,
        .identity = {file.dwVolumeSerialNumber,
                     join_halves(file.nFileIndexHigh, file.nFileIndexLow)}};
    uint64_t *inode = &status->identity.inode;
    return *inode && *inode != UINT64_MAX ? 0 : identify_by_path(fd, inode);
}

int os_stat(const char *path, struct os_status *status)
{
    *status = (struct os_status){0};
    int fd, failure = open_existing(path, FILE_READ_ATTRIBUTES, &fd);
    if (!failure)
        failure = os_fstat(fd, status);
    os_close(fd);
    return failure;
}

int os_make_directory(const char *path)
{
    wchar_t *wide;
    int failure = win32_path(path, &wide);
    if (!failure)
        failure = win32_outcome(CreateDirectoryW(wide, NULL));
    free(wide);
    return failure;
}

int os_remove(const char *path)
{
    wchar_t *wide;
    int failure = win32_path(path, &wide);
    if (!failure)
        failure = win32_outcome(os_is_directory(path) ? RemoveDirectoryW(wide) : DeleteFileW(wide));
    free(wide);
    return failure;
}

int os_rename(const char *from, const char *to)
{
    wchar_t *wide_from, *wide_to = NULL;
    int failure = win32_path(from, &wide_from);
    if (!failure && !(failure = win32_path(to, &wide_to)))
        failure = win32_outcome(MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING));
    free(wide_from);
    free(wide_to);
    return failure;
}

/* Takes the path, and gives it as users write it: C:\dir or \\server\share. */
static int as_written(int failure, wchar_t *path, char **text)
{
    *text = NULL;
    if (!failure) {
        bool is_share = wcsncmp(path, L"\\\\?\\UNC\\", 8) == 0;
        if (is_share)
            path[6] = L'\\';
        *text = win32_to_utf8(path + (is_share ? 6 : 4));
        failure = *text ? 0 : ENOMEM;
    }
    free(path);
    return failure;
}

int os_real_path(const char *path, char **real)
{
    wchar_t *wide = NULL;
    int fd, failure = open_existing(path, FILE_READ_ATTRIBUTES, &fd);
    /* A RAM disk may not tell a file's final path. */
    if (!failure && win32_path_of(fd, &wide)) {
        free(wide);
        failure = win32_path(path, &wide);
    }
    os_close(fd);
    return as_written(failure, wide, real);
}

int os_current_directory(char **path)
{
    wchar_t *wide;
    int failure = win32_path(".", &wide);
    return as_written(failure, wide, path);
}

static int add_found(struct os_listing *listing, const WIN32_FIND_DATAW *found)
{
    DWORD attributes = found->dwFileAttributes;
    enum os_kind kind = attributes & FILE_ATTRIBUTE_REPARSE_POINT ? OS_UNKNOWN
                        : attributes & FILE_ATTRIBUTE_DIRECTORY   ? OS_DIRECTORY
                                                                  : OS_REGULAR;
    char *name = win32_to_utf8(found->cFileName);
    int failure = name ? os_listing_add(listing, name, kind) : ENOMEM;
    free(name);
    return failure;
}

static int list_matches(const wchar_t *pattern, struct os_listing *listing)
{
    WIN32_FIND_DATAW found;
    HANDLE search = FindFirstFileW(pattern, &found);
    if (search == INVALID_HANDLE_VALUE) /* the top of an empty drive has not even a "." */
        return GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : win32_errno();
    int failure;
    while (!(failure = add_found(listing, &found)) && FindNextFileW(search, &found))
        ;
    if (!failure && GetLastError() != ERROR_NO_MORE_FILES)
        failure = win32_errno();
    FindClose(search);
    return failure;
}

int os_list_unsorted(const char *path, struct os_listing *listing)
{
    wchar_t *directory, *pattern = NULL;
    int failure = win32_path(path, &directory);
    if (!failure) {
        pattern = win32_join(directory, directory[wcslen(directory) - 1] == L'\\' ? L"*" : L"\\*");
        failure = pattern ? list_matches(pattern, listing) : ENOMEM;
    }
    free(directory);
    free(pattern);
    return failure;
}

int os_open(const char *path, int *fd)
{
    return open_existing(path, GENERIC_READ, fd);
}

int os_duplicate(int original, int *fd)
{
    *fd = _dup(original);
    if (*fd < 0)
        return errno;
    SetHandleInformation(win32_handle(*fd), HANDLE_FLAG_INHERIT, 0);
    return 0;
}

const char *os_temporary_directory(void)
{
    static const char *const variables[] = {"TMPDIR", "TMP", "TEMP"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *directory = os_getenv(variables[i]);
        if (directory && *directory)
            return directory;
    }
    return ".";
}

int os_open_temporary(int *fd)
{
    *fd = -1;
    wchar_t *directory, *prefix = NULL, *path = NULL;
    int failure = win32_path(os_temporary_directory(), &directory);
    if (!failure) {
        prefix = win32_join(directory, directory[wcslen(directory) - 1] == L'\\' ? L"" : L"\\");
        failure = prefix ? win32_create_unique(prefix,
                                               FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE,
                                               &path, fd)
                         : ENOMEM;
    }
    free(directory);
    free(prefix);
    free(path);
    return failure;
}

int os_close(int fd)
{
    return fd >= 0 && _close(fd) ? errno : 0;
}

static DWORD transfer_size(size_t left)
{
    return (DWORD)(left < MAX_TRANSFER ? left : MAX_TRANSFER);
}

static int read_failure(int fd)
{
    if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE)
        return 0;
    int failure = win32_errno();
    struct os_status status;
    return !os_fstat(fd, &status) && status.kind == OS_DIRECTORY ? EISDIR : failure;
}

/* Without an offset, it reads at the file's own position. */
static int read_fully(int fd, const uint64_t *offset, char *to, size_t size, size_t *got)
{
    *got = 0;
    for (DWORD step = 1; step && *got < size; *got += step) {
        uint64_t at = offset ? *offset + *got : 0;
        OVERLAPPED position = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
        if (!ReadFile(win32_handle(fd), to + *got, transfer_size(size - *got), &step,
                      offset ? &position : NULL))
            return read_failure(fd);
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

int os_write(int fd, const void *data, size_t size)
{
    DWORD step;
    for (size_t done = 0; done < size; done += step)
        if (!WriteFile(win32_handle(fd), (const char *)data + done, transfer_size(size - done),
                       &step, NULL))
            return win32_errno();
    return 0;
}

int os_rewind(int fd)
{
    return win32_outcome(SetFilePointerEx(win32_handle(fd), (LARGE_INTEGER){0}, NULL, FILE_BEGIN));
}
