/*
 * libdw handles over sections in memory. A handle serves one thread and costs no copy. Showing
 * libdw sections of our choice also makes it read zstd sections and .dwp files.
 */
#ifndef DWARF_DWARF_HANDLE_H
#define DWARF_DWARF_HANDLE_H

#include "base/parallel.h"
#include "dwarf/debug_sections.h"

#include <elfutils/libdw.h>

/* {0} is closed. */
struct dwarf_handle {
    Dwarf *dwarf;
    Elf *elf;
    struct elf_image *image;
};

/*
 * libdw would end the process when its memory runs out. Here that cuts the task off and is an
 * error. So all use of a handle is within a task, which keeps no memory in its local variables
 * while it calls libdw.
 */
MUST_USE pk_error *dwarf_run(parallel_task *task, void *context, size_t index, unsigned worker,
                             bool *was_cut_off);

MUST_USE pk_error *dwarf_handle_open(struct dwarf_handle *handle,
                                     const struct debug_sections *sections);
void dwarf_handle_close(struct dwarf_handle *handle);

/* The error for libdw's last failure on this thread. */
ERROR_MAKER pk_error *dwarf_failure(void);

#endif
