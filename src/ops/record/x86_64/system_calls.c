/*
 * Hiding a stop from a system call.
 *
 * Only running threads are stopped, but one may be in the kernel, or about to block. To the call,
 * the stop looks like a signal, and it reacts in one of three ways:
 * - Most calls are restarted by the kernel, with the time that is left.
 * - Some, such as epoll_wait and reads with a timeout, fail with EINTR. One write to the result
 *   register has the kernel restart these too, unless a signal handler runs.
 * - A long transfer, such as a write to a full pipe, returns a short count. The thread then stays
 *   attached and is made to transfer the rest, after which it gets its registers back with the sum.
 */
#include "ops/record/machine.h"
#if CAN_RECORD

#include "ops/record/proc.h"
#include "ops/record/x86_64/system_calls.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum { SYSCALL_SIZE = 2, SYSCALL_STOP = SIGTRAP | 0x80, MEMORY_DEVICES = 1 };
/* The kernel moves no more in one call. */
enum { MAX_TRANSFER = INT_MAX & ~(PAGE_BYTES - 1) };

struct transfer {
    struct user_regs_struct saved; /* as the call returned; %rax grows with what is added */
    uint64_t requested;            /* by the call that is under way */
    bool has_entered;
};

/* Whether the file moves all that is asked, unless it fails or a signal arrives. */
static bool transfers_all(pid_t tid, uint64_t fd, uint64_t number, uint64_t flags)
{
    char path[64], protocol[32] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    struct stat status;
    if (number == SYS_recvfrom)
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
               getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
               (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
    if (stat(path, &status))
        return false;
    if (number == SYS_read)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
    /* A full disk or a size limit is the only reason for a short write to a regular file. */
    return number == SYS_sendfile || !S_ISREG(status.st_mode);
}

/* Puts into %rsi and %rdx what is left of the first buffer that `done` bytes do not fill. */
static bool find_rest(pid_t tid, uint64_t vector, uint64_t count, uint64_t done,
                      struct user_regs_struct *call)
{
    struct iovec buffers[IOV_MAX];
    if (count > IOV_MAX || !read_process_memory(tid, vector, buffers, count * sizeof *buffers))
        return false;
    for (size_t i = 0; i < count; done -= buffers[i++].iov_len) {
        if (done < buffers[i].iov_len) {
            call->rsi = (uintptr_t)buffers[i].iov_base + done;
            call->rdx = buffers[i].iov_len - done;
            return true;
        }
    }
    return false;
}

/* Turns the registers after a short transfer into those before a call for more. Gives its size. */
static uint64_t plan_rest(pid_t tid, struct user_regs_struct *call)
{
    uint64_t done = call->rax, number = call->orig_rax;
    if (!done || done >= MAX_TRANSFER)
        return 0;
    unsigned long long *size = &call->rdx;
    struct msghdr message;
    switch (number) {
    case SYS_read:
    case SYS_write:
    case SYS_recvfrom:
    case SYS_sendto:
        call->rsi += done;
        call->rdx -= MIN(done, call->rdx);
        break;
    case SYS_getrandom:
        call->rdi += done;
        *(size = &call->rsi) -= done;
        break;
    case SYS_sendfile:
        *(size = &call->r10) -= done;
        break;
    case SYS_readv:
    case SYS_writev:
        if (!find_rest(tid, call->rsi, call->rdx, done, call))
            return 0;
        number = number == SYS_readv ? SYS_read : SYS_write;
        break;
    case SYS_recvmsg:
    case SYS_sendmsg:
        call->r10 = call->rdx;
        call->r8 = call->r9 = 0;
        if (!read_process_memory(tid, call->rsi, &message, sizeof message) ||
            (number == SYS_recvmsg && message.msg_controllen) ||
            !find_rest(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done, call))
            return 0;
        number = number == SYS_recvmsg ? SYS_recvfrom : SYS_sendto;
        break;
    default:
        return 0;
    }
    if (!*size || (number != SYS_getrandom && !transfers_all(tid, call->rdi, number, call->r10)))
        return 0;
    call->rax = number;
    call->orig_rax = UINT64_MAX;
    call->rip -= SYSCALL_SIZE;
    return *size = MIN(*size, MAX_TRANSFER - done);
}

static bool start_rest(pid_t tid, struct transfer *transfer)
{
    struct user_regs_struct call = transfer->saved;
    transfer->has_entered = false;
    return (transfer->requested = plan_rest(tid, &call)) &&
           !ptrace(PTRACE_SETREGS, tid, NULL, &call) && !ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
}

/* A signal that the program ignores still reaches a traced thread, and must not end the call. */
static bool go_on(pid_t tid, int status, struct transfer *transfer)
{
    if (status != SYSCALL_STOP)
        return status < NSIG && !((proc_status(tid, "SigCgt", 16) >> (status - 1)) & 1) &&
               !ptrace(PTRACE_SYSCALL, tid, NULL, (long)status);
    if (!transfer->has_entered) {
        transfer->has_entered = true;
        return !ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
    }
    struct user_regs_struct result;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &result))
        return false;
    bool has_moved = (int64_t)result.rax > 0;
    transfer->saved.rax += has_moved ? result.rax : 0;
    if (result.rax == transfer->requested || system_call_is_unfinished(&result))
        return start_rest(tid, transfer);
    uint64_t pending = proc_status(tid, "SigPnd", 16) | proc_status(tid, "ShdPnd", 16);
    return has_moved && pending & ~proc_status(tid, "SigBlk", 16) && start_rest(tid, transfer);
}

/* True if the thread stays attached. */
static bool repair(pid_t tid, bool is_our_stop, struct transfer **transfer)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || !is_in_system_call(&registers))
        return false;
    /* close() has given up the descriptor even if it fails. */
    if (-registers.rax == EINTR && registers.orig_rax != SYS_close)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
    if (!is_our_stop || !(*transfer = malloc(sizeof **transfer)))
        return false;
    (*transfer)->saved = registers;
    if (start_rest(tid, *transfer))
        return true;
    free(*transfer);
    *transfer = NULL;
    return false;
}

void machine_release(pid_t tid, int status, struct transfer **transfer)
{
    if (*transfer ? go_on(tid, status, *transfer) : repair(tid, status == OUR_STOP, transfer))
        return;
    /* If another thread has called exec meanwhile, the id is now that thread's. */
    if (*transfer && (uint64_t)ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user, regs.rsp),
                                      NULL) == (*transfer)->saved.rsp)
        ptrace(PTRACE_SETREGS, tid, NULL, &(*transfer)->saved);
    free(*transfer);
    *transfer = NULL;
    ptrace(PTRACE_DETACH, tid, NULL, (long)(status < NSIG ? status : 0));
}

#endif
