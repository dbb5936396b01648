#include "ops/collect/processes.h"

#include "base/buffer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define VARIABLE "LLVM_PROFILE_FILE="

enum { SIGNAL_STATUS = 128, UNOBTRUSIVE_FD = 200, READ_SIZE = 32 << 10 };

/*
 * %p keeps unrelated processes from waiting for each other. %m gives each shared library a file of
 * its own, and makes forked children and reused process ids lock and add to a file, not replace it.
 */
static pk_error *put_setting(const struct folder *folder, struct buffer *to)
{
    buffer_printf(to, VARIABLE "%s/%%p-%%m.profraw%c", folder->path, '\0');
    return buffer_check(to);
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

static int open_owner(const struct folder *folder)
{
    return openat(folder->fd, OWNER_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

pk_error *command_start(const struct folder *folder, char *const *argv, pid_t *pid)
{
    SCOPED(buffer_free) struct buffer setting = {0};
    TRY(put_setting(folder, &setting));
    AUTO_FREE VEC(char *) environment = {0};
    for (char **entry = environ; entry && *entry; entry++)
        if (!str_starts_with(str_of(*entry), STR(VARIABLE)))
            TRY_ALLOC(vec_push(&environment, *entry));
    TRY_ALLOC(vec_push(&environment, setting.data) && vec_push(&environment, NULL));
    int owner = open_owner(folder);
    if (owner < 0)
        return error_from_errno(errno, folder->path, "open the owner file");
    flock(owner, LOCK_SH);
    /* Scripts reuse the low numbers. */
    int high = fcntl(owner, F_DUPFD_CLOEXEC, UNOBTRUSIVE_FD);
    int number = spawn(argv, environment.items, MAX(high, owner), pid);
    if (high >= 0)
        close(high);
    close(owner);
    return number ? error_from_errno(number, argv[0], "run the command") : NULL;
}

pk_error *command_poll(pid_t pid, bool *has_ended, int32_t *status)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT))
        return error_from_errno(errno, NULL, "wait for the command");
    *has_ended = info.si_pid != 0;
    *status = info.si_status + (*has_ended && info.si_code != CLD_EXITED ? SIGNAL_STATUS : 0);
    return NULL;
}

static bool has_setting(const char *pid, struct str setting, struct buffer *text)
{
    char path[NAME_MAX + sizeof "/proc//environ"];
    (void)snprintf(path, sizeof path, "/proc/%s/environ", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    text->size = 0;
    for (ssize_t size = 1; size > 0 && buffer_space(text, READ_SIZE);)
        if ((size = read(fd, text->data + text->size, READ_SIZE)) > 0)
            text->size += (size_t)size;
    close(fd);
    return str_contains(buffer_text(text), setting);
}

/* Launchers close the inherited lock, and servers overwrite their environment; few do both. */
pk_error *command_has_processes(const struct folder *folder, bool *found)
{
    int owner = open_owner(folder);
    *found = owner >= 0 && flock(owner, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (owner >= 0)
        close(owner);
    SCOPED(buffer_free) struct buffer setting = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(put_setting(folder, &setting));
    DIR *processes = *found ? NULL : opendir("/proc");
    if (!processes)
        return NULL;
    for (const struct dirent *entry; !*found && (entry = readdir(processes));)
        *found =
            is_digit(*entry->d_name) && has_setting(entry->d_name, buffer_text(&setting), &text);
    closedir(processes);
    return buffer_check(&text);
}
