/*
 * A process, its descendants and their threads. They are found in /proc and not by ptrace events,
 * so that nothing is attached to the program between two bursts.
 */
#ifndef OPS_RECORD_FAMILY_H
#define OPS_RECORD_FAMILY_H

#include "ops/record/mappings.h"

#include <dirent.h>

struct thread {
    pid_t tid;
    bool is_attached; /* a stop is awaited */
    bool was_stopped, has_bursts, is_listed;
    uint64_t cpu_ns; /* what earlier bursts stand for, or what it used before the recording */
    uint64_t turns;  /* at its latest stop */
    uint64_t naps;   /* how often in a row it was found asleep */
    struct transfer *transfer;
};

struct process {
    pid_t pid;
    DIR *tasks;                 /* stays with this process even if its id is used again */
    VEC(struct thread) threads; /* by tid */
    struct code_map code;
    unsigned refusals; /* attempts in a row to attach */
    bool has_bursts;
};

/* In a process with many threads, each tick looks at about so many of the idle ones. */
enum { THREADS_PER_TICK = 8 };

/* Start with `root` set. */
struct family {
    pid_t root;
    VEC(struct process) processes;
    struct u64_map strangers; /* the processes that are known not to belong */
    uint64_t newest_pid, scans;
    unsigned searches_due;
};

/* Brings the lists up to date. False if memory ran out. */
MUST_USE bool family_scan(struct family *family);

/* NULL if the thread is not known. */
struct thread *family_find(const struct family *family, pid_t tid, struct process **process);

/* As ps shows it: 'R' if the thread runs or waits for a core. 0 if it is gone. */
char thread_state(const struct process *process, pid_t tid);

struct thread_times {
    uint64_t running_ns, waiting_ns; /* waiting for a core */
    uint64_t turns;                  /* how often it got one */
};

/* Exact while the thread is stopped. Zeros if the kernel does not keep them. */
struct thread_times thread_times(const struct process *process, pid_t tid);

#endif
