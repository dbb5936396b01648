/* Reading a process: its memory, and its files in /proc. */
#ifndef OPS_RECORD_PROC_H
#define OPS_RECORD_PROC_H

#include "base/common.h"

#include <sys/types.h>

/* False, with errno set, unless all bytes were read. */
bool read_process_memory(pid_t pid, uint64_t address, void *to, size_t size);

/* The start of the file ID/NAME in a directory, with a NUL after it. False if it is gone. */
bool proc_read(int directory, pid_t id, const char *name, char *text, size_t size);

/* A number in /proc/ID/status, such as "TracerPid" in base 10; 0 if it is not there. */
uint64_t proc_status(pid_t id, const char *field, int base);

#endif
