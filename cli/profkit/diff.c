/* profkit diff: which functions gained or lost weight. */
#include "common/commands.h"
#include "common/options.h"
#include "common/overwrite.h"

#include <stdlib.h>

enum { DEFAULT_TOP = 20 };

static int run(struct cli *cli)
{
    const char *path = NULL;
    bool has_top = false;
    pk_diff_options settings = PK_OPTIONS(pk_diff_options);
    struct options options = {0};
    options_add_output(&options, &path);
    OPTIONS_ADD(&options,
                {.name = "top",
                 .u32 = &settings.top,
                 .given = &has_top,
                 .help = "Functions for each kind of change; 0 for all (default: 20, in JSON all)"},
                {.name = "json", .flag = &settings.json, .help = "Print JSON"});
    options_add_threads(&options, cli);
    struct words operands = options_parse(&options, cli);
    options_need_operands(cli, operands, 2, 2);
    CLI_REFUSE_OVERWRITE(path, operands.items[0], operands.items[1]);
    if (!has_top && !settings.json)
        settings.top = DEFAULT_TOP;

    const pk_input *before = cli_input(operands.items[0]);
    const pk_input *after = cli_input(operands.items[1]);
    pk_output *output = cli_open_output(path);
    cli_check(pk_diff(&cli->env, before, after, &settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Rank the functions that became hotter, colder, new or gone",
    .operands = "OLD NEW",
    .example = "profkit diff last-week.afdo today.afdo",
    .run = run,
};
