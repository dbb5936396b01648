/* profkit diff: which functions gained or lost weight. */
#include "common/options.h"
#include "common/overwrite.h"
#include "profkit/tool.h"

#include <stdlib.h>

enum { DEFAULT_TOP = 20 };

static struct {
    const char *path;
    bool has_top;
    pk_diff_options settings;
} args = {.settings = PK_OPTIONS(pk_diff_options)};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.path);
    OPTIONS_ADD(options,
                {.name = "top",
                 .u32 = &args.settings.top,
                 .given = &args.has_top,
                 .help = "Functions for each kind of change; 0 for all (default: 20, in JSON all)"},
                {.name = "json", .flag = &args.settings.json, .help = "Print JSON"});
    options_add_threads(options, cli);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 2, 2);
    CLI_REFUSE_OVERWRITE(args.path, operands.items[0], operands.items[1]);
    if (!args.has_top && !args.settings.json)
        args.settings.top = DEFAULT_TOP;

    const pk_input *before = cli_input(operands.items[0]);
    const pk_input *after = cli_input(operands.items[1]);
    pk_output *output = cli_open_output(args.path);
    cli_check(pk_diff(&cli->env, before, after, &args.settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Rank the functions that changed, or became hotter, colder, new or gone",
    .operands = "OLD NEW",
    .example = "profkit diff last-week.afdo today.afdo",
    .declare = declare,
    .run = run,
};
