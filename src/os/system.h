/* What the system offers and allows this process: cores, memory, time, a terminal. */
#ifndef OS_SYSTEM_H
#define OS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* The cores that the process may run on, or its cgroup's CPU quota, rounded up, if that is less. */
unsigned os_usable_cores(void);
/* The least of physical memory, the cgroup's limit and the process's own. This reads files. */
uint64_t os_memory_limit(void);
uint64_t os_open_file_limit(void);

enum { OS_HUGE_PAGE = 2 << 20 };

/* malloc(), aligned to a huge page where that is of use. */
void *os_allocate_for_huge_pages(size_t size);
void os_prefer_huge_pages(void *block, size_t size);

/* Seconds since an arbitrary moment, on a clock that never steps back. */
double os_seconds(void);
bool os_local_time(time_t time, struct tm *local);

bool os_is_terminal(int fd);
/* Whether it is a terminal that takes ANSI escapes. */
bool os_is_ansi_terminal(int fd);
/* 0 if it is no terminal, or does not say. */
unsigned os_terminal_columns(int fd);

/* UTF-8 that lasts as long as the process, or NULL. */
const char *os_getenv(const char *name);

enum { OS_ERROR_TEXT_SIZE = 128 };

/* The text for an errno value, in `room` or static. The usual ones are the same on all systems. */
const char *os_error_text(int number, char room[OS_ERROR_TEXT_SIZE]);

/* ---- For main() only ---- */

/*
 * Makes the process alike on all systems: UTF-8 arguments with wildcards expanded, binary standard
 * streams, and failed writes in place of SIGPIPE and SIGXFSZ.
 */
void os_start_command(int *argc, char ***argv);
/* Has the allocator return blocks of a mebibyte and more at once, and keep smaller ones. */
void os_tune_allocator(void);
/* For a job of many growing buffers, each of which would waste part of a huge page. */
void os_avoid_huge_pages(void);

#endif
