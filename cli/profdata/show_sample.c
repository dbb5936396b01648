#include "profdata/show_sample.h"

void show_sample_add_options(struct options *options, struct show_sample_flags *flags)
{
    OPTIONS_ADD(options, {.name = "show-sec-info-only",
                          .flag = &flags->sections,
                          .help = "Show only the sections of an ext-binary sample profile"});
    sample_reading_add_options(options, &flags->reading);
}

pk_error *show_sample(const struct show_request *request, const struct show_sample_flags *flags)
{
    if (request->format == SHOW_YAML)
        cli_fail("YAML output is not supported for sample profiles");
    OPTIONS_WARN_IGNORED("for sample profiles", "counts", "ic-targets", "memop-sizes",
                         "show-vtables", "text", "covered", "showcs", "value-cutoff",
                         "list-below-cutoff", "binary-ids", "profile-version",
                         "temporal-profile-traces", "detailed-summary-cutoffs", "profiled-binary");
    if (flags->sections)
        OPTIONS_WARN_IGNORED("with --show-sec-info-only", "json", "function", "topn");
    pk_sample_listing listing = flags->sections                  ? PK_SAMPLE_LIST_SECTIONS
                                : request->format == SHOW_JSON   ? PK_SAMPLE_LIST_JSON
                                : request->format == SHOW_FOLDED ? PK_SAMPLE_LIST_FOLDED
                                                                 : PK_SAMPLE_LIST_TEXT;
    pk_sample_read_options reading = sample_reading_options(&flags->reading);
    pk_sample_show_options options = {
        .size = sizeof options,
        .reading = &reading,
        .function = request->all_functions ? NULL : request->function,
        .listing = listing,
        .top = request->top,
        .symbols = request->symbol_list,
        .summary = request->detailed_summary,
        .hot_functions = request->hot_function_list || request->top,
        .summary_by_context = sample_summary_by_context(&flags->reading),
    };
    return pk_sample_show(&request->cli->env, request->input, &options, request->output);
}
