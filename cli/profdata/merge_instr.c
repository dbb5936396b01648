#include "profdata/merge_instr.h"

#include "os/system.h"

enum { LLVM_WITH_PREVIOUS_VERSION = 18, FUNCTIONS_WORTH_FREEING = 16384 };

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
    pk_supplement_options *supplement = &flags->supplement;
    supplement->size = sizeof *supplement;
    OPTIONS_ADD(options,
                {.name = "supplement-instr-with-sample",
                 .text = &flags->supplement_path,
                 .value_name = "FILE",
                 .hidden = true,
                 .help = "Raise functions that are cold here but hot in a sample profile"},
                {.name = "zero-counter-threshold",
                 .real = &supplement->max_zero_share,
                 .given = &supplement->has_max_zero_share,
                 .hidden = true,
                 .help = "Above this share of zero counters, mark instead of scaling (0.7)"},
                {.name = "suppl-min-size-threshold",
                 .u32 = &supplement->min_counters,
                 .given = &supplement->has_min_counters,
                 .hidden = true,
                 .help = "Leave functions with fewer counters alone (10)"},
                {.name = "instr-prof-cold-threshold",
                 .u64 = &supplement->cold_count,
                 .hidden = true,
                 .help = "What is cold in the instrumentation profile (by its summary)"});
    memprof_add_options(options, &flags->memprof);
    correlate_add_options(options, &flags->correlate);
}

/* Merges the inputs or, if *profile is set, that profile alone. */
static pk_error *merge_into(const struct merge_request *request,
                            const pk_instr_merge_options *options, pk_instr_profile **profile)
{
    pk_instr_merge *merge;
    cli_check(pk_instr_merge_new(&request->cli->env, options, &merge));
    pk_error *error = *profile ? pk_instr_merge_add_profile(merge, *profile, 1)
                               : pk_instr_merge_add(merge, request->inputs, request->input_count);
    if (!error)
        error = pk_instr_merge_result(merge, profile);
    /* A large merge makes way for the output. Freeing a small one would only take time. */
    if (error || pk_instr_count(*profile) >= FUNCTIONS_WORTH_FREEING)
        pk_instr_merge_free(merge);
    return error;
}

static pk_error *merge_supplemented(const struct merge_request *request,
                                    const struct merge_instr_flags *flags,
                                    const struct sample_reading_flags *reading,
                                    pk_instr_merge_options options, pk_instr_profile **profile)
{
    if (request->input_count != 1)
        cli_fail("expect one input to be an instr profile; merge them first");
    if (request->inputs->weight != 1)
        cli_fail("expect instr profile doesn't have weight; merge it first");
    const pk_env *env = &request->cli->env;
    pk_sample_read_options how = sample_reading_options(reading);
    pk_sample_profile *samples;
    cli_check(pk_sample_read(env, cli_input(flags->supplement_path), &how, &samples));
    /* Functions that never ran are the ones to raise, so they go only afterwards. */
    options.sparse = false;
    pk_error *error = merge_into(request, &options, profile);
    if (!error)
        error = pk_instr_supplement(env, *profile, samples, &flags->supplement);
    return error || !flags->merge.sparse ? error : merge_into(request, &flags->merge, profile);
}

pk_error *merge_instr(const struct merge_request *request, struct merge_instr_flags *flags,
                      const struct sample_reading_flags *reading)
{
    if (request->format == FORMAT_GCC)
        cli_fail("unknown format is specified: --gcc is for sample profiles");
    OPTIONS_WARN_IGNORED("for instrumentation profiles", "convert-sample-profile-layout",
                         "sample-merge-cold-context", "sample-frame-depth-for-cold-context",
                         "sample-trim-cold-context", "use-md5", "compress-all-sections",
                         "gen-partial-profile", "split-layout", "output-size-limit",
                         "prof-sym-list", "drop-profile-symbol-list", "gcov-version");
    if (!flags->supplement_path || !*flags->supplement_path)
        OPTIONS_WARN_IGNORED("without --supplement-instr-with-sample", "zero-counter-threshold",
                             "suppl-min-size-threshold", "instr-prof-cold-threshold");
    if (flags->previous_version)
        OPTIONS_WARN_IGNORED("with --write-prev-version", "target-llvm");
    /* Otherwise the result could not reuse the large blocks that the reading threads free. */
    os_tune_allocator();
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

    pk_instr_profile *profile = NULL;
    pk_error *error = flags->supplement_path && *flags->supplement_path
                          ? merge_supplemented(request, flags, reading, options, &profile)
                          : merge_into(request, &options, &profile);
    return error ? error : pk_instr_write(&request->cli->env, profile, &write, request->output);
}
