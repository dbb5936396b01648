/*
 * The tracer takes the bursts.
 *
 * At random moments it attaches to each thread that is running, stops it, works out its next
 * instructions (machine.h) and detaches. A burst weighs as much as the CPU time that its thread has
 * used since the one before, so holding one thread up takes nothing from that thread's share.
 * Sleeping threads are never touched, and between bursts the program is not traced at all.
 *
 * The tracer is a process of its own, in its own session. So it can wait for any child and
 * catch faults without disturbing a host program, and when profkit is stopped or killed it still
 * lets go of every thread in good order. It never blocks while it holds one.
 */
#include "ops/record/tracer.h"

#if CAN_RECORD

#include "ops/record/family.h"
#include "ops/record/launch.h"
#include "ops/record/pace.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE = 200 * MILLISECOND,
    SEND_SIZE = 64 << 10,
    MAX_OUTBOX_SIZE = 64 << 20,
    REFUSALS_TO_TELL = 20,
    PRIORITY_BOOST = 15,
    SIGNAL_STATUS = 128,
};

struct tracer {
    const struct tracer_job *job;
    struct machine *machine;
    struct family family;
    struct u64_map mapping_numbers;
    struct buffer outbox;
    struct end_message totals;
    int stops; /* a signalfd for SIGCHLD */
    bool is_done;
    struct pace pace;
    uint64_t last_tick, interval, next_tick;
    struct burst burst;
};

static void send_burst(struct tracer *tracer, struct process *process, struct thread *thread,
                       uint64_t cpu_ns)
{
    const struct burst *burst = &tracer->burst;
    struct buffer *to = &tracer->outbox;
    struct burst_message message = {burst->weight * (double)cpu_ns, process->pid, thread->tid,
                                    (uint32_t)burst->branch_count, (uint32_t)burst->frame_count};
    size_t start = message_open(to, MESSAGE_BURST, &message, sizeof message);
    uint64_t previous = 0;
    for (size_t i = 0; i < burst->branch_count; i++) {
        put_address(to, &previous, code_map_translate(&process->code, burst->branches[i].from));
        put_address(to, &previous, code_map_translate(&process->code, burst->branches[i].to));
    }
    for (size_t i = 0; i < burst->frame_count; i++)
        put_address(to, &previous, code_map_translate(&process->code, burst->frames[i]));
    message_close(to, start);
    tracer->totals.threads += !thread->has_bursts;
    tracer->totals.processes += !process->has_bursts;
    thread->has_bursts = process->has_bursts = true;
}

/* The CPU time that a burst would stand for, or 0 if the thread has hardly run since its last. */
static uint64_t claim_cpu_time(const struct tracer *tracer, const struct process *process,
                               struct thread *thread)
{
    struct thread_times times = thread_times(process, thread->tid);
    thread->turns = times.turns;
    if (!times.running_ns)
        return tracer->interval;
    uint64_t used = times.running_ns - MIN(thread->cpu_ns, times.running_ns);
    /* A new thread also stands for those that came and went between two ticks. */
    double busy = (double)times.running_ns / (double)(times.running_ns + times.waiting_ns);
    if (!thread->was_stopped)
        used = MAX(used, (uint64_t)(busy * (double)tracer->interval));
    else if (used < SHORTEST_RUN / 4 && times.running_ns >= thread->cpu_ns)
        return 0;
    thread->was_stopped = true;
    thread->cpu_ns = times.running_ns;
    return used;
}

static void handle_stop(struct tracer *tracer, pid_t tid, int status)
{
    struct process *process;
    struct thread *thread = family_find(&tracer->family, tid, &process);
    if (!thread) {
        ptrace(PTRACE_DETACH, tid, NULL, (long)(status < NSIG ? status : 0));
        return;
    }
    struct burst *burst = &tracer->burst;
    uint64_t cpu_ns = status == OUR_STOP && !thread->transfer && !tracer->is_done
                          ? claim_cpu_time(tracer, process, thread)
                          : 0;
    bool has_burst = cpu_ns && machine_trace(tracer->machine, tid, process->code.vdso,
                                             tracer->job->options.contexts, burst);
    if (has_burst &&
        !code_map_update(&process->code, tid, burst, &tracer->mapping_numbers, &tracer->outbox))
        tracer->totals.is_out_of_memory = true;
    machine_release(tid, status, &thread->transfer);
    thread->is_attached = thread->transfer;
    tracer->pace.stops++;
    tracer->pace.recorded_cpu_time += cpu_ns;
    if (!has_burst)
        return;
    tracer->totals.bursts++;
    tracer->totals.unsupported_bursts += burst->end == BURST_UNSUPPORTED;
    tracer->totals.instructions += burst->instructions;
    if (burst->branch_count > 1)
        send_burst(tracer, process, thread, cpu_ns);
}

