/* Between this library's terms (UTF-8, descriptors, errno) and those of Win32. */
#ifndef OS_WINDOWS_WIN32_H
#define OS_WINDOWS_WIN32_H

#include <stdbool.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* GetLastError() as an errno value. */
int win32_errno(void);

static inline int win32_outcome(BOOL succeeded)
{
    return succeeded ? 0 : win32_errno();
}

/* These give NULL when memory runs out. */
wchar_t *win32_from_utf8(const char *text);
char *win32_to_utf8(const wchar_t *text);
wchar_t *win32_join(const wchar_t *first, const wchar_t *second);

/* The absolute path in the form that is not limited to 260 characters. */
int win32_path(const char *path, wchar_t **wide);
/* The same for an open file, with links resolved. */
int win32_path_of(int fd, wchar_t **wide);

/* CreateFileW(), without keeping others from reading, writing or deleting the file. */
int win32_open(const wchar_t *path, DWORD access, DWORD disposition, DWORD flags, int *fd);
/* Creates a file with a new name in a directory, whose path ends in a separator. */
int win32_create_unique(const wchar_t *directory, DWORD flags, wchar_t **path, int *fd);
HANDLE win32_handle(int fd);

#endif
