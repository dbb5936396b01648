/* Stands in for the commands that need more than POSIX, in a build without them. */
#include "profkit/tool.h"

#ifndef PROFKIT_LINUX
static int refuse(struct cli *cli, struct words operands)
{
    cli_fail("'%s' is not built in, because it needs Linux's own system calls; use a Linux build "
             "of profkit with PROFKIT_LINUX=ON",
             cli->command->name);
}

#define NOT_BUILT_IN(word)                                                                         \
    const struct command word##_command = {.name = #word,                                          \
                                           .summary = "Not built in: it needs Linux",              \
                                           .operands = "",                                         \
                                           .example = "",                                          \
                                           .run = refuse}

NOT_BUILT_IN(collect);
NOT_BUILT_IN(record);
#endif
