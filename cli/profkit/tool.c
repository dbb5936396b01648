#include "profkit/tool.h"

#include "profdata/tool.h"
#include "profgen/tool.h"

/* In the order of --help. */
static const struct command *const commands[] = {
    &cov_command,   &collect_command, &merge_command, &record_command, &gen_command,
    &show_command,  &report_command,  &check_command, &diff_command,   &overlap_command,
    &order_command, &remap_command,   NULL,
};

const struct tool profkit_tool = {
    .name = "profkit",
    .summary = "Merge, inspect and generate coverage and PGO profiles",
    .example = "merge -o app.profdata *.profraw",
    .commands = commands,
};
