#include "profdata/show_instr.h"

void show_instr_add_options(struct options *options, struct show_instr_flags *flags)
{
    pk_instr_show_options *show = &flags->show;
    show->size = sizeof *show;
    OPTIONS_ADD(
        options,
        {.name = "counts",
         .flag = &show->counts,
         .help = "Show the counters of the shown functions"},
        {.name = "ic-targets",
         .flag = &show->call_targets,
         .help = "Show their indirect call targets"},
        {.name = "memop-sizes",
         .flag = &show->memop_sizes,
         .help = "Show their memcpy and memset sizes"},
        {.name = "show-vtables", .flag = &show->vtables, .help = "Show their vtables"},
        {.name = "text",
         .flag = &flags->text,
         .help = "Print them in the text format, and nothing else"},
        {.name = "covered",
         .flag = &flags->covered,
         .help = "Print only the names of the functions that ran"},
        {.name = "showcs",
         .flag = &show->context_sensitive,
         .help = "Show the context-sensitive records"},
        {.name = "value-cutoff",
         .u64 = &show->value_cutoff,
         .help = "Leave out functions whose largest count is below N"},
        {.name = "list-below-cutoff",
         .flag = &show->list_below_cutoff,
         .help = "List just those functions"},
        {.name = "binary-ids", .flag = &show->binary_ids, .help = "Show the build ids"},
        {.name = "profile-version", .flag = &show->version, .help = "Show the format's version"},
        {.name = "temporal-profile-traces",
         .flag = &show->traces,
         .help = "Show the temporal traces"});
}

pk_error *show_instr(const struct show_request *request, const struct show_instr_flags *flags)
{
    pk_instr_show_options options = flags->show;
    if (request->format == SHOW_YAML)
        cli_fail("YAML output is not supported for instr profiles; use --json, or --memory for "
                 "MemProf data");
    OPTIONS_WARN_IGNORED("for instrumentation profiles", "show-prof-sym-list", "show-sec-info-only",
                         "profiled-binary");
    if (request->format != SHOW_TEXT)
        OPTIONS_WARN_IGNORED("in this format", "topn", "hot-func-list", "text", "covered",
                             "list-below-cutoff");
    if (request->format == SHOW_FOLDED)
        OPTIONS_WARN_IGNORED("in this format", "counts", "ic-targets", "memop-sizes",
                             "show-vtables", "binary-ids", "profile-version",
                             "temporal-profile-traces", "detailed-summary");
    if (request->format == SHOW_JSON)
        options.listing = PK_INSTR_LIST_JSON;
    else if (request->format == SHOW_FOLDED)
        options.listing = PK_INSTR_LIST_FOLDED;
    else if (flags->text && (request->all_functions || request->function || !flags->covered))
        options.listing = PK_INSTR_LIST_TEXT;
    else if (flags->covered)
        options.listing = PK_INSTR_LIST_COVERED;
    options.function = request->function;
    options.all_functions = request->all_functions;
    options.top = request->top;
    options.detailed_summary = request->detailed_summary;
    options.cutoffs = request->cutoffs.items;
    options.cutoff_count = request->cutoffs.count;
    if (request->hot_function_list)
        return pk_instr_show_hot(&request->cli->env, request->input, &options, &request->hotness,
                                 request->output);
    return pk_instr_show(&request->cli->env, request->input, &options, request->output);
}
