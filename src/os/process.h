/* Running other programs. `argv` ends in NULL, and a bare argv[0] is looked up on PATH. */
#ifndef OS_PROCESS_H
#define OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

struct os_run {
    const char *const *argv;
    const void *input; /* all of its standard input */
    size_t input_size;
    bool captures_errors; /* otherwise its standard error is ours */

    /* Results. The texts end in a NUL, and os_run_free() releases them. */
    char *output, *errors;
    size_t output_size, errors_size;
    int status; /* the exit status, or 128 plus the number of the signal that ended it */
};

/* Runs a program to its end and captures its standard output. ENOENT: there is no such program. */
int os_run(struct os_run *run);
void os_run_free(struct os_run *run);

/* Lets a program take this one's place, with the same streams. Returns only on failure. */
int os_exec(const char *const *argv);

/*
 * The first program of that name on PATH that is neither the running one nor a link to it, or
 * ENOENT. On Windows, ".exe" is added to the name.
 */
int os_find_other_program(const char *name, char **path);

#endif
