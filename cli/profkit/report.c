/* profkit report: one HTML page about a profile. */
#include "common/commands.h"
#include "common/options.h"
#include "common/overwrite.h"

#include <stdlib.h>
#include <unistd.h>

static int run(struct cli *cli)
{
    const char *path = NULL;
    const char *baseline = NULL;
    pk_report_options settings = PK_OPTIONS(pk_report_options);
    struct options options = {0};
    options_add_output(&options, &path);
    OPTIONS_ADD(&options,
                {.name = "baseline",
                 .text = &baseline,
                 .value_name = "OLD",
                 .help = "Also show what changed since this profile"},
                {.name = "json", .flag = &settings.json, .help = "Write the page's data as JSON"});
    options_add_threads(&options, cli);
    struct words operands = options_parse(&options, cli);
    options_need_operands(cli, operands, 1, 1);
    CLI_REFUSE_OVERWRITE(path, operands.items[0], baseline);
    if (!path && !settings.json && isatty(STDOUT_FILENO))
        cli_fail("the report is a web page; name a file for it, as in -o report.html");

    const pk_input *profile = cli_input(operands.items[0]);
    settings.baseline = baseline ? cli_input(baseline) : NULL;
    pk_output *output = cli_open_output(path);
    cli_check(pk_report(&cli->env, profile, &settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .summary = "Write an HTML page with hot functions and a flame graph",
    .operands = "PROFILE",
    .example = "profkit report app.afdo -o report.html\n"
               "profkit report today.profdata --baseline last-week.profdata -o report.html",
    .run = run,
};
