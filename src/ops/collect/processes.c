/*
 * A process belongs to the command if any of three things is true of it, since daemons undo one or
 * two: it holds the lock on the owner file that the command inherited; its environment names the
 * directory; or it was orphaned and has become our child.
 */
#include "ops/collect/processes.h"

#include "object/search.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define VARIABLE "LLVM_PROFILE_FILE="
/* A runtime that inherits this from an instrumented parent does not make the directory of a run. */
#define STARTED_VARIABLE "__LLVM_PROFILE_RT_INIT_ONCE="

enum { SIGNAL_STATUS = 128, UNOBTRUSIVE_FD = 200, READ_SIZE = 32 << 10, PROC_PATH_SIZE = 64 };

pk_error *for_each_process(pk_error *(*visit)(void *context, pid_t pid), void *context)
{
    SCOPED(listing_close) DIR *listing = listing_open(AT_FDCWD, "/proc");
    if (!listing && errno != ENOENT)
        return error_from_errno(errno, "/proc", "list the processes");
    uint64_t self = (uint64_t)getpid();
    uint64_t pid;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (str_to_u64(str_of(entry->d_name), &pid) && pid != self)
            TRY(visit(context, (pid_t)pid));
    return NULL;
}

pk_error *process_read(pid_t pid, const char *name, struct buffer *text)
{
    char path[PROC_PATH_SIZE];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    text->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == EMFILE || errno == ENFILE ? error_from_errno(errno, path, "open it") : NULL;
    for (ssize_t size = 1; size > 0 && buffer_space(text, READ_SIZE);)
        if ((size = read(fd, text->data + text->size, READ_SIZE)) > 0)
            text->size += (size_t)size;
    close(fd);
    return buffer_check(text);
}

/* The text of /proc/PID/stat starts "PID (NAME) STATE PARENT". */
static bool is_running_child(struct str stat)
{
    struct str rest = str_trim(str_from(stat, MIN(str_find_last(stat, ')') + 1, stat.size)));
    uint64_t parent;
    return !str_equal(str_take_word(&rest), STR("Z")) && str_take_u64(&rest, &parent) &&
           parent == (uint64_t)getpid();
}

static pk_error *note_earlier_child(void *context, pid_t pid)
{
    struct command *command = context;
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(process_read(pid, "stat", &text));
    TRY_ALLOC(!is_running_child(buffer_text(&text)) || vec_push(&command->earlier_children, pid));
    return NULL;
}

static bool has_children(void)
{
    return !waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
}

/* Gives an errno value. */
static int spawn(char *const *argv, char *const *environment, int inherited, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int number = posix_spawn_file_actions_init(&actions);
    if (number)
        return number;
    number = posix_spawn_file_actions_adddup2(&actions, inherited, inherited);
    if (!number)
        number = posix_spawnp(pid, argv[0], &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

/* As with execvp(), the shell runs a script that has no #! line. */
static int spawn_in_shell(char *const *argv, char *const *environment, int inherited, pid_t *pid)
{
    static char shell[] = "/bin/sh";
    static char option[] = "-c";
    static char script[] = "exec \"$0\" \"$@\"";
    AUTO_FREE VEC(char *) words = {0};
    bool fits = vec_push(&words, shell) && vec_push(&words, option) && vec_push(&words, script);
    while (fits && *argv)
        fits = vec_push(&words, *argv++);
    return fits && vec_push(&words, NULL) ? spawn(words.items, environment, inherited, pid)
                                          : ENOMEM;
}

static int open_owner(const struct directory *directory)
{
    return openat(directory->fd, OWNER_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

pk_error *command_start(struct command *command, const struct directory *directory,
                        char *const *argv, const char *pattern)
{
    SCOPED(buffer_free) struct buffer setting = {0};
    buffer_printf(&setting, VARIABLE "%s%c", pattern, '\0');
    TRY(buffer_check(&setting));
    AUTO_FREE VEC(char *) environment = {0};
    for (char **entry = environ; entry && *entry; entry++)
        if (!str_starts_with(str_of(*entry), STR(VARIABLE)) &&
            !str_starts_with(str_of(*entry), STR(STARTED_VARIABLE)))
            TRY_ALLOC(vec_push(&environment, *entry));
    TRY_ALLOC(vec_push(&environment, setting.data) && vec_push(&environment, NULL));
    if (command->adopts_orphans) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        if (has_children())
            TRY(for_each_process(note_earlier_child, command));
    }
    int owner = open_owner(directory);
    if (owner < 0)
        return error_from_errno(errno, directory->path, "open the owner file");
    flock(owner, LOCK_SH);
    /* Scripts reuse the low numbers. */
    int high = fcntl(owner, F_DUPFD_CLOEXEC, UNOBTRUSIVE_FD);
    pid_t pid;
    int number = spawn(argv, environment.items, MAX(high, owner), &pid);
    if (number == ENOEXEC)
        number = spawn_in_shell(argv, environment.items, MAX(high, owner), &pid);
    if (high >= 0)
        close(high);
    close(owner);
    command->pid = number ? 0 : pid;
    return number ? error_from_errno(number, argv[0], "run the command") : NULL;
}

/* It stops at the command itself. */
static void reap_orphans(const struct command *command)
{
    for (siginfo_t info = {0}; command->adopts_orphans; info.si_pid = 0) {
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid ||
            info.si_pid == command->pid)
            return;
        waitpid(info.si_pid, NULL, 0);
    }
}

pk_error *command_poll(struct command *command)
{
    reap_orphans(command);
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT))
        return error_from_errno(errno, NULL, "wait for the command");
    command->has_ended = info.si_pid != 0;
    command->status =
        info.si_status + (command->has_ended && info.si_code != CLD_EXITED ? SIGNAL_STATUS : 0);
    return NULL;
}

