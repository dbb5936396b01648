/*
 * Writing a file so that the old content stays whole until the new content is complete.
 *
 * The bytes go to a new file, which a rename puts in place. Where a rename would fail or would
 * change more than the content (a mount point, a closed directory, a hard link, an owner that
 * cannot be kept), the finished file is copied over the old one. Pipes, devices and "-" (standard
 * output) are written straight through.
 */
#ifndef OS_OUTPUT_H
#define OS_OUTPUT_H

#include <stdbool.h>

struct os_output;

/* On failure, *action completes "cannot ...". os_output_close() is needed even then. */
int os_output_open(const char *path, struct os_output **result, const char **action);
/* The descriptor to write to. */
int os_output_fd(const struct os_output *output);
/* Whether writes are held back until the commit, which may then be made only once. */
bool os_output_is_staged(const struct os_output *output);
/* With `durably`, the file has reached the disk when this returns. */
int os_output_commit(struct os_output *output, bool durably, const char **action);
/* Discards what was not committed. Accepts NULL. */
void os_output_close(struct os_output *output);

#endif
