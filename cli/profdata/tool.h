/* llvm-profdata and its commands, which profkit offers under its own name too. */
#ifndef CLI_PROFDATA_TOOL_H
#define CLI_PROFDATA_TOOL_H

#include "common/cli.h"

extern const struct tool profdata_tool;
extern const struct command merge_command, show_command, overlap_command, order_command;

#endif
