#include "profgen/tool.h"

static const struct command *const commands[] = {&gen_command, NULL};

const struct tool profgen_tool = {
    .name = "llvm-profgen",
    .summary = "llvm SPGO profile generator, by profkit",
    .commands = commands,
    .heading = "ProfGen",
};