void command_reap(struct command *command)
{
    if (command->pid && command->has_ended) {
        waitpid(command->pid, NULL, 0);
        command->pid = 0;
    }
}

void command_free(struct command *command)
{
    vec_free(&command->earlier_children);
}

struct search {
    const struct command *command;
    struct str path; /* the directory's, with a slash */
    bool has_orphans;
    struct buffer *text;
    enum survivors found;
};

static pk_error *is_orphan(struct search *search, pid_t pid, bool *is_orphaned)
{
    TRY(process_read(pid, "stat", search->text));
    *is_orphaned = is_running_child(buffer_text(search->text));
    for (size_t i = 0; i < search->command->earlier_children.count; i++)
        *is_orphaned &= search->command->earlier_children.items[i] != pid;
    return NULL;
}

static bool has_setting(struct str environment, struct str path)
{
    while (environment.size) {
        struct str entry = str_take_until(&environment, '\0');
        if (str_skip(&entry, STR(VARIABLE)) && str_contains(entry, path))
            return true;
    }
    return false;
}

static pk_error *note_survivor(void *context, pid_t pid)
{
    struct search *search = context;
    if (search->found == INSTRUMENTED_SURVIVORS)
        return NULL;
    TRY(process_read(pid, "environ", search->text));
    bool belongs = has_setting(buffer_text(search->text), search->path);
    if (!belongs && search->has_orphans)
        TRY(is_orphan(search, pid, &belongs));
    if (!belongs)
        return NULL;
    char program[PROC_PATH_SIZE];
    (void)snprintf(program, sizeof program, "/proc/%d/exe", pid);
    bool is_instrumented = false;
    pk_error_free(program_has_role(program, ROLE_COUNTERS, &is_instrumented));
    search->found = is_instrumented ? INSTRUMENTED_SURVIVORS : OTHER_SURVIVORS;
    return NULL;
}

pk_error *find_survivors(const struct command *command, const struct directory *directory,
                         enum survivors *survivors)
{
    reap_orphans(command);
    int owner = open_owner(directory);
    bool is_locked = owner >= 0 && flock(owner, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (owner >= 0)
        close(owner);
    SCOPED(buffer_free) struct buffer path = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&path, "%s/", directory->path);
    TRY(buffer_check(&path));
    struct search search = {command, buffer_text(&path), command->adopts_orphans && has_children(),
                            &text, NO_SURVIVORS};
    /* A daemon that forks and exits while /proc is listed can slip past, but is still our child. */
    bool has_orphans = search.has_orphans && !command->earlier_children.count;
    TRY(for_each_process(note_survivor, &search));
    *survivors = MAX(search.found, is_locked || has_orphans ? OTHER_SURVIVORS : NO_SURVIVORS);
    return NULL;
}