static void handle_exit(struct tracer *tracer, const siginfo_t *event)
{
    siginfo_t same;
    waitid(P_PID, (id_t)event->si_pid, &same, WEXITED | WNOHANG | __WALL);
    if (!tracer->job->argv || event->si_pid != tracer->family.root)
        return;
    tracer->totals.signal = event->si_code == CLD_EXITED ? 0 : event->si_status;
    tracer->totals.status = event->si_status + (tracer->totals.signal ? SIGNAL_STATUS : 0);
    tracer->is_done = true;
}

/* A stop is only peeked at: the kernel then delivers its signal even if the tracer is killed. */
static void handle_events(struct tracer *tracer)
{
    struct signalfd_siginfo notice;
    if (read(tracer->stops, &notice, sizeof notice) <= 0)
        return;
    for (siginfo_t event = {0};
         !waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) && event.si_pid;
         event.si_pid = 0) {
        if (event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED)
            handle_stop(tracer, event.si_pid, event.si_status);
        else
            handle_exit(tracer, &event);
    }
}

/* True if any thread was running. */
static bool interrupt_threads(struct tracer *tracer, struct process *process)
{
    bool is_busy = false;
    for (size_t i = 0; i < process->threads.count; i++) {
        struct thread *thread = &process->threads.items[i];
        uint64_t stride =
            1 + MIN(thread->naps * thread->naps, process->threads.count / THREADS_PER_TICK);
        if ((tracer->pace.ticks + i) % stride)
            continue;
        thread->naps = thread_state(process, thread->tid) == 'R' ? 0 : thread->naps + 1;
        if (thread->naps)
            continue;
        is_busy = true;
        /* Stopping a thread that has waited for a core since its last stop could starve it. */
        if (thread->turns && thread_times(process, thread->tid).turns == thread->turns)
            continue;
        /* Also tried if it seems attached: after exec, another thread has the first one's id. */
        if (!ptrace(PTRACE_SEIZE, thread->tid, NULL, (long)PTRACE_O_TRACESYSGOOD)) {
            ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
            free(thread->transfer);
            thread->transfer = NULL;
            thread->is_attached = true;
            process->refusals = 0;
        } else if (!thread->is_attached && errno == EPERM &&
                   ++process->refusals == REFUSALS_TO_TELL) {
            tracer->totals.refused_pid = process->pid;
        }
    }
    return is_busy;
}

static bool has_root(const struct family *family)
{
    for (const struct process *process = family->processes.items;
         process < family->processes.items + family->processes.count; process++)
        if (process->pid == family->root)
            return process->threads.count > 1 || thread_state(process, process->pid) != 'Z';
    return false;
}

static void tick(struct tracer *tracer, uint64_t now)
{
    tracer->interval = now - tracer->last_tick;
    tracer->last_tick = now;
    tracer->totals.is_out_of_memory |= !family_scan(&tracer->family) || tracer->outbox.failed;
    tracer->is_done |=
        tracer->totals.is_out_of_memory || (!tracer->job->argv && !has_root(&tracer->family));
    bool may_stop = !tracer->is_done && tracer->outbox.size < MAX_OUTBOX_SIZE, is_idle = true;
    for (size_t i = 0; may_stop && i < tracer->family.processes.count; i++)
        is_idle &= !interrupt_threads(tracer, &tracer->family.processes.items[i]);
    tracer->next_tick = now + pace_tick(&tracer->pace, is_idle);
}

/* Sends what the socket takes now. Once the other end is gone, that is everything. */
static void send_messages(struct tracer *tracer)
{
    struct buffer *box = &tracer->outbox;
    if (box->failed)
        box->size = 0;
    if (!box->size)
        return;
    ssize_t sent = send(tracer->job->socket, box->data, box->size, MSG_DONTWAIT);
    if (sent >= 0)
        memmove(box->data, box->data + sent, box->size -= (size_t)sent);
    else if (errno != EAGAIN)
        box->size = 0;
}

