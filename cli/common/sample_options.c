#include "common/sample_options.h"

static const struct choice passes[] = {
    {"Base", PK_SAMPLE_PASS_BASE, "Only base discriminators"},
    {"Pass1", PK_SAMPLE_PASS_1, "Those and the bits of pass 1"},
    {"Pass2", PK_SAMPLE_PASS_2, "Up to pass 2"},
    {"Pass3", PK_SAMPLE_PASS_3, "Up to pass 3"},
    {"PassLast", PK_SAMPLE_PASS_LAST, "All bits (default)"},
    {0},
};

void sample_reading_add_options(struct options *options, struct sample_reading_flags *flags)
{
    OPTIONS_ADD(options,
                {.name = "profile-isfs",
                 .flag = &flags->flow_sensitive,
                 .hidden = true,
                 .help = "Text and binary inputs have flow-sensitive discriminators"},
                {.name = "fs-discriminator-pass",
                 .choice = &flags->pass,
                 .choices = passes,
                 .hidden = true,
                 .help = "How much of a flow-sensitive discriminator to keep"},
                {.name = "profile-symbol-list-cutoff",
                 .u64 = &flags->max_symbols,
                 .given = &flags->limit_symbols,
                 .hidden = true,
                 .help = "Read only the first N symbols of each symbol list"},
                {.name = "profile-summary-contextless",
                 .flag = &flags->contextless_summary,
                 .given = &flags->has_contextless_summary,
                 .hidden = true,
                 .help = "Add up a function's contexts for the summary (default: true)"});
}

pk_sample_read_options sample_reading_options(const struct sample_reading_flags *flags)
{
    return (pk_sample_read_options)PK_OPTIONS(
        pk_sample_read_options, .max_symbols = flags->max_symbols,
        .pass = (pk_sample_pass)flags->pass, .limit_symbols = flags->limit_symbols,
        .flow_sensitive = flags->flow_sensitive);
}
