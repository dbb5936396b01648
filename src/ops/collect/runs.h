/*
 * Telling which runs left no counts. The profile runtime makes the directories of its file's path
 * when a program starts, and the path leads through runs/PID. So each run leaves a directory, even
 * if it crashes, and the directory gets a flag once a raw file of that process has been seen.
 *
 * The name must stay until the end, since forked children still write through it. But a directory
 * takes a block of the disk, and time to free it. So where the file system can exchange two names
 * in one step, the directory then gives way to a link to runs/counted, which has the flag.
 */
#ifndef OPS_COLLECT_RUNS_H
#define OPS_COLLECT_RUNS_H

#include "ops/collect/directory.h"

#define RUNS_DIRECTORY "runs"

typedef VEC(pid_t) pid_list;

/* Notes that the process which named this file has left counts. */
void runs_note_counts(const struct directory *directory, const struct raw_file *file);
/* Then replaces its directory by the link, given the file's name. Any thread may call it. */
void runs_shrink(const struct directory *directory, const char *file);
/* Whether this is the empty file that a run makes as it starts, if the pattern has no %m. */
bool runs_is_placeholder(const struct raw_file *file);

/* Appends the process ids of the runs without counts, in rising order. */
MUST_USE pk_error *runs_find_lost(const struct directory *directory, pid_list *lost);
/* Once no process of the command is left. */
void runs_remove(const struct directory *directory);

#endif
