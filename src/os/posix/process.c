#include "os/process.h"

#include "os/backend.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#include <mach-o/dyld.h>
#define environ (*_NSGetEnviron())
#endif

int os_spawn_and_wait(const char *const *argv, const int streams[3], int *status)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    for (int i = 0; i < 3 && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    pid_t child = 0;
    if (!failure)
        failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    int ending = 0;
    while (!failure && waitpid(child, &ending, 0) < 0)
        failure = errno == EINTR ? 0 : errno;
    *status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    return failure;
}

int os_exec(const char *const *argv)
{
    execvp(argv[0], (char *const *)argv);
    return errno;
}

const char *os_program_suffix(const char *name)
{
    return "";
}

bool os_is_other_program(const char *path)
{
    char self[PATH_MAX] = "/proc/self/exe";
#ifdef __APPLE__
    (void)_NSGetExecutablePath(self, &(uint32_t){sizeof self});
#endif
    return os_is_regular_file(path) && access(path, X_OK) == 0 && !os_is_same_file(path, self);
}
