#include "profkit/collect_relay.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
static volatile sig_atomic_t command_pid, early_signal, returns_own_signals;

static void relay(int number, siginfo_t *info, void *context)
{
    int saved = errno;
    /* The command gets the terminal's keys anyway. */
    bool is_key = info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (!command_pid)
        early_signal = number;
    else if (!is_key && (returns_own_signals || info->si_pid != command_pid))
        kill(command_pid, number);
    errno = saved;
}

/* A signal that was ignored, as under nohup, stays so for the command too. */
static void set_relaying(bool on)
{
    struct sigaction action = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        struct sigaction old;
        if (sigaction(relayed[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(relayed[i], on ? &action : &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

void relay_begin(bool even_from_the_command)
{
    returns_own_signals = even_from_the_command;
    set_relaying(true);
}

void relay_signals_to(int32_t pid)
{
    command_pid = pid;
    if (early_signal)
        kill(pid, early_signal);
}

void relay_end(void)
{
    set_relaying(false);
}

int status_of_failed_start(const pk_error *error)
{
    if (!pk_error_errno(error) || !pk_error_file(error))
        return EXIT_FAILURE;
    return pk_error_code(error) == PK_NOT_FOUND ? NOT_FOUND : CANNOT_RUN;
}
