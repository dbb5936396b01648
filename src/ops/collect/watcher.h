/*
 * A thread that reacts to each program as it starts and writes, while the main thread merges:
 *
 * - It asks /proc which program a new run is, for messages and for `profkit cov`. A program that is
 *   gone by then stays unknown.
 * - It keeps raw files from being written to the disk at all. The profile runtime truncates a new
 *   file, which makes ext4 flush the file at the next close, by anyone. So the thread opens and
 *   closes each file as soon as it changes, while there is next to nothing to flush.
 */
#ifndef OPS_COLLECT_WATCHER_H
#define OPS_COLLECT_WATCHER_H

#include "base/buffer.h"
#include "base/u64_map.h"
#include "ops/collect/directory.h"

#include <pthread.h>

/* {0} is stopped. It must not be moved while it runs, and its findings are read only after. */
struct watcher {
    bool wants_libraries; /* set before the start */

    bool saw_activity;
    VEC(const char *) programs; /* distinct paths */
    struct u64_map program_of_pid, program_of_hash;

    const struct directory *directory;
    int events, stop, runs_watch;
    pthread_t thread;
    bool is_running;
    struct buffer text;
    struct arena arena;
};

/* If the system refuses, the watcher stays stopped and saw_activity is set. */
void watcher_start(struct watcher *watcher, const struct directory *directory);
void watcher_stop(struct watcher *watcher);
void watcher_free(struct watcher *watcher);

/* The path of a run's program, or NULL. */
const char *watcher_program_of(const struct watcher *watcher, pid_t pid);

#endif
