/*
 * Keeps raw files from being written to the disk at all. The profile runtime truncates a new file,
 * which makes ext4 flush it at the next close, by anyone. So a thread opens and closes each file
 * as soon as it changes, while there is next to nothing to flush. Only speed depends on this.
 */
#ifndef OPS_COLLECT_WATCHER_H
#define OPS_COLLECT_WATCHER_H

#include "ops/collect/folder.h"

#include <pthread.h>

/* {0} is stopped. It must not be moved while it runs. */
struct watcher {
    int folder, events, stop;
    pthread_t thread;
    bool is_running;
};

/* Does nothing on other file systems, or if the system refuses. */
void watcher_start(struct watcher *watcher, const struct folder *folder);
void watcher_stop(struct watcher *watcher);

#endif
