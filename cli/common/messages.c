/* Errors, warnings and the progress bar on standard error. */
#include "common/cli.h"

#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_WIDTH = 30 };
static const double QUIET_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

/* As a shell reports a program that SIGPIPE ended. */
enum { EXIT_CLOSED_PIPE = 141 };

static bool is_strict, has_lost_counts;
static bool colored;
static bool bar_is_shown;
static double next_redraw;

void cli_set_color(bool enabled)
{
    colored = enabled;
}

bool cli_has_color(void)
{
    return colored;
}

static void erase_bar(void)
{
    if (bar_is_shown)
        (void)fputs("\r\033[K", stderr);
    bar_is_shown = false;
}

/* Under LLVM's name, the warnings that LLVM does not have wait here. */
static bool prints_as_llvm;
static struct words later;

static void print_later_warnings(void)
{
    for (size_t i = 0; i < later.count; i++)
        (void)fputs(later.items[i], stderr);
}

void cli_print_as_llvm(void)
{
    prints_as_llvm = true;
    if (atexit(print_later_warnings))
        cli_fail("out of memory");
}

enum label { NO_LABEL, WARNING, ERROR };
enum moment { NOW, AFTER_LLVM };

static void print_message(enum moment moment, enum label label, const char *text, const char *note)
{
    static const char *const labels[2][3] = {
        {"", "warning: ", "error: "},
        {"", "\033[0;1;35mwarning: \033[0m", "\033[0;1;31merror: \033[0m"},
    };
    erase_bar();
    char *lines =
        os_format("%s%s\n%s%s", labels[colored][label], text, note ? note : "", note ? "\n" : "");
    if (lines && prints_as_llvm && moment == AFTER_LLVM) {
        words_push(&later, lines);
        return;
    }
    (void)fputs(lines ? lines : text, stderr);
    free(lines);
}

OS_PRINTF_LIKE(3, 0)
static void print_formatted(enum moment moment, enum label label, const char *format, va_list list)
{
    char *text = os_vformat(format, list);
    print_message(moment, label, text ? text : format, NULL);
    free(text);
}

void cli_fail(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted(NOW, ERROR, format, list);
    va_end(list);
    exit(EXIT_FAILURE);
}

void cli_warn(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted(AFTER_LLVM, WARNING, format, list);
    va_end(list);
}

void cli_warn_as_llvm(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted(NOW, WARNING, format, list);
    va_end(list);
}

static void print_error(enum moment moment, enum label label, const pk_error *error, bool with_note)
{
    pk_error *spelled = pk_error_spell(error, cli_spell);
    print_message(moment, label, pk_error_message(spelled),
                  with_note ? pk_error_note(spelled) : NULL);
    pk_error_free(spelled);
}

void cli_print_error(pk_error *error)
{
    print_error(NOW, ERROR, error, true);
    pk_error_free(error);
}

void cli_exit_with(pk_error *error, int status)
{
    /* The reader, such as head, has all that it wants. */
    if (pk_error_errno(error) == EPIPE)
        status = EXIT_CLOSED_PIPE;
    else
        print_error(NOW, ERROR, error, true);
    pk_error_free(error);
    exit(status);
}

void cli_flush_standard_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    if (errno == EPIPE)
        exit(EXIT_CLOSED_PIPE);
    char room[OS_ERROR_TEXT_SIZE];
    cli_fail("cannot write to standard output: %s", os_error_text(errno, room));
}

void cli_set_strict(bool enabled)
{
    is_strict = enabled;
}

bool cli_is_strict(void)
{
    return is_strict;
}

void cli_note_loss(void)
{
    has_lost_counts = true;
}

void cli_check_strict(void)
{
    if (is_strict && has_lost_counts)
        cli_fail("counts would be lost, which --strict forbids; see the warnings");
}

void cli_check(pk_error *error)
{
    if (error)
        cli_exit_with(error, EXIT_FAILURE);
}

static void show_warning(void *user, const pk_error *warning)
{
    pk_code code = pk_error_code(warning);
    bool is_ours = code == PK_NOTICE || code == PK_EMPTY;
    bool is_bare =
        code == PK_INFO || (prints_as_llvm && (code == PK_CONFLICT || code == PK_OVERFLOW));
    /* LLVM advises on an unknown format only when that is fatal. */
    print_error(is_ours ? AFTER_LLVM : NOW, is_bare ? NO_LABEL : WARNING, warning,
                code != PK_UNRECOGNIZED);
    has_lost_counts |= pk_error_loses_counts(warning);
}

static void show_progress(void *user, uint64_t done, uint64_t total)
{
    if (done >= total) {
        erase_bar();
        return;
    }
    if (os_seconds() < next_redraw)
        return;
    next_redraw = os_seconds() + REDRAW_SECONDS;
    double share = (double)done / (double)total;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    (void)fprintf(stderr, "\r[%-*s] %3d%%", BAR_WIDTH, bar, (int)(share * 100));
    bar_is_shown = true;
}

pk_env cli_terminal_env(void)
{
    bool interactive = os_is_ansi_terminal(OS_STDERR);
    colored = interactive && !os_getenv("NO_COLOR");
    next_redraw = os_seconds() + QUIET_SECONDS;
    return (pk_env){.on_warning = show_warning,
                    .spell = cli_spell,
                    .on_progress = interactive ? show_progress : NULL};
}
