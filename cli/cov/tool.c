#include "cov/tool.h"

#include "os/file.h"
#include "os/process.h"
#include "os/system.h"

#include <stdio.h>
#include <string.h>

enum { OLDEST_LLVM = 13, NEWEST_LLVM = 23 };

bool is_gcov_name(const char *program)
{
    const char *found = strstr(program, "gcov");
    return found && (!found[4] || found[4] == '.');
}

/* Version 0 is the plain name. Another installation of profkit would hand the call back. */
static char *find_llvm_cov(unsigned version)
{
    char name[32] = "llvm-cov";
    if (version)
        (void)snprintf(name, sizeof name, "llvm-cov-%u", version);
    char *path;
    char *real;
    if (os_find_other_program(name, &path) || os_real_path(path, &real))
        return NULL;
    return strcmp(os_base_name(real), "profkit") == 0 ? NULL : path;
}

/* gcov's files are another format altogether, and Meson, lcov and gcovr reach them by this name. */
static int run_gcov(struct cli *cli, struct words operands)
{
    char *path = find_llvm_cov(cli->target_llvm);
    path = path ? path : find_llvm_cov(0);
    for (unsigned version = NEWEST_LLVM; !path && version >= OLDEST_LLVM; version--)
        path = find_llvm_cov(version);
    if (!path)
        cli_fail(
            "gcov: profkit does not read gcov's files, and found no llvm-cov of LLVM's on PATH "
            "to hand the call to; install LLVM, or build with -fprofile-instr-generate "
            "-fcoverage-mapping");
    struct words call = {0};
    words_push(&call, path);
    words_push(&call, "gcov");
    for (size_t i = cli->tool == &gcov_tool ? 1 : 2; i < cli->typed.count; i++)
        words_push(&call, cli->typed.items[i]);
    words_push(&call, NULL);
    char room[OS_ERROR_TEXT_SIZE];
    cli_fail("%s: %s", path, os_error_text(os_exec(call.items), room));
}

const struct command llvm_cov_gcov = {
    .name = "gcov",
    .summary = "Hand the call to LLVM's llvm-cov, further along PATH",
    .run = run_gcov,
};

static const struct command *const commands[] = {
    &llvm_cov_export, &llvm_cov_gcov, &llvm_cov_report, &llvm_cov_show, NULL,
};

const struct tool llvm_cov_tool = {
    .name = "llvm-cov",
    .summary = "LLVM code coverage tool, by profkit",
    .example = "report ./app -instr-profile=app.profdata",
    .commands = commands,
};

static const struct command *const only_gcov[] = {&llvm_cov_gcov, NULL};

const struct tool gcov_tool = {
    .name = "gcov",
    .summary = "llvm-cov under a name that selects its gcov mode",
    .commands = only_gcov,
    .heading = "gcov",
};
