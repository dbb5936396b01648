/* The caller's side of a recording: it forks the tracer, and keeps what that sends. */
#include "profkit/record.h"

#include "ops/record/bursts.h"
#include "ops/record/tracer.h"
#include "os/system.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ATTACHED_OVERHEAD_PERCENT = 3 };
enum { RECEIVE_SIZE = 256 << 10, CANCEL_CHECK_MS = 100, UNSUPPORTED_PERCENT_TO_TELL = 2 };

struct pk_record {
    pk_env env;
    pk_record_options options;
    int socket;
    pid_t tracer;
    struct buffer inbox;
    size_t inbox_used;
    bool has_ended;
    struct bursts bursts;
    record_binaries binaries;
    pk_record_report report;
};

static pk_error *receive_more(pk_record *record)
{
    struct buffer *inbox = &record->inbox;
    TRY_ALLOC(buffer_space(inbox, RECEIVE_SIZE));
    memmove(inbox->data, inbox->data + record->inbox_used, inbox->size -= record->inbox_used);
    record->inbox_used = 0;
    TRY(check_cancelled(&record->env));
    if (poll(&(struct pollfd){record->socket, .events = POLLIN}, 1, CANCEL_CHECK_MS) <= 0)
        return NULL;
    ssize_t size = recv(record->socket, inbox->data + inbox->size, RECEIVE_SIZE, 0);
    if (size <= 0)
        return error_remedy(error_new(PK_IO, "the process that traces the program was killed"),
                            "record again; the program itself goes on");
    inbox->size += (size_t)size;
    return NULL;
}

/* *body is valid until the next call. */
static pk_error *receive(pk_record *record, enum message_type *type, struct str *body)
{
    for (;;) {
        struct str unread = str_from(buffer_text(&record->inbox), record->inbox_used);
        struct cursor in = cursor_over(unread.data, unread.size);
        *type = cursor_u32(&in);
        *body = cursor_str(&in, cursor_u32(&in));
        if (!in.failed) {
            record->inbox_used += in.pos;
            return NULL;
        }
        TRY(receive_more(record));
    }
}

static pk_error *refusal(int number, const char *action)
{
    char text[OS_ERROR_TEXT_SIZE];
    return error_new(PK_IO, "cannot %s: %s", action, os_error_text(number, text));
}

static pk_error *explain_start(const struct tracer_job *job, struct start_message start)
{
    int number = start.error_number;
    switch (start.failure) {
    case CANNOT_RUN:
        return error_from_errno(number, job->argv[0], "run the command");
    case CANNOT_TRACE:
        if (number == ESRCH)
            return error_remedy(
                error_new(PK_INVALID_ARGUMENT, "no process %d is running", start.pid),
                "give the id of a running program");
        return error_remedy(refusal(number, "trace the program"),
                            "allow ptrace and process_vm_readv: start a container with "
                            "--cap-add=SYS_PTRACE, and set kernel.yama.ptrace_scope to %s",
                            job->argv ? "1 or 0"
                                      : "0 and run as the program's user, or run as root");
    case NO_PROC:
        return error_remedy(error_new(PK_IO, "/proc does not list this namespace's processes"),
                            "mount a proc file system of its own there");
    case ALREADY_TRACED:
        return error_remedy(error_new(PK_IO, "another tracer holds the program"),
                            "record without a debugger or strace");
    case CANNOT_EMULATE:
        return error_remedy(refusal(number, "map memory for generated code"),
                            "raise the limit on memory, or allow executable memory (SELinux's "
                            "execmem, systemd's MemoryDenyWriteExecute=no)");
    default:
        return NULL;
    }
}

static pk_error *fork_tracer(pk_record *record, struct tracer_job *job)
{
#if CAN_RECORD
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_from_errno(errno, NULL, "make a socket for the tracer");
    record->socket = ends[0];
    job->socket = ends[1];
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &job->signal_mask);
    record->tracer = fork();
    int number = errno;
    close(ends[record->tracer ? 1 : 0]);
    if (!record->tracer)
        tracer_run(job);
    pthread_sigmask(SIG_SETMASK, &job->signal_mask, NULL);
    return record->tracer < 0 ? error_from_errno(number, NULL, "start the tracer") : NULL;
#else
    return error_remedy(error_new(PK_UNSUPPORTED, "recording works only on x86-64 Linux"),
                        "record with perf, and give its output to " OPERATION(pk_gen));
#endif
}

