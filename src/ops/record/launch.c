#include "ops/record/launch.h"

#if CAN_RECORD

#include "ops/record/proc.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Both calls fail in a telling way if they are allowed, and neither attaches. */
static struct start_message prepare(pid_t pid, struct machine **machine)
{
    char byte;
    if ((!read_process_memory(pid, 0, &byte, 1) && errno != EFAULT) ||
        (ptrace(PTRACE_CONT, pid, NULL, NULL) && errno != ESRCH))
        return (struct start_message){pid, CANNOT_TRACE, errno};
    if (proc_status(pid, "TracerPid", 10))
        return (struct start_message){pid, .failure = ALREADY_TRACED};
    if (!(*machine = machine_new()))
        return (struct start_message){pid, CANNOT_EMULATE, errno};
    return (struct start_message){pid, .failure = STARTED};
}

/* The caller's handlers must not run between here and exec. */
static _Noreturn void become_command(const struct tracer_job *job, bool ignores_children, int gate)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN)
            (void)signal(number, number == SIGCHLD && ignores_children ? SIG_IGN : SIG_DFL);
    }
    prctl(PR_SET_DUMPABLE, 1);
    int number = 0;
    if (send(gate, &number, sizeof number, 0) > 0 && recv(gate, &number, sizeof number, 0) > 0) {
        sigprocmask(SIG_SETMASK, &job->signal_mask, NULL);
        execvp(job->argv[0], job->argv);
        send(gate, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

struct start_message launch(const struct tracer_job *job, struct machine **machine)
{
    bool ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return (struct start_message){.failure = NO_PROC};
    if (!job->argv) {
        pid_t leader = (pid_t)proc_status(job->pid, "Tgid", 10);
        return prepare(leader ? leader : job->pid, machine);
    }
    /* Yama lets a process trace only its descendants, so orphans must remain ours. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int gate[2], number = 0;
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) ? -1 : fork();
    if (pid < 0)
        return (struct start_message){0, CANNOT_RUN, errno};
    close(gate[pid ? 1 : 0]);
    if (!pid)
        become_command(job, ignores_children, gate[1]);
    recv(gate[0], &number, sizeof number, 0);
    struct start_message start = prepare(pid, machine);
    if (start.failure == STARTED && send(gate[0], &number, sizeof number, 0) > 0 &&
        recv(gate[0], &number, sizeof number, 0) > 0)
        start = (struct start_message){pid, CANNOT_RUN, number};
    close(gate[0]);
    if (start.failure != STARTED)
        waitpid(pid, NULL, 0);
    return start;
}

#endif
