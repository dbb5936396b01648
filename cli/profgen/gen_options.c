#include "profgen/gen_options.h"

#include "common/sample_writing.h"

/* Options whose default or sense differs from that of the library's field. */
struct spellings {
    bool use_offset, load_from_symbols, infer_frames, nest, preinline, context_cost, sort_cycles;
    bool merge_cold, has_merge_cold, summary_without_contexts;
    int32_t recursion, context_depth, stack_depth;
    int format;
    const char *gcov_version;
    bool disassembly, source_locations, no_effect;
    const char *no_effect_text;
    struct words profiles;
    struct numbers pids;
};

#define SETTING(field) .u32 = &(field).value, .given = &(field).is_set

static void add_binary_options(struct options *options, struct gen_flags *flags,
                               struct spellings *as)
{
    pk_gen_options *gen = &flags->gen;
    OPTIONS_ADD(
        options,
        {"binary",
         "The executable, shared library or kernel image that was recorded. With several, -o names "
         "a directory that gets a profile for each",
         "b", "FILE", .words = &flags->binaries},
        {"debug-binary", "A separate file with its debug information", .value_name = "FILE",
         .words = &flags->debug_files},
        {"dwp", "Its package of split DWARF (default: BINARY.dwp)", .value_name = "FILE",
         .words = &flags->packages},
        {"skip-missing-dwo", "Do without the samples in units whose .dwo file is missing",
         .flag = &gen->skip_missing_dwo},
        {"skip-unsampled-binaries", "Of several binaries, let some have no samples and no profile",
         .flag = &gen->skip_unsampled_binaries},
        {"kernel", "It is a Linux kernel (mostly detected)", .flag = &gen->kernel},
        {"use-dwarf-correlation", "Use its lines even if it has pseudo-probes",
         .flag = &gen->ignore_probes},
        {"load-function-from-symbol", "With probes, use functions that lack DWARF (default: true)",
         .hidden = true, .flag = &as->load_from_symbols});
}

static void add_input_options(struct options *options, struct gen_flags *flags,
                              struct spellings *as)
{
    pk_gen_options *gen = &flags->gen;
    OPTIONS_ADD(
        options,
        {"perfdata", "An input; its kind is told by its content", "pd", "FILE",
         .words = &flags->inputs},
        {"perfscript", "The same", "ps", "FILE", .words = &flags->inputs},
        {"unsymbolized-profile", "The same", "up", "FILE", .words = &flags->inputs},
        {"llvm-sample-profile", "The same, and the output may replace it", .value_name = "FILE",
         .words = &as->profiles},
        {"data-access-perftrace", "Count vtable loads from this output of perf report -D",
         .value_name = "FILE", .words = &flags->data_accesses},
        {"pid", "Use only these processes", .numbers = &as->pids},
        {"ignore-periods", "Count all samples alike, as llvm-profgen does, whatever their periods",
         .flag = &gen->ignore_periods},
        {"ignore-stack-samples", "Make a profile without calling contexts",
         .flag = &gen->ignore_stacks},
        {"use-offset", "Unsymbolized profiles have offsets, not addresses (default: true)",
         .hidden = true, .flag = &as->use_offset},
        {"use-first-loadable-segment-as-base",
         "Those offsets count from the first segment, not the first with code", .hidden = true,
         .flag = &gen->offsets_from_start},
        {"show-mmap-events", "List where each file was loaded", .flag = &flags->show_mappings},
        {"show-detailed-warning", "List the addresses behind each warning",
         .flag = &gen->detailed_warnings});
}

static void add_output_options(struct options *options, struct gen_flags *flags,
                               struct spellings *as)
{
    static const struct choice formats[] = {
        {"extbinary", PK_SAMPLE_EXT_BINARY, "For clang (default)"},
        {"binary", PK_SAMPLE_BINARY, "For clang, without contexts or probes"},
        {"text", PK_SAMPLE_TEXT, "For clang and for reading"},
        {"gcc", PK_SAMPLE_GCC, "For gcc -fauto-profile"},
        {0},
    };
    pk_gen_options *gen = &flags->gen;
    options_add_output(options, &flags->output);
    OPTIONS_ADD(
        options, {"format", "The format to write", .choice = &as->format, .choices = formats},
        {"gcov-version", "Of the GCC format: 1, 2 (default), 3 or *704", .value_name = "N",
         .text = &as->gcov_version},
        {"use-md5", "Store names as their MD5 (extbinary)", .flag = &flags->write.md5},
        {"compress-all-sections", "Compress the profile (extbinary)",
         .flag = &flags->write.compress},
        {"populate-profile-symbol-list",
         "List all functions, so that those without samples count as cold",
         .flag = &gen->symbol_list},
        {"skip-symbolization", "Write counts by address in place of a profile",
         .flag = &flags->unsymbolized},
        {"fill-zero-for-all-funcs", "List the lines of functions without samples too",
         .hidden = true, .flag = &gen->zero_all_functions},
        {"update-total-samples", "Make each total the sum of its lines",
         .flag = &gen->totals_from_lines},
        {"trim-cold-profile", "Drop cold functions and contexts", .flag = &gen->trim_cold},
        {"show-density", "Print the samples per line of the hot functions",
         .flag = &flags->show_density},
        {"profile-density-threshold", "Ask for more samples below this density (default: 50)",
         .real = &flags->density_threshold, .given = &flags->has_density_threshold},
        {"profile-density-cutoff-hot", "Millionths of the samples that the density is about",
         .hidden = true, SETTING(gen->density_cutoff)});
}

