#include "ops/collect/watcher.h"

#include "base/str.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

static void touch_changed_files(const struct watcher *watcher)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size = read(watcher->events, bytes, sizeof bytes);
    for (const char *at = bytes; size > 0 && at < bytes + size;) {
        const struct inotify_event *event = (const void *)at;
        at += sizeof *event + event->len;
        if (!event->len || !str_ends_with(str_of(event->name), STR(".profraw")))
            continue;
        int fd =
            openat(watcher->folder, event->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0)
            close(fd);
    }
}

static void *watch(void *argument)
{
    const struct watcher *watcher = argument;
    struct pollfd ready[] = {{watcher->events, POLLIN, 0}, {watcher->stop, POLLIN, 0}};
    while (!ready[1].revents)
        if (poll(ready, COUNT_OF(ready), -1) > 0 && ready[0].revents)
            touch_changed_files(watcher);
    return NULL;
}

static void close_descriptors(const struct watcher *watcher)
{
    if (watcher->events >= 0)
        close(watcher->events);
    if (watcher->stop >= 0)
        close(watcher->stop);
}

void watcher_start(struct watcher *watcher, const struct folder *folder)
{
    struct statfs system;
    if (fstatfs(folder->fd, &system) ||
        (system.f_type != EXT4_SUPER_MAGIC && system.f_type != OVERLAYFS_SUPER_MAGIC))
        return;
    watcher->folder = folder->fd;
    watcher->events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    watcher->stop = eventfd(0, EFD_CLOEXEC);
    watcher->is_running = watcher->events >= 0 && watcher->stop >= 0 &&
                          inotify_add_watch(watcher->events, folder->path, IN_MODIFY) >= 0 &&
                          pthread_create(&watcher->thread, NULL, watch, watcher) == 0;
    if (!watcher->is_running)
        close_descriptors(watcher);
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher->is_running)
        return;
    eventfd_write(watcher->stop, 1);
    pthread_join(watcher->thread, NULL);
    close_descriptors(watcher);
    watcher->is_running = false;
}
