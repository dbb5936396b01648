#include "profdata/tool.h"

static const struct command *const commands[] = {
    &merge_command, &order_command, &overlap_command, &show_command, NULL,
};

const struct tool profdata_tool = {
    .name = "llvm-profdata",
    .summary = "LLVM profile data, by profkit",
    .example = "merge -o app.profdata *.profraw",
    .commands = commands,
};
