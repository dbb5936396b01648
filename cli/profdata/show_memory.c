/* `show --memory` and `show --debug-info`. */
#include "profdata/show.h"

static void need_text_or_yaml(const struct show_request *request, const char *subject)
{
    if (request->format == SHOW_JSON || request->format == SHOW_FOLDED)
        cli_fail("%s output is not supported for %s",
                 request->format == SHOW_JSON ? "JSON" : "Folded", subject);
}

pk_error *show_memory(const struct show_request *request)
{
    need_text_or_yaml(request, "MemProf");
    pk_memprof_options options =
        PK_OPTIONS(pk_memprof_options, .profiled_binary = request->profiled_binary,
                   .thresholds = &request->heap_thresholds);
    return pk_memprof_show(&request->cli->env, request->input, &options, request->output);
}

pk_error *show_debug_info(const struct show_request *request)
{
    need_text_or_yaml(request, "debug info correlation");
    pk_debug_info_show_options options =
        PK_OPTIONS(pk_debug_info_show_options, .max_warnings = request->max_correlation_warnings,
                   .yaml = request->format == SHOW_YAML, .names = request->symbol_list,
                   .counters_size = request->detailed_summary);
    return pk_debug_info_show(&request->cli->env, request->debug_info, &options, request->output);
}