static void add_context_options(struct options *options, pk_gen_options *gen, struct spellings *as)
{
    OPTIONS_ADD(
        options,
        {"gen-cs-nested-profile", "Write contexts as inlinees (default: true)", .flag = &as->nest},
        {"generate-merged-base-profiles", "Also add those to their functions' own profiles",
         .hidden = true, .flag = &gen->copy_nested_to_base},
        {"compress-recursion", "Drop repeats of up to N frames (default: -1, any)", .hidden = true,
         .i32 = &as->recursion},
        {"csprof-max-context-depth", "Keep the last N callers (default: -1, all)",
         .i32 = &as->context_depth},
        {"csprof-max-unsymbolized-context-depth",
         "With probes, keep the last N frames of each stack", .hidden = true,
         .i32 = &as->stack_depth},
        {"csprof-merge-cold-context", "Merge cold contexts (default: without the pre-inliner)",
         .flag = &as->merge_cold, .given = &as->has_merge_cold},
        {"csprof-max-cold-context-depth", "The frames that a merged context keeps (default: 1)",
         .u32 = &gen->cold_context_frames},
        {"infer-missing-frames", "With probes, restore the frames of tail calls (default: true)",
         .flag = &as->infer_frames},
        {"max-search-depth", "The most tail calls in a row to restore", .hidden = true,
         SETTING(gen->max_tail_calls)},
        {"profile-summary-contextless",
         "Add up each function's contexts for the summary (default: true)", .hidden = true,
         .flag = &as->summary_without_contexts});
}

static void add_inliner_options(struct options *options, pk_gen_inliner_options *inliner,
                                struct spellings *as)
{
    OPTIONS_ADD(
        options,
        {"csspgo-preinliner", "Keep only the contexts likely to be inlined (default: true)",
         .flag = &as->preinline},
        {"use-context-cost-for-preinliner", "Measure functions in bytes, not lines (default: true)",
         .hidden = true, .flag = &as->context_cost},
        {"csspgo-replay-preinline", "Inline what the recorded binary had inlined", .hidden = true,
         .flag = &inliner->replays},
        {"csspgo-preinliner-multiplier-for-previous-inlining",
         "Favour calls that were inlined by this factor (default: 100)", .hidden = true,
         SETTING(inliner->inlined_factor)},
        {"sample-profile-hot-inline-threshold",
         "The size limit for hot calls, in hundreds (default: 1500)", .hidden = true,
         SETTING(inliner->hot_threshold)},
        {"sample-profile-cold-inline-threshold", "The size limit for cold calls (default: 0)",
         .hidden = true, SETTING(inliner->cold_threshold)},
        {"sample-profile-inline-growth-limit",
         "How many times its size a function may reach (default: 12)", .hidden = true,
         SETTING(inliner->growth)},
        {"sample-profile-inline-limit-min", "The size that any function may reach (default: 100)",
         .hidden = true, SETTING(inliner->min_size)},
        {"sample-profile-inline-limit-max", "The size at which any function stops (default: 50000)",
         .hidden = true, SETTING(inliner->max_size)},
        {"sort-profiled-scc-member",
         "Order recursive functions by their hottest calls (default: true)", .hidden = true,
         .flag = &as->sort_cycles});
}

/* The last three change only the disassembly, so alone they have no effect in LLVM either. */
static void add_disassembly_options(struct options *options, struct spellings *as)
{
    const char *help = "About LLVM's disassembly, which is not printed";
    OPTIONS_ADD(
        options, {"show-disassembly-only", help, .hidden = true, .flag = &as->disassembly},
        {"show-source-locations", help, .hidden = true, .flag = &as->source_locations},
        {"show-pseudo-probe", help, .hidden = true, .flag = &as->disassembly},
        {"show-canonical-fname", help, .hidden = true, .inert = true, .flag = &as->no_effect},
        {"disassemble-functions", help, .hidden = true, .inert = true, .text = &as->no_effect_text},
        {"x86-asm-syntax", help, .hidden = true, .inert = true, .text = &as->no_effect_text});
}

/* A negative number stands for no limit. */
static pk_gen_setting limit_of(int32_t number)
{
    return (pk_gen_setting){(uint32_t)number, number >= 0};
}

static void ignore_option(const char *name, bool *option)
{
    if (*option)
        cli_warn("-%s is ignored. Specify --format=extbinary to enable it", name);
    *option = false;
}