static pk_error *begin(pk_record *record, const pk_record_options *options, struct tracer_job *job,
                       int32_t *pid)
{
    TRY(OPTIONS_LOAD(&record->options, options));
    if (record->options.overhead < 0 || !isfinite(record->options.overhead))
        return error_new(PK_INVALID_ARGUMENT, SETTING(overhead) " must be a positive percentage");
    if (job->argv ? !job->argv[0] : job->pid <= 0)
        return error_new(PK_INVALID_ARGUMENT, "there is no command or process to record");
    job->options = record->options;
    if (!job->argv && !(job->options.overhead > 0))
        job->options.overhead = ATTACHED_OVERHEAD_PERCENT;
    TRY(fork_tracer(record, job));
    enum message_type type;
    struct str body;
    struct start_message start;
    TRY(receive(record, &type, &body));
    memcpy(&start, body.data, sizeof start);
    *pid = start.pid;
    TRY(explain_start(job, start));
    const struct mapping_message anonymous = {.size = ANONYMOUS_CODE};
    return bursts_add_mapping(&record->bursts, &anonymous, STR("//anon"));
}

static pk_error *open_record(const pk_env *env, const pk_record_options *options,
                             struct tracer_job job, pk_record **record, int32_t *pid)
{
    TRY_ALLOC(*record = NEW_ZEROED(pk_record, 1));
    (*record)->env = env ? *env : (pk_env){0};
    (*record)->socket = -1;
    pk_error *error = begin(*record, options, &job, pid);
    if (error) {
        pk_record_free(*record);
        *record = NULL;
    }
    return error;
}

pk_error *pk_record_start(const pk_env *env, char *const *argv, const pk_record_options *options,
                          pk_record **record, int32_t *pid)
{
    return open_record(env, options, (struct tracer_job){.argv = argv}, record, pid);
}

pk_error *pk_record_attach(const pk_env *env, int32_t pid, const pk_record_options *options,
                           pk_record **record)
{
    return open_record(env, options, (struct tracer_job){.pid = pid}, record, &pid);
}

void pk_record_stop(const pk_record *record)
{
    shutdown(record->socket, SHUT_WR);
}

static pk_error *warn_of_gaps(const pk_record *record, const struct end_message *end)
{
    if (end->refused_pid) {
        pk_error *warning = error_new(
            PK_NOTICE, "process %d could not be traced, and is missing from the recording",
            end->refused_pid);
        warning = error_remedy(warning, "if it changes its user or is not dumpable, record as "
                                        "root; if a debugger holds it, do without that");
        TRY(warn(&record->env, error_as_loss(warning)));
    }
    if (end->has_orphans) {
        pk_error *warning = error_new(
            PK_NOTICE, "the command left processes running, whose later work is not recorded");
        TRY(warn(&record->env, error_remedy(warning, "if they do the work, keep them in the "
                                                     "foreground or wait for them")));
    }
    if (100 * end->unsupported_bursts <= UNSUPPORTED_PERCENT_TO_TELL * end->bursts)
        return NULL;
    pk_error *warning = error_new(PK_NOTICE,
                                  "%.0f%% of the bursts ended early in code that cannot be "
                                  "followed, so the code near it counts too little",
                                  100 * (double)end->unsupported_bursts / (double)end->bursts);
    warning = error_remedy(warning, "record 64-bit code, without transactions or AMX");
    return warn(&record->env, error_as_loss(warning));
}

static pk_error *finish(pk_record *record, struct str message)
{
    struct end_message end;
    memcpy(&end, message.data, sizeof end);
    if (end.lingers)
        record->tracer = 0;
    if (end.is_out_of_memory)
        return error_no_memory();
    TRY(bursts_summarize(&record->bursts, &record->binaries));
    record->report = (pk_record_report){
        .status = end.status,
        .signal = end.signal,
        .bursts = end.bursts,
        .instructions = end.instructions,
        .threads = end.threads,
        .processes = end.processes,
        .seconds_traced = (double)end.cost_ns / 1e9,
        .binaries = record->binaries.items,
        .binary_count = record->binaries.count,
    };
    return warn_of_gaps(record, &end);
}

pk_error *pk_record_wait(pk_record *record, const pk_record_report **report)
{
    *report = &record->report;
    while (!record->has_ended) {
        enum message_type type;
        struct str body;
        TRY(receive(record, &type, &body));
        record->has_ended = type == MESSAGE_END;
        if (type == MESSAGE_MAPPING)
            TRY(bursts_add_mapping(&record->bursts, body.data,
                                   str_from(body, sizeof(struct mapping_message))));
        else
            TRY(type == MESSAGE_BURST ? bursts_add(&record->bursts, body) : finish(record, body));
    }
    return NULL;
}

pk_error *pk_record_write(const pk_record *record, pk_output *output)
{
    if (!record->bursts.kept.count)
        return error_remedy(error_new(PK_EMPTY, "the program was never found running its own code"),
                            "give it work that takes a second or more of CPU time");
    return bursts_write_perf_data(&record->bursts, record->options.contexts, output);
}

void pk_record_free(pk_record *record)
{
    if (!record)
        return;
    if (record->socket >= 0) {
        shutdown(record->socket, SHUT_RDWR);
        close(record->socket);
    }
    while (record->tracer > 0 && waitpid(record->tracer, NULL, 0) < 0 && errno == EINTR)
        continue;
    buffer_free(&record->inbox);
    bursts_free(&record->bursts);
    vec_free(&record->binaries);
    free(record);
}
