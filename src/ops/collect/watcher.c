#include "ops/collect/watcher.h"

#include "ops/collect/processes.h"
#include "ops/collect/runs.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The program's index. When memory runs out, the program only stays unknown. */
static const uint64_t *note_program(struct watcher *watcher, struct str path)
{
    uint64_t hash = hash_bytes(path.data, path.size);
    const uint64_t *known = u64_map_find(&watcher->program_of_hash, hash);
    if (known)
        return known;
    const char *copy = arena_string(&watcher->arena, path.data, path.size);
    if (!copy || !vec_push(&watcher->programs, copy))
        return NULL;
    return u64_map_insert(&watcher->program_of_hash, hash, watcher->programs.count - 1);
}

static void note_libraries(struct watcher *watcher, pid_t pid)
{
    pk_error_free(process_read(pid, "maps", &watcher->text));
    struct lines lines = {.rest = buffer_text(&watcher->text)};
    for (struct str line; lines_next(&lines, &line);) {
        size_t path = str_find(line, '/');
        if (path < line.size && str_contains(str_before(line, path), STR("xp ")))
            note_program(watcher, str_from(line, path));
    }
}

static void note_run(struct watcher *watcher, struct str name)
{
    uint64_t pid;
    if (!str_take_u64(&name, &pid))
        return;
    char link[sizeof "/proc//exe" + MAX_DECIMAL_SIZE];
    char path[PATH_MAX];
    (void)snprintf(link, sizeof link, "/proc/%d/exe", (pid_t)pid);
    ssize_t size = readlink(link, path, sizeof path);
    const uint64_t *program =
        size > 0 ? note_program(watcher, (struct str){path, (size_t)size}) : NULL;
    if (program)
        u64_map_insert(&watcher->program_of_pid, pid, *program);
    if (program && watcher->wants_libraries)
        note_libraries(watcher, (pid_t)pid);
}

static void react(struct watcher *watcher, const struct inotify_event *event)
{
    struct str name = event->len ? str_of(event->name) : STR("");
    bool is_run = event->wd == watcher->runs_watch && name.size;
    if (!is_run && !str_ends_with(name, STR(".profraw")))
        return;
    watcher->saw_activity = true;
    if (event->mask & IN_MODIFY) {
        int fd = openat(watcher->directory->fd, event->name,
                        O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0)
            close(fd);
        return;
    }
    /* The child of an instrumented program shows itself only by its file. */
    if (is_run || watcher->wants_libraries)
        note_run(watcher, name);
    directory_note_if_full(watcher->directory);
}

static void read_events(struct watcher *watcher)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size = read(watcher->events, bytes, sizeof bytes);
    for (const char *at = bytes; size > 0 && at < bytes + size;) {
        const struct inotify_event *event = (const void *)at;
        at += sizeof *event + event->len;
        react(watcher, event);
    }
}

static void *watch(void *argument)
{
    struct watcher *watcher = argument;
    struct pollfd ready[] = {{watcher->events, POLLIN, 0}, {watcher->stop, POLLIN, 0}};
    while (!ready[1].revents)
        if (poll(ready, COUNT_OF(ready), -1) > 0)
            read_events(watcher);
    return NULL;
}

static void close_descriptors(const struct watcher *watcher)
{
    if (watcher->events >= 0)
        close(watcher->events);
    if (watcher->stop >= 0)
        close(watcher->stop);
}

void watcher_start(struct watcher *watcher, const struct directory *directory)
{
    char runs[PATH_MAX];
    (void)snprintf(runs, sizeof runs, "%s/" RUNS_DIRECTORY, directory->path);
    mkdir(runs, S_IRWXU);
    watcher->directory = directory;
    watcher->events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    watcher->stop = eventfd(0, EFD_CLOEXEC);
    watcher->runs_watch = inotify_add_watch(watcher->events, runs, IN_CREATE);
    watcher->is_running =
        watcher->stop >= 0 && watcher->runs_watch >= 0 &&
        inotify_add_watch(watcher->events, directory->path, IN_CREATE | IN_MODIFY) >= 0 &&
        pthread_create(&watcher->thread, NULL, watch, watcher) == 0;
    if (!watcher->is_running) {
        close_descriptors(watcher);
        watcher->saw_activity = true;
    }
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

void watcher_free(struct watcher *watcher)
{
    watcher_stop(watcher);
    vec_free(&watcher->programs);
    u64_map_free(&watcher->program_of_pid);
    u64_map_free(&watcher->program_of_hash);
    buffer_free(&watcher->text);
    arena_free(&watcher->arena);
}

const char *watcher_program_of(const struct watcher *watcher, pid_t pid)
{
    const uint64_t *program = u64_map_find(&watcher->program_of_pid, (uint64_t)pid);
    return program ? watcher->programs.items[*program] : NULL;
}