/* Serves stops until then, or until something else happens. */
static void wait_until(struct tracer *tracer, uint64_t deadline)
{
    uint64_t now = pace_now(), left = deadline - MIN(deadline, now);
    struct pollfd files[] = {{tracer->stops, .events = POLLIN},
                             {tracer->is_done ? -1 : tracer->job->socket, .events = POLLIN}};
    ppoll(files, COUNT_OF(files),
          &(struct timespec){(time_t)(left / SECOND), (long)(left % SECOND)}, NULL);
    tracer->is_done |= files[1].revents != 0;
    if (files[0].revents)
        handle_events(tracer);
    if (tracer->outbox.size >= (tracer->is_done ? 1 : SEND_SIZE))
        send_messages(tracer);
}

/* A first thread that has ended before the others reports nothing, and needs nothing. */
static bool holds_threads(const struct family *family)
{
    for (size_t i = 0; i < family->processes.count; i++) {
        const struct process *process = &family->processes.items[i];
        for (size_t j = 0; j < process->threads.count; j++) {
            const struct thread *thread = &process->threads.items[j];
            char state = thread->is_attached ? thread_state(process, thread->tid) : '\0';
            if (state && state != 'Z')
                return true;
        }
    }
    return false;
}

/* The tracer adopts what the command leaves behind. */
static bool has_children(void)
{
    siginfo_t event = {.si_pid = 1};
    while (event.si_pid)
        if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | __WALL))
            return false;
    return true;
}

static void trace(struct tracer *tracer)
{
    const struct tracer_job *job = tracer->job;
    uint64_t now = pace_now(), duration = job->options.duration_ms;
    uint64_t end = duration ? now + (duration * MILLISECOND) : UINT64_MAX;
    tracer->last_tick = now;
    tracer->pace = pace_start(job->options.overhead);
    for (; !tracer->is_done && (now < end || job->argv); now = pace_now()) {
        if (now >= tracer->next_tick && now < end)
            tick(tracer, now);
        wait_until(tracer, now < end ? MIN(tracer->next_tick, end) : now + SECOND);
    }
    tracer->is_done = true;
    for (end = now + PATIENCE; now < end && holds_threads(&tracer->family); now = pace_now())
        wait_until(tracer, now + MILLISECOND);
    tracer->totals.lingers = now >= end;
    tracer->totals.has_orphans = job->argv && has_children();
    tracer->totals.cost_ns = tracer->pace.cost;
}

/*
 * When all cores are busy, the tracer should not wait behind the threads that it is to stop. It
 * asks for a short time slice, which counts from Linux 6.12 on, and for a priority that only root
 * gets.
 */
static void ask_to_wake_promptly(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags, priorities, slice, deadline, period;
    } settings; /* the kernel's struct sched_attr */
    prctl(PR_SET_TIMERSLACK, 1L);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - PRIORITY_BOOST);
    if (syscall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) ||
        settings.policy != SCHED_OTHER)
        return;
    settings.slice = 2 * SHORTEST_RUN;
    syscall(SYS_sched_setattr, 0, &settings, 0);
}

/* The caller's other files must close when the caller closes them. */
static void leave_caller(int socket)
{
    setsid();
    prctl(PR_SET_NAME, "profkit-tracer");
    ask_to_wake_promptly();
    if (socket)
        syscall(SYS_close_range, 0, socket - 1, 0);
    syscall(SYS_close_range, socket + 1, ~0U, 0);
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

void tracer_run(const struct tracer_job *job)
{
    static struct tracer tracer;
    tracer.job = job;
    struct start_message start = launch(job, &tracer.machine);
    leave_caller(job->socket);
    message_open(&tracer.outbox, MESSAGE_START, &start, sizeof start);
    send_messages(&tracer);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    tracer.stops = signalfd(-1, &signals, SFD_NONBLOCK);
    if (start.failure != STARTED || tracer.stops < 0)
        _exit(EXIT_FAILURE);
    tracer.family.root = start.pid;
    trace(&tracer);
    message_open(&tracer.outbox, MESSAGE_END, &tracer.totals, sizeof tracer.totals);
    for (send_messages(&tracer); tracer.outbox.size || holds_threads(&tracer.family);)
        wait_until(&tracer, pace_now() + MILLISECOND);
    _exit(EXIT_SUCCESS);
}

#endif
