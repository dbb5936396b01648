/* The program under its own name, and the commands that LLVM lacks. */
#ifndef CLI_PROFKIT_TOOL_H
#define CLI_PROFKIT_TOOL_H

#include "common/cli.h"

extern const struct tool profkit_tool;
extern const struct command check_command;
extern const struct command collect_command;
extern const struct command cov_command;
extern const struct command diff_command;
extern const struct command record_command;
extern const struct command remap_command;
extern const struct command report_command;

#endif
