#ifndef OPS_RECORD_X86_64_SYSTEM_CALLS_H
#define OPS_RECORD_X86_64_SYSTEM_CALLS_H

#include "base/common.h"

#include <errno.h>
#include <sys/user.h>

/* The kernel's own error numbers, which only a tracer sees. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

/* Whether a stopped thread is on its way back from `syscall`, which copies %rip to %rcx. */
static inline bool is_in_system_call(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0 && registers->rcx == registers->rip;
}

static inline bool system_call_is_unfinished(const struct user_regs_struct *registers)
{
    uint64_t error = -registers->rax;
    return is_in_system_call(registers) &&
           (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK));
}

#endif
