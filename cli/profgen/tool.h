/* llvm-profgen, which is `profkit gen` under another name. */
#ifndef CLI_PROFGEN_TOOL_H
#define CLI_PROFGEN_TOOL_H

#include "common/cli.h"

extern const struct tool profgen_tool;
extern const struct command gen_command;

#endif
