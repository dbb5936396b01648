/* profkit report: one HTML page about a profile. */
#include "common/options.h"
#include "common/overwrite.h"
#include "os/file.h"
#include "os/system.h"
#include "profkit/tool.h"

#include <stdlib.h>

static struct {
    const char *path, *baseline;
    pk_report_options settings;
} args = {.settings = PK_OPTIONS(pk_report_options)};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.path);
    OPTIONS_ADD(
        options,
        {.name = "baseline",
         .text = &args.baseline,
         .value_name = "OLD",
         .help = "Also show what changed since this profile"},
        {.name = "json", .flag = &args.settings.json, .help = "Write the page's data as JSON"});
    options_add_threads(options, cli);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 1, 1);
    CLI_REFUSE_OVERWRITE(args.path, operands.items[0], args.baseline);
    if (!args.path && !args.settings.json && os_is_terminal(OS_STDOUT))
        cli_fail("the report is a web page; name a file for it, as in -o report.html");

    const pk_input *profile = cli_input(operands.items[0]);
    args.settings.baseline = args.baseline ? cli_input(args.baseline) : NULL;
    pk_output *output = cli_open_output(args.path);
    cli_check(pk_report(&cli->env, profile, &args.settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .summary = "Write an HTML page with hot functions and a flame graph",
    .operands = "PROFILE",
    .example = "profkit report app.afdo -o report.html\n"
               "profkit report today.profdata --baseline last-week.profdata -o report.html",
    .declare = declare,
    .run = run,
};
