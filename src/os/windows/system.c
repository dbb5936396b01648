#include "os/system.h"

#include "os/backend.h"
#include "os/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DESCRIPTORS_OF_THE_C_RUNTIME = 2048 };

unsigned os_usable_cores(void)
{
    DWORD_PTR allowed, all;
    /* The mask is empty if the process spans several groups of 64 cores. */
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed)
        return (unsigned)__builtin_popcountll(allowed);
    DWORD cores = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return cores ? cores : 1;
}

uint64_t os_memory_limit(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    return GlobalMemoryStatusEx(&memory) ? memory.ullTotalPhys : UINT64_MAX;
}

uint64_t os_open_file_limit(void)
{
    return DESCRIPTORS_OF_THE_C_RUNTIME;
}

void *os_allocate_for_huge_pages(size_t size)
{
    return malloc(size);
}

void os_prefer_huge_pages(void *block, size_t size) {}

double os_seconds(void)
{
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

bool os_local_time(time_t time, struct tm *local)
{
    return localtime_s(local, &time) == 0;
}

bool os_is_terminal(int fd)
{
    DWORD mode; /* _isatty() would take NUL for one */
    return GetConsoleMode(win32_handle(fd), &mode);
}

bool os_is_ansi_terminal(int fd)
{
    DWORD mode;
    return GetConsoleMode(win32_handle(fd), &mode) &&
           SetConsoleMode(win32_handle(fd), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

unsigned os_terminal_columns(int fd)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(win32_handle(fd), &screen))
        return 0;
    return (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1);
}

const char *os_getenv(const char *name)
{
    wchar_t *wide_name = win32_from_utf8(name);
    const wchar_t *value = wide_name ? _wgetenv(wide_name) : NULL;
    free(wide_name);
    return value ? win32_to_utf8(value) : NULL;
}

const char *os_strerror(int number, char *room, size_t size)
{
    return strerror_s(room, size, number) ? "Unknown error" : room;
}

static UINT console_code_page;

static void restore_console(void)
{
    (void)fflush(NULL);
    SetConsoleOutputCP(console_code_page);
}

/* What the C runtime calls before wmain(). It expands wildcards that are not in quotes. */
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***environment, int expands_wildcards,
                   int *new_mode);

void os_start_command(int *argc, char ***argv)
{
    for (int fd = OS_STDIN; fd <= OS_STDERR; fd++)
        (void)_setmode(fd, _O_BINARY);
    console_code_page = GetConsoleOutputCP();
    if (console_code_page && SetConsoleOutputCP(CP_UTF8))
        (void)atexit(restore_console);

    wchar_t **wide, **environment;
    bool has_arguments = __wgetmainargs(argc, &wide, &environment, true, &(int){0}) == 0 &&
                         (*argv = calloc((size_t)*argc + 1, sizeof **argv));
    for (int i = 0; has_arguments && i < *argc; i++)
        has_arguments = ((*argv)[i] = win32_to_utf8(wide[i])) != NULL;
    if (!has_arguments) {
        (void)fputs("error: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    if (*argc && !*os_program_suffix(**argv))
        (**argv)[strlen(**argv) - strlen(".exe")] = '\0';
}

void os_tune_allocator(void) {}

void os_avoid_huge_pages(void) {}
