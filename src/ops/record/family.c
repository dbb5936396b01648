#include "ops/record/family.h"

#include "ops/record/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { SCANS_PER_SEARCH = 256, MAX_GENERATIONS = 256 };

struct thread_times thread_times(const struct process *process, pid_t tid)
{
    char text[96], *at = text;
    struct thread_times times = {0};
    if (proc_read(dirfd(process->tasks), tid, "schedstat", text, sizeof text)) {
        times.running_ns = strtoull(at, &at, 10);
        times.waiting_ns = strtoull(at, &at, 10);
        times.turns = strtoull(at, &at, 10);
    }
    return times;
}

/* "PID (NAME) STATE PARENT ...", where the name may hold anything. Gives 0 if it is gone. */
static char read_state(int directory, pid_t id, pid_t *parent)
{
    char text[128];
    const char *end =
        proc_read(directory, id, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!end || strlen(end) < 4)
        return '\0';
    *parent = (pid_t)strtol(end + 3, NULL, 10);
    return end[2];
}

char thread_state(const struct process *process, pid_t tid)
{
    pid_t parent;
    return read_state(dirfd(process->tasks), tid, &parent);
}

static pid_t next_id(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_digit(*entry->d_name))
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

static int compare_threads(const void *a, const void *b)
{
    return COMPARE(((const struct thread *)a)->tid, ((const struct thread *)b)->tid);
}

static struct thread *find_thread(struct thread *threads, size_t count, pid_t tid)
{
    return count ? bsearch(&(struct thread){.tid = tid}, threads, count, sizeof *threads,
                           compare_threads)
                 : NULL;
}

struct thread *family_find(const struct family *family, pid_t tid, struct process **process)
{
    for (size_t i = 0; i < family->processes.count; i++) {
        *process = &family->processes.items[i];
        struct thread *thread =
            find_thread((*process)->threads.items, (*process)->threads.count, tid);
        if (thread)
            return thread;
    }
    return NULL;
}

static bool scan_threads(struct process *process, bool is_first_scan)
{
    size_t known = process->threads.count, kept = 0;
    rewinddir(process->tasks);
    for (pid_t tid; (tid = next_id(process->tasks));) {
        struct thread *thread = find_thread(process->threads.items, known, tid);
        if (thread) {
            thread->is_listed = true;
            continue;
        }
        uint64_t used = is_first_scan ? thread_times(process, tid).running_ns : 0;
        if (!vec_push(&process->threads, (struct thread){tid, .is_listed = true, .cpu_ns = used}))
            return false;
    }
    if (process->threads.count > known)
        qsort(process->threads.items, process->threads.count, sizeof(struct thread),
              compare_threads);
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread thread = process->threads.items[i];
        /* A listing can miss a thread while another one ends. */
        bool is_there = thread.is_listed || thread_state(process, thread.tid);
        thread.is_listed = false;
        if (is_there)
            process->threads.items[kept++] = thread;
        else
            free(thread.transfer);
    }
    process->threads.count = kept;
    return true;
}

static bool is_member(const struct family *family, pid_t pid)
{
    for (size_t i = 0; i < family->processes.count; i++)
        if (family->processes.items[i].pid == pid)
            return true;
    return false;
}

/* The tracer adopts the command's orphans. An attached process may be the tracer's ancestor. */
static bool belongs(const struct family *family, pid_t pid)
{
    if (pid == getpid() || pid == getppid())
        return false;
    for (int i = 0; i < MAX_GENERATIONS && pid; i++) {
        if (pid == getpid() || is_member(family, pid))
            return true;
        if (u64_map_find(&family->strangers, (uint64_t)pid) || !read_state(AT_FDCWD, pid, &pid))
            break;
    }
    return false;
}

static bool add_process(struct family *family, pid_t pid)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    return !tasks || vec_push(&family->processes, (struct process){pid, .tasks = tasks});
}

static bool search_processes(struct family *family)
{
    DIR *all = opendir("/proc");
    if (!all)
        return true;
    struct u64_map strangers = {0};
    bool has_room = true;
    for (pid_t pid; has_room && (pid = next_id(all));) {
        if (u64_map_find(&family->strangers, (uint64_t)pid) || !belongs(family, pid))
            has_room = u64_map_insert(&strangers, (uint64_t)pid, 0);
        else if (!is_member(family, pid))
            has_room = add_process(family, pid);
    }
    closedir(all);
    u64_map_free(&family->strangers);
    family->strangers = strangers;
    return has_room;
}

/*
 * /proc/loadavg ends in the newest id. A process is listed a little after it has its id, and some
 * containers fake the file.
 */
static bool is_search_due(struct family *family)
{
    char text[128] = "";
    int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    const char *last = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ' ') : NULL;
    if (fd >= 0)
        close(fd);
    uint64_t newest = last ? strtoull(last, NULL, 10) : 0;
    if (!newest || newest != family->newest_pid)
        family->searches_due = 2;
    family->newest_pid = newest;
    if (!family->searches_due)
        return family->scans % SCANS_PER_SEARCH == 0;
    family->searches_due--;
    return true;
}

bool family_scan(struct family *family)
{
    bool is_first = !family->scans++;
    if ((is_first && !add_process(family, family->root)) ||
        (is_search_due(family) && !search_processes(family)))
        return false;
    for (size_t i = family->processes.count; i--;) {
        struct process *process = &family->processes.items[i];
        bool is_due = family->scans % (1 + (process->threads.count / THREADS_PER_TICK / 2)) == 0;
        if (is_due && !scan_threads(process, is_first))
            return false;
        if (process->threads.count)
            continue;
        closedir(process->tasks);
        vec_free(&process->threads);
        code_map_free(&process->code);
        *process = family->processes.items[--family->processes.count];
    }
    return true;
}
