/*
 * All that the recorder needs to know of a processor and its system calls. x86_64/ implements it;
 * another machine needs only these functions.
 */
#ifndef OPS_RECORD_MACHINE_H
#define OPS_RECORD_MACHINE_H

#include "base/common.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#if defined(__x86_64__) && defined(__LP64__)
#define CAN_RECORD 1
#else
#define CAN_RECORD 0
#endif

/* A perf.data record has room for so many branches and frames. */
enum { MAX_BURST_BRANCHES = 2560, MAX_BURST_FRAMES = 127 };
enum { MAX_BURST_PAGES = 1024, PAGE_BYTES = 4096 };

struct branch {
    uint64_t from, to;
};

enum burst_end {
    BURST_COMPLETE,
    BURST_AT_SYSTEM_CALL,
    BURST_AT_FAULT,
    BURST_UNSUPPORTED, /* at an instruction that cannot be followed, or in a 32-bit program */
};

/* What a thread is about to execute. */
struct burst {
    enum burst_end end;
    double weight; /* the part of the thread's CPU time since its last stop that it stands for */
    uint64_t instructions;
    size_t branch_count, frame_count, page_count;
    struct branch branches[MAX_BURST_BRANCHES]; /* the taken ones, oldest first */
    uint64_t frames[MAX_BURST_FRAMES];          /* return addresses at the end, innermost first */
    struct {
        uint64_t address, hash;
    } code_pages[MAX_BURST_PAGES];
};

struct machine;

/* NULL, with errno set, on failure. It takes over the signals of faults: one for each process. */
struct machine *machine_new(void);

/*
 * Works out the next few thousand instructions of a thread in a ptrace stop, without changing the
 * thread. `vdso` is where its process has the vDSO, or 0. False if this stop gives no burst.
 */
bool machine_trace(struct machine *machine, pid_t tid, uint64_t vdso, bool with_frames,
                   struct burst *burst);

/* The status of a stop by PTRACE_INTERRUPT. */
enum { OUR_STOP = (PTRACE_EVENT_STOP << 8) | SIGTRAP };

/* A system call that a stop cut short, and that is being completed. */
struct transfer;

/*
 * Lets a thread go on from a ptrace stop as if there had been none. `status` is the si_status of
 * waitid(), and *transfer starts as NULL. The thread is detached unless *transfer is left set;
 * call this again at its next stop then, or free(*transfer) if it ends.
 */
void machine_release(pid_t tid, int status, struct transfer **transfer);

#endif
