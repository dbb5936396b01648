#include "os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { MAX_NAME_ATTEMPTS = 1000 };

int win32_errno(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_DIR_NOT_EMPTY:
        return ENOTEMPTY;
    case ERROR_NOT_SAME_DEVICE:
        return EXDEV;
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_BAD_EXE_FORMAT:
        return ENOEXEC;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    default:
        return EIO;
    }
}

wchar_t *win32_from_utf8(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)count + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *win32_to_utf8(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = calloc((size_t)size + 1, 1);
    if (bytes)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

wchar_t *win32_join(const wchar_t *first, const wchar_t *second)
{
    size_t before = wcslen(first), after = wcslen(second) + 1;
    wchar_t *both = calloc(before + after, sizeof *both);
    if (both)
        wmemcpy(wmemcpy(both, first, before) + before, second, after);
    return both;
}

static wchar_t *without_length_limit(const wchar_t *full)
{
    if (wcsncmp(full, L"\\\\", 2) != 0)
        return win32_join(L"\\\\?\\", full);
    bool is_prefixed = full[2] == L'?' || full[2] == L'.';
    return is_prefixed ? win32_join(L"", full) : win32_join(L"\\\\?\\UNC", full + 1);
}

int win32_path(const char *path, wchar_t **wide)
{
    *wide = NULL;
    wchar_t *given = win32_from_utf8(path);
    if (!given)
        return ENOMEM;
    DWORD count = GetFullPathNameW(given, 0, NULL, NULL);
    wchar_t *full = calloc((size_t)count + 1, sizeof *full);
    if (count && full && GetFullPathNameW(given, count, full, NULL))
        *wide = without_length_limit(full);
    free(given);
    free(full);
    return *wide ? 0 : count ? ENOMEM : ENOENT;
}

int win32_path_of(int fd, wchar_t **wide)
{
    *wide = NULL;
    DWORD count = GetFinalPathNameByHandleW(win32_handle(fd), NULL, 0, 0);
    if (!count)
        return win32_errno();
    if (!(*wide = calloc((size_t)count + 1, sizeof **wide)))
        return ENOMEM;
    return win32_outcome(GetFinalPathNameByHandleW(win32_handle(fd), *wide, count + 1, 0) != 0);
}

int win32_open(const wchar_t *path, DWORD access, DWORD disposition, DWORD flags, int *fd)
{
    *fd = -1;
    HANDLE handle =
        CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                    disposition, flags, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        return win32_errno();
    *fd = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (*fd >= 0)
        return 0;
    CloseHandle(handle);
    return EMFILE;
}

int win32_create_unique(const wchar_t *directory, DWORD flags, wchar_t **path, int *fd)
{
    static atomic_uint serial;
    int failure = EEXIST;
    for (int attempt = 0; failure == EEXIST && attempt < MAX_NAME_ATTEMPTS; attempt++) {
        wchar_t name[64];
        (void)swprintf(name, sizeof name / sizeof *name, L".profkit-%lu-%u.tmp",
                       GetCurrentProcessId(), serial++);
        *path = win32_join(directory, name);
        failure =
            *path ? win32_open(*path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, flags, fd) : ENOMEM;
        if (failure) {
            free(*path);
            *path = NULL;
        }
    }
    return failure;
}

HANDLE win32_handle(int fd)
{
    return (HANDLE)_get_osfhandle(fd);
}
