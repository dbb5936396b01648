/* Every command. tools.c says which tool offers which. */
#ifndef CLI_COMMON_COMMANDS_H
#define CLI_COMMON_COMMANDS_H

#include "common/cli.h"

extern const struct command merge_command, show_command, overlap_command, order_command;
extern const struct command gen_command;
extern const struct command check_command, collect_command, diff_command, remap_command,
    report_command;

#endif
