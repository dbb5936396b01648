/* profkit check: a gate for CI. */
#include "common/options.h"
#include "common/overwrite.h"
#include "profkit/tool.h"

#include <stdlib.h>

enum { DEFAULT_TOP = 10 };

static struct {
    const char *path, *baseline;
    struct words binaries;
    bool has_top, has_max_count;
    pk_check_options settings;
} args = {.settings = PK_OPTIONS(pk_check_options, .top = DEFAULT_TOP)};

static void add_options(struct options *options, pk_check_options *settings)
{
    OPTIONS_ADD(
        options,
        {.name = "binary",
         .words = &args.binaries,
         .value_name = "FILE",
         .help =
             "Check that the profile still applies to this program; repeat it for each library"},
        {.name = "baseline",
         .text = &args.baseline,
         .value_name = "OLD",
         .help = "Check that it has not collapsed since this profile"},
        {.name = "max-count",
         .u64 = &settings->max_count,
         .given = &args.has_max_count,
         .help = "A larger count is absurd (default: 2^56)"},
        {.name = "min-applied",
         .real = &settings->min_applied.percent,
         .given = &settings->min_applied.is_set,
         .value_name = "PERCENT",
         .help = "Of the weight must apply to the binaries (default: 95)"},
        {.name = "min-total",
         .real = &settings->min_total.percent,
         .given = &settings->min_total.is_set,
         .value_name = "PERCENT",
         .help = "Of the baseline's total count must be reached (default: 50)"},
        {.name = "min-covered",
         .real = &settings->min_covered.percent,
         .given = &settings->min_covered.is_set,
         .value_name = "PERCENT",
         .help = "Of the baseline's number of functions must have run (default: 75)"},
        {.name = "target-llvm",
         .u32 = &settings->target_llvm,
         .help = "Check that clang N can load the file"},
        {.name = "top",
         .u32 = &settings->top,
         .given = &args.has_top,
         .help = "Gone or changed functions to name; 0 for all (default: 10)"},
        {.name = "json", .flag = &settings->json, .help = "Print JSON"});
}

static void declare(struct options *options, struct cli *cli)
{
    args.settings.target_llvm = cli->target_llvm;
    options_add_output(options, &args.path);
    add_options(options, &args.settings);
    options_add_threads(options, cli);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 1, 1);
    CLI_REFUSE_OVERWRITE(args.path, operands.items[0], args.baseline);
    cli_refuse_overwrite(args.path, args.binaries.items, args.binaries.count);
    if (args.has_top && !args.binaries.count)
        cli_fail("--top has no effect without --binary; give both, or neither");
    if (args.has_max_count && !args.settings.max_count)
        cli_fail("--max-count is 0, but must be 1 or more");
    args.settings.more_binaries = args.binaries.items;
    args.settings.more_binary_count = args.binaries.count;

    const pk_input *profile = cli_input(operands.items[0]);
    args.settings.baseline = args.baseline ? cli_input(args.baseline) : NULL;
    pk_output *output = cli_open_output(args.path);
    bool sound;
    cli_check(pk_check(&cli->env, profile, &args.settings, output, &sound));
    cli_commit_output(output);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command check_command = {
    .name = "check",
    .summary = "Exit 1 if a profile is damaged, empty, stale or has collapsed",
    .operands = "PROFILE",
    .example = "profkit check app.profdata\n"
               "profkit check today.afdo --binary build/app --baseline last-week.afdo",
    .declare = declare,
    .run = run,
};
