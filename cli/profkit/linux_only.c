/* Stands in for the commands that need Linux, in a build without them. */
#include "profkit/tool.h"

#ifndef PROFKIT_RECORD
static int refuse(struct cli *cli, struct words operands)
{
    cli_fail("'%s' is not built in; use the full Linux build of profkit", cli->command->name);
}

#define NOT_BUILT_IN(word)                                                                         \
    const struct command word##_command = {.name = #word,                                          \
                                           .summary =                                              \
                                               "Not built in: it needs the full Linux build",      \
                                           .operands = "",                                         \
                                           .example = "",                                          \
                                           .run = refuse}

NOT_BUILT_IN(record);
#endif
#ifndef PROFKIT_LINUX
NOT_BUILT_IN(collect);
#endif
