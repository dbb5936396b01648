/* Errors, warnings and the progress bar on standard error. */
#include "cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, QUIET_MILLISECONDS = 500, REDRAW_MILLISECONDS = 100 };

static bool colored;
static bool bar_is_shown;
static int64_t next_redraw;

void cli_set_color(bool enabled)
{
    colored = enabled;
}

static void erase_bar(void)
{
    if (bar_is_shown)
        (void)fputs("\r\033[K", stderr);
    bar_is_shown = false;
}

static void print_line(const char *label, const char *color, const char *text)
{
    erase_bar();
    (void)fprintf(stderr, "%s%s: %s%s\n", colored ? color : "", label, colored ? "\033[0m" : "",
                  text);
}

static void print_message(bool is_error, const char *text, const char *note)
{
    print_line(is_error ? "error" : "warning", is_error ? "\033[0;1;31m" : "\033[0;1;35m", text);
    if (note)
        print_line("note", "\033[0;1;30m", note);
}

__attribute__((format(printf, 2, 0))) static void print_formatted(bool is_error, const char *format,
                                                                  va_list list)
{
    char *text;
    if (vasprintf(&text, format, list) < 0)
        text = NULL;
    print_message(is_error, text ? text : format, NULL);
    free(text);
}

void cli_fail(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted(true, format, list);
    va_end(list);
    exit(EXIT_FAILURE);
}

void cli_warn(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted(false, format, list);
    va_end(list);
}

void cli_check(pk_error *error)
{
    if (!error)
        return;
    print_message(true, pk_error_message(error), pk_error_note(error));
    pk_error_free(error);
    exit(EXIT_FAILURE);
}

static void show_warning(void *user, const pk_error *warning)
{
    print_message(false, pk_error_message(warning), pk_error_note(warning));
}

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000) + (now.tv_nsec / 1000000);
}

static void show_progress(void *user, uint64_t done, uint64_t total)
{
    if (done >= total) {
        erase_bar();
        return;
    }
    if (milliseconds() < next_redraw)
        return;
    next_redraw = milliseconds() + REDRAW_MILLISECONDS;
    double share = (double)done / (double)total;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    (void)fprintf(stderr, "\r[%-*s] %3d%%", BAR_WIDTH, bar, (int)(share * 100));
    bar_is_shown = true;
}

pk_env cli_terminal_env(void)
{
    const char *terminal = getenv("TERM");
    bool interactive = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    colored = interactive && !getenv("NO_COLOR");
    next_redraw = milliseconds() + QUIET_MILLISECONDS;
    return (pk_env){.on_warning = show_warning, .on_progress = interactive ? show_progress : NULL};
}
