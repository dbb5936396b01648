/* profkit overlap: how alike two profiles are. */
#include "common/commands.h"
#include "common/overwrite.h"
#include "common/sample_options.h"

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

static int run(struct cli *cli)
{
    int kind = PK_KIND_UNKNOWN;
    const char *path = NULL;
    pk_hotness hotness = {0};
    struct sample_reading_flags flags = {0};
    pk_overlap_options settings = PK_OPTIONS(pk_overlap_options, .hotness = &hotness);
    struct options options = {0};
    options_add_output(&options, &path);
    add_options(&options, &kind, &settings);
    options_add_threads(&options, cli);
    options_add_hotness(&options, &hotness);
    sample_reading_add_options(&options, &flags);
    struct words operands = options_parse(&options, cli);
    options_need_operands(cli, operands, 2, 2);
    CLI_REFUSE_OVERWRITE(path, operands.items[0], operands.items[1]);
    pk_sample_read_options reading = sample_reading_options(&flags);
    settings.reading = &reading;
    settings.summary_by_context = sample_summary_by_context(&flags);

    const pk_input inputs[] = {*cli_input(operands.items[0]), *cli_input(operands.items[1])};
    if (kind == PK_KIND_UNKNOWN)
        kind = (int)cli_guess_kind(inputs, COUNT_OF(inputs));
    pk_output *output = cli_open_output(path);
    cli_check((kind == PK_KIND_SAMPLE ? pk_sample_overlap : pk_instr_overlap)(
        &cli->env, &inputs[0], &inputs[1], &settings, output));
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command overlap_command = {
    .name = "overlap",
    .summary = "Measure how alike two profiles are",
    .operands = "BASE TEST",
    .example = "profkit overlap training.profdata production.profdata\n"
               "profkit overlap --similarity-cutoff=800000 monday.afdo friday.afdo",
    .is_llvm_profdata = true,
    .run = run,
};
