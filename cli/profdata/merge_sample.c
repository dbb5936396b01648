#include "profdata/merge_sample.h"

#include "os/system.h"

#include "common/sample_writing.h"

enum { FIRST_LLVM_WITH_EXT_BINARY = 10 };

static const struct choice layouts[] = {
    {"nest", PK_SAMPLE_LAYOUT_NEST, "Contexts become inlinees of their callers"},
    {"flat", PK_SAMPLE_LAYOUT_FLAT, "One profile per function, without contexts or inlinees"},
    {0},
};

static void add_transform_options(struct options *options, struct merge_sample_flags *flags)
{
    OPTIONS_ADD(options,
                {.name = "convert-sample-profile-layout",
                 .choice = &flags->layout,
                 .choices = layouts,
                 .help = "Change a sample profile's shape"},
                {.name = "generate-merged-base-profiles",
                 .flag = &flags->transform.copy_nested_to_base,
                 .hidden = true,
                 .help = "When nesting, also add each context to its function's own profile"},
                {.name = "sample-merge-cold-context",
                 .flag = &flags->transform.merge_cold_contexts,
                 .help = "Add up cold contexts under their last frames"},
                {.name = "sample-frame-depth-for-cold-context",
                 .u32 = &flags->transform.cold_context_frames,
                 .help = "How many frames that keeps (default: 1)"},
                {.name = "sample-trim-cold-context",
                 .flag = &flags->transform.trim_cold_contexts,
                 .help = "Drop cold contexts"});
}

void merge_sample_add_options(struct options *options, struct merge_sample_flags *flags)
{
    add_transform_options(options, flags);
    OPTIONS_ADD(options,
                {.name = "use-md5",
                 .flag = &flags->write.md5,
                 .help = "Store a sample profile's names as their MD5"},
                {.name = "compress-all-sections",
                 .flag = &flags->write.compress,
                 .help = "Compress an ext-binary sample profile"},
                {.name = "gen-partial-profile",
                 .flag = &flags->write.partial,
                 .help = "Mark functions without samples as unknown, not cold"},
                {.name = "split-layout",
                 .flag = &flags->write.split_layout,
                 .help = "Set the functions without inlinees apart"},
                {.name = "output-size-limit",
                 .u64 = &flags->write.size_limit,
                 .value_name = "BYTES",
                 .help = "Drop the coldest functions until a sample profile fits"},
                {.name = "prof-sym-list",
                 .text = &flags->symbol_list,
                 .value_name = "FILE",
                 .help = "Add FILE's lines to the list of the profiled binary's symbols"},
                {.name = "drop-profile-symbol-list",
                 .flag = &flags->drop_symbols,
                 .hidden = true,
                 .help = "Leave out the symbol lists of the inputs"},
                {.name = "extbinary-write-vtable-type-prof",
                 .flag = &flags->vtables,
                 .given = &flags->has_vtables,
                 .hidden = true,
                 .help = "Write vtable counts (default: if there are any)"},
                {.name = "gcov-version",
                 .text = &flags->gcov_version,
                 .value_name = "N",
                 .help = "With --gcc: 1 (GCC 11), 2 (GCC 12 to 15; default), 3 (GCC 16) or *704"});
    sample_reading_add_options(options, &flags->reading);
}

static pk_sample_format format_of(const struct merge_request *request)
{
    uint32_t target = request->cli->target_llvm;
    switch (request->format) {
    case FORMAT_TEXT:
        return PK_SAMPLE_TEXT;
    case FORMAT_GCC:
        return PK_SAMPLE_GCC;
    case FORMAT_BINARY:
        return PK_SAMPLE_BINARY;
    case FORMAT_EXTBINARY:
        return PK_SAMPLE_EXT_BINARY;
    default:
        return target && target < FIRST_LLVM_WITH_EXT_BINARY ? PK_SAMPLE_BINARY
                                                             : PK_SAMPLE_EXT_BINARY;
    }
}

static void ignore_unless(bool has_effect, bool *option, const char *name)
{
    if (*option && !has_effect)
        cli_warn("-%s is ignored. Specify -extbinary to enable it", name);
    *option &= has_effect;
}

static pk_sample_write_options write_options(const struct merge_request *request,
                                             const struct merge_sample_flags *flags)
{
    pk_sample_write_options write = flags->write;
    write.size = sizeof write;
    write.format = format_of(request);
    write.gcov_version = gcov_version_of(flags->gcov_version, write.format);
    write.target_llvm = request->cli->target_llvm;
    write.force_vtables = flags->vtables;
    write.drop_vtables = flags->has_vtables && !flags->vtables;
    write.summary_by_context = sample_summary_by_context(&flags->reading);
    bool is_ext = write.format == PK_SAMPLE_EXT_BINARY;
    ignore_unless(is_ext || write.format == PK_SAMPLE_TEXT, &write.split_layout, "split-layout");
    ignore_unless(is_ext, &write.compress, "compress-all-section");
    ignore_unless(is_ext, &write.md5, "use-md5");
    ignore_unless(is_ext, &write.partial, "gen-partial-profile");
    return write;
}

static pk_error *transform(const struct merge_request *request,
                           const struct merge_sample_flags *flags, pk_sample_profile *profile)
{
    pk_sample_transform_options options = flags->transform;
    options.size = sizeof options;
    options.events = request->events;
    options.hotness = request->hotness;
    options.summary_by_context = sample_summary_by_context(&flags->reading);
    options.layout = (pk_sample_layout)flags->layout;
    options.function = request->function;
    options.no_function = request->no_function;
    return pk_sample_transform(&request->cli->env, profile, &options);
}

pk_error *merge_sample(const struct merge_request *request, const struct merge_sample_flags *flags)
{
    const pk_env *env = &request->cli->env;
    OPTIONS_WARN_IGNORED("for sample profiles", "sparse", "keep-vtable-symbols",
                         "temporal-profile-trace-reservoir-size",
                         "temporal-profile-max-trace-length", "write-prev-version",
                         "profiled-binary", "memprof-version", "memprof-full-schema", "debug-info",
                         "binary-file", "debug-file-directory", "debuginfod", "correlate");
    os_tune_allocator();
    pk_sample_write_options write = write_options(request, flags);
    pk_sample_read_options read = sample_reading_options(&flags->reading);
    read.renames = request->renames;
    read.events = request->events;
    read.failure_mode = (pk_failure_mode)request->failure_mode;
    read.limit_symbols |= flags->drop_symbols;
    read.max_symbols = flags->drop_symbols ? 0 : read.max_symbols;

    pk_sample_profile *profile;
    pk_error *error = pk_sample_merge(env, request->inputs, request->input_count, &read, &profile);
    if (!error)
        error = transform(request, flags, profile);
    if (!error && flags->symbol_list && *flags->symbol_list)
        error = pk_sample_add_symbols(env, profile, &(pk_input){.path = flags->symbol_list});
    if (!error)
        error = pk_sample_write(env, profile, &write, request->output);
    pk_sample_free(profile);
    return error;
}