static void apply_spellings(const struct spellings *as, struct gen_flags *flags)
{
    if (as->disassembly || as->source_locations)
        cli_fail("profkit does not print disassembly or probes; use llvm-objdump -d -l, or LLVM's "
                 "own llvm-profgen");
    if (as->recursion < -1)
        cli_fail("Value of --compress-recursion should >= -1");
    pk_gen_options *gen = &flags->gen;
    gen->more_pids = as->pids.items;
    gen->more_pid_count = as->pids.count;
    gen->more_data_accesses = flags->data_accesses.items;
    gen->more_data_access_count = flags->data_accesses.count;
    gen->absolute_addresses = !as->use_offset;
    gen->only_dwarf_symbols = !as->load_from_symbols;
    gen->no_tail_call_frames = !as->infer_frames;
    gen->keep_contexts = !as->nest;
    gen->inliner.disabled = !as->preinline;
    gen->inliner.sizes_by_lines = !as->context_cost;
    gen->inliner.unsorted_cycles = !as->sort_cycles;
    if (as->has_merge_cold)
        gen->merge_cold_contexts = as->merge_cold ? PK_GEN_YES : PK_GEN_NO;
    gen->max_recursion = limit_of(as->recursion);
    gen->max_context_depth = limit_of(as->context_depth);
    gen->max_stack_depth = limit_of(as->stack_depth);
    gen->for_gcc = as->format == PK_SAMPLE_GCC;
    flags->write.format = (pk_sample_format)as->format;
    flags->write.summary_by_context = !as->summary_without_contexts;
    flags->write.gcov_version = gcov_version_of(as->gcov_version, flags->write.format);
    if (as->format != PK_SAMPLE_EXT_BINARY) {
        ignore_option("use-md5", &flags->write.md5);
        ignore_option("compress-all-sections", &flags->write.compress);
        ignore_option("populate-profile-symbol-list", &gen->symbol_list);
    }
}

static struct gen_flags parsed = {.gen = PK_OPTIONS(pk_gen_options),
                                  .write = PK_OPTIONS(pk_sample_write_options),
                                  .density_threshold = 50};
static struct spellings spelled = {
    .use_offset = true,
    .load_from_symbols = true,
    .infer_frames = true,
    .nest = true,
    .preinline = true,
    .context_cost = true,
    .sort_cycles = true,
    .summary_without_contexts = true,
    .recursion = -1,
    .context_depth = -1,
    .stack_depth = -1,
    .format = PK_SAMPLE_EXT_BINARY,
};

static struct words context_options, inliner_options;

static struct words names_from(const struct options *options, size_t first)
{
    struct words names = {0};
    for (size_t i = first; i < options->count; i++)
        words_push(&names, options->specs[i].name);
    return names;
}

void gen_warn_of_context_options(void)
{
    options_warn_ignored("for a profile without calling contexts", context_options.items,
                         context_options.count);
}

static void warn_of_overridden_options(const struct gen_flags *flags)
{
    const char *when =
        flags->unsymbolized ? "with --skip-symbolization" : "with --csspgo-preinliner=false";
    if (flags->unsymbolized || flags->gen.inliner.disabled)
        options_warn_ignored(when, inliner_options.items, inliner_options.count);
    if (!flags->unsymbolized)
        return;
    if (flags->write.format != PK_SAMPLE_TEXT)
        OPTIONS_WARN_IGNORED("with --skip-symbolization, which writes text", "format");
    OPTIONS_WARN_IGNORED(when, "use-md5", "compress-all-sections", "populate-profile-symbol-list",
                         "fill-zero-for-all-funcs", "update-total-samples", "trim-cold-profile",
                         "show-density", "gen-cs-nested-profile", "csprof-merge-cold-context",
                         "target-llvm");
}

static void add_profile_options(struct options *options, struct cli *cli)
{
    add_output_options(options, &parsed, &spelled);
    size_t first_for_contexts = options->count;
    add_context_options(options, &parsed.gen, &spelled);
    size_t first_for_inliner = options->count;
    add_inliner_options(options, &parsed.gen.inliner, &spelled);
    context_options = names_from(options, first_for_contexts);
    inliner_options = names_from(options, first_for_inliner);
    options_add_hotness(options, &parsed.gen.hotness);
    options_add_target(options, cli);
    options_add_threads(options, cli);
}

void gen_declare_profile_options(struct options *options, struct cli *cli)
{
    add_binary_options(options, &parsed, &spelled);
    add_profile_options(options, cli);
}

void gen_declare_options(struct options *options, struct cli *cli)
{
    add_binary_options(options, &parsed, &spelled);
    add_input_options(options, &parsed, &spelled);
    add_profile_options(options, cli);
    add_disassembly_options(options, &spelled);
}

struct gen_flags gen_parsed_flags(const struct cli *cli, struct words operands)
{
    struct gen_flags flags = parsed;
    for (size_t i = 0; i < operands.count; i++)
        words_push(&flags.inputs, operands.items[i]);
    flags.recording_count = flags.inputs.count;
    for (size_t i = 0; i < spelled.profiles.count; i++)
        words_push(&flags.inputs, spelled.profiles.items[i]);
    apply_spellings(&spelled, &flags);
    warn_of_overridden_options(&flags);
    flags.write.target_llvm = cli->target_llvm;
    return flags;
}
