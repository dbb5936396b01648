/* What `show` hands to the code for one kind of profile. */
#ifndef CLI_PROFDATA_SHOW_H
#define CLI_PROFDATA_SHOW_H

#include "common/options.h"

enum show_format { SHOW_TEXT, SHOW_JSON, SHOW_YAML, SHOW_FOLDED };

struct show_request {
    const struct cli *cli;
    const pk_input *input; /* NULL only with debug_info */
    pk_output *output;     /* committed by the caller */
    int format;            /* enum show_format */
    const char *function, *profiled_binary, *debug_info;
    bool all_functions, detailed_summary, hot_function_list, symbol_list;
    struct numbers cutoffs;
    uint32_t top, max_correlation_warnings;
    pk_hotness hotness;
    pk_heap_thresholds heap_thresholds;
};

pk_error *show_memory(const struct show_request *request);
pk_error *show_debug_info(const struct show_request *request);

#endif
