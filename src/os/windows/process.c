#include "os/process.h"

#include "os/backend.h"
#include "os/libc.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LONG_PATH = 32768 };

/* The child's C runtime halves the backslashes that come before a quote, and no others. */
static char *put_quoted(char *to, const char *word)
{
    *to++ = '"';
    for (size_t backslashes = 0;; *to++ = *word++) {
        size_t escapes = *word == '"' ? backslashes + 1 : *word ? 0 : backslashes;
        to = (char *)memset(to, '\\', escapes) + escapes;
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
    }
    *to++ = '"';
    *to++ = ' ';
    return to;
}

static wchar_t *command_line(const char *const *argv)
{
    size_t size = 1;
    for (size_t i = 0; argv[i]; i++)
        size += (2 * strlen(argv[i])) + 3;
    char *line = calloc(size, 1);
    char *end = line;
    for (size_t i = 0; line && argv[i]; i++)
        end = put_quoted(end, argv[i]);
    wchar_t *wide = line ? win32_from_utf8(line) : NULL;
    free(line);
    return wide;
}

/* CreateProcess() would look for a bare name in the working directory before PATH. */
static int find_program(const char *name, wchar_t **wide)
{
    char *path = NULL;
    int failure = os_base_name(name) == name ? os_find_other_program(name, &path) : 0;
    if (!failure && !path)
        path = os_format("%s%s", name, os_program_suffix(name));
    *wide = path ? win32_from_utf8(path) : NULL;
    free(path);
    return failure || *wide ? failure : ENOMEM;
}

static int run_to_end(const wchar_t *program, wchar_t *line, const int streams[3], int *status)
{
    HANDLE handles[3] = {0}, self = GetCurrentProcess();
    for (int i = 0; i < 3; i++)
        DuplicateHandle(self, win32_handle(streams[i]), self, &handles[i], 0, TRUE,
                        DUPLICATE_SAME_ACCESS);
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = handles[OS_STDIN],
                          .hStdOutput = handles[OS_STDOUT],
                          .hStdError = handles[OS_STDERR]};
    PROCESS_INFORMATION child;
    int failure = win32_outcome(
        CreateProcessW(program, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child));
    for (int i = 0; i < 3; i++)
        if (handles[i])
            CloseHandle(handles[i]);
    if (failure)
        return failure;
    DWORD code = 0;
    WaitForSingleObject(child.hProcess, INFINITE);
    failure = win32_outcome(GetExitCodeProcess(child.hProcess, &code));
    *status = (int)code;
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return failure;
}

int os_spawn_and_wait(const char *const *argv, const int streams[3], int *status)
{
    wchar_t *program, *line = command_line(argv);
    int failure = find_program(argv[0], &program);
    if (!failure)
        failure = line ? run_to_end(program, line, streams, status) : ENOMEM;
    free(program);
    free(line);
    return failure;
}

int os_exec(const char *const *argv)
{
    int status = 0;
    int failure = os_spawn_and_wait(argv, (int[]){OS_STDIN, OS_STDOUT, OS_STDERR}, &status);
    if (!failure)
        exit(status);
    return failure;
}

const char *os_program_suffix(const char *name)
{
    size_t size = strlen(name);
    return size > 4 && _stricmp(name + size - 4, ".exe") == 0 ? "" : ".exe";
}

bool os_is_other_program(const char *path)
{
    wchar_t wide[MAX_LONG_PATH];
    char *self = GetModuleFileNameW(NULL, wide, MAX_LONG_PATH) ? win32_to_utf8(wide) : NULL;
    bool is_other = self && os_is_regular_file(path) && !os_is_same_file(path, self);
    free(self);
    return is_other;
}
