/* What `merge` hands to the code for one kind of profile. */
#ifndef CLI_PROFDATA_MERGE_H
#define CLI_PROFDATA_MERGE_H

#include "common/options.h"

enum merge_format { FORMAT_DEFAULT, FORMAT_BINARY, FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_GCC };

struct merge_request {
    const struct cli *cli;
    const pk_input *inputs; /* in LLVM's order, at least one */
    size_t input_count;
    pk_output *output; /* committed by the caller */
    int format;        /* enum merge_format */
    int failure_mode;  /* pk_failure_mode */
    const char *function, *no_function;
    const pk_name_map *renames; /* or NULL */
    pk_hotness hotness;
    const pk_merge_events *events; /* or NULL */
};

#endif
