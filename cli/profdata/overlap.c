/* profkit overlap: how alike two profiles are. */
#include "common/overwrite.h"
#include "common/sample_options.h"
#include "profdata/tool.h"

#include <stdlib.h>

static void add_options(struct options *options, int *kind, pk_overlap_options *settings)
{
    OPTIONS_ADD(options,
                {.name = "instr",
                 .choice = kind,
                 .value = PK_KIND_INSTR,
                 .help = "They are instrumentation profiles (default: by content)"},
                {.name = "sample",
                 .choice = kind,
                 .value = PK_KIND_SAMPLE,
                 .help = "They are sample profiles"},
                {.name = "function",
                 .text = &settings->function,
                 .value_name = "TEXT",
                 .help = "Also list the functions whose name or context contains TEXT"},
                {.name = "value-cutoff",
                 .u64 = &settings->value_cutoff,
                 .given = &settings->has_value_cutoff,
                 .help = "Also list the functions with a count of N or more in TEST"},
                {.name = "similarity-cutoff",
                 .u64 = &settings->similarity_cutoff,
                 .help = "Samples: also list the functions less similar than N millionths"},
                {.name = "cs",
                 .flag = &settings->context_sensitive,
                 .help = "Instrumentation: compare the context-sensitive counts"});
}

static struct {
    int kind;
    const char *path;
    pk_hotness hotness;
    struct sample_reading_flags flags;
    pk_overlap_options settings;
} args = {.settings = PK_OPTIONS(pk_overlap_options, .hotness = &args.hotness)};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.path);
    add_options(options, &args.kind, &args.settings);
    options_add_threads(options, cli);
    options_add_hotness(options, &args.hotness);
    sample_reading_add_options(options, &args.flags);
    options_add_inert(options);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 2, 2);
    CLI_REFUSE_OVERWRITE(args.path, operands.items[0], operands.items[1]);
    static pk_sample_read_options reading;
    reading = sample_reading_options(&args.flags);
    args.settings.reading = &reading;
    args.settings.summary_by_context = sample_summary_by_context(&args.flags);

    const pk_input inputs[] = {*cli_input(operands.items[0]), *cli_input(operands.items[1])};
    if (args.kind == PK_KIND_UNKNOWN)
        args.kind = (int)cli_guess_kind(inputs, COUNT_OF(inputs));
    pk_output *output = cli_open_output(args.path);
    cli_check((args.kind == PK_KIND_SAMPLE ? pk_sample_overlap : pk_instr_overlap)(
        &cli->env, &inputs[0], &inputs[1], &args.settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command overlap_command = {
    .name = "overlap",
    .summary = "Measure how alike two profiles are",
    .operands = "BASE TEST",
    .example = "profkit overlap training.profdata production.profdata\n"
               "profkit overlap --similarity-cutoff=800000 monday.afdo friday.afdo",
    .declare = declare,
    .run = run,
};
