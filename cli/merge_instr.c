#include "merge_instr.h"

enum { LLVM_WITH_PREVIOUS_VERSION = 18 };

void merge_instr_add_options(struct options *options, struct merge_instr_flags *flags)
{
    pk_instr_merge_options *merge = &flags->merge;
    merge->size = sizeof *merge;
    OPTIONS_ADD(
        options,
        {.name = "sparse", .flag = &merge->sparse, .help = "Leave out functions that never ran"},
        {.name = "keep-vtable-symbols",
         .flag = &merge->keep_vtable_names,
         .help = "Store vtable names in an indexed profile"},
        {.name = "temporal-profile-trace-reservoir-size",
         .u64 = &merge->max_traces,
         .given = &merge->has_max_traces,
         .help = "Keep a sample of at most N traces (default: 100)"},
        {.name = "temporal-profile-max-trace-length",
         .u64 = &merge->max_trace_length,
         .given = &merge->has_max_trace_length,
         .help = "Keep the first N functions of a trace (default: 10000)"},
        {.name = "write-prev-version",
         .flag = &flags->previous_version,
         .hidden = true,
         .help = "The same as --target-llvm=18"});
    memprof_add_options(options, &flags->memprof);
    correlate_add_options(options, &flags->correlate);
}

pk_error *merge_instr(const struct merge_request *request, struct merge_instr_flags *flags)
{
    const pk_env *env = &request->cli->env;
    if (request->format == FORMAT_GCC)
        cli_fail("unknown format is specified: --gcc is for sample profiles");
    pk_instr_merge_options options = flags->merge;
    options.function = request->function;
    options.no_function = request->no_function;
    options.renames = request->renames;
    options.events = request->events;
    options.failure_mode = (pk_failure_mode)request->failure_mode;
    options.memprof = memprof_options(&flags->memprof);
    options.correlator = correlate_open(request->cli, &flags->correlate);
    const pk_instr_write_options write =
        PK_OPTIONS(pk_instr_write_options, .text = request->format == FORMAT_TEXT,
                   .target_llvm = flags->previous_version ? LLVM_WITH_PREVIOUS_VERSION
                                                          : request->cli->target_llvm);

    pk_instr_merge *merge;
    pk_instr_profile *profile = NULL;
    cli_check(pk_instr_merge_new(env, &options, &merge));
    pk_error *error = pk_instr_merge_add(merge, request->inputs, request->input_count);
    if (!error)
        error = pk_instr_merge_result(merge, &profile);
    pk_instr_merge_free(merge);
    return error ? error : pk_instr_write(env, profile, &write, request->output);
}
