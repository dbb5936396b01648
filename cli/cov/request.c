/* The options that report, export and show share, and the run that they lead to. */
#include "cov/filters.h"
#include "cov/patterns.h"
#include "cov/sources.h"
#include "cov/tool.h"
#include "os/file.h"
#include "os/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORTH_TUNING = 256 << 10 };

static struct {
    struct words objects, sources, architectures, directories, pairs, ignored, included;
    const char *profile;
    bool empty_profile, dump, dump_objects, dump_paths;
    bool colors, has_colors, region_totals, branch_totals;
    bool has_debuginfod, has_totals, has_filters;
    int totals;
    pk_coverage_options load;
    struct sources limit;
    struct patterns ignore, include;
} args = {.region_totals = true, .branch_totals = true, .load = PK_OPTIONS(pk_coverage_options)};

static void declare_inputs(struct options *options)
{
    OPTIONS_ADD(options,
                {.name = "instr-profile",
                 .text = &args.profile,
                 .value_name = "FILE",
                 .help = "The profile: indexed, raw or text, or a directory of them"},
                {.name = "empty-profile",
                 .flag = &args.empty_profile,
                 .help = "Use no profile, so that nothing has run"},
                {.name = "object",
                 .words = &args.objects,
                 .value_name = "FILE",
                 .help = "A further program, library, object or archive"},
                {.name = "sources",
                 .words = &args.sources,
                 .value_name = "PATH",
                 .takes_operands = true,
                 .help = "Report only on these files and directories"},
                {.name = "arch",
                 .words = &args.architectures,
                 .help = "The architecture of all programs, or of each in turn"},
                {.name = "debug-file-directory",
                 .words = &args.directories,
                 .value_name = "DIR",
                 .help = "Where to find the profile's programs by their build IDs"},
                {.name = "debuginfod",
                 .flag = &args.load.debuginfod,
                 .given = &args.has_debuginfod,
                 .help = "Also ask the servers of $DEBUGINFOD_URLS (default: if that is set)"},
                {.name = "check-binary-ids",
                 .flag = &args.load.check_binary_ids,
                 .help = "Fail if a program of the profile is missing"},
                {.name = "compilation-dir",
                 .text = &args.load.compilation_dir,
                 .value_name = "DIR",
                 .help = "The directory that relative source paths start at"},
                {.name = "path-equivalence",
                 .words = &args.pairs,
                 .value_name = "FROM,TO",
                 .help = "The sources that were recorded beneath FROM are now beneath TO"},
                {.name = "ignore-filename-regex",
                 .words = &args.ignored,
                 .value_name = "REGEX",
                 .help = "Leave out the files whose paths match"},
                {.name = "include-filename-regex",
                 .words = &args.included,
                 .value_name = "REGEX",
                 .help = "Keep only the files whose paths match"},
                {.name = "exclude-markers",
                 .flag = &args.load.exclude_markers,
                 .help = "Leave out what LCOV_EXCL_ comments mark; implies --totals=listing"});
}

void cov_declare(struct options *options, struct cli *cli, struct cov_request *request)
{
    static const struct choice formats[] = {
        {"text", FORMAT_TEXT, "Text; for export, JSON"},
        {"html", FORMAT_HTML, "Web pages, for show"},
        {"lcov", FORMAT_LCOV, "An lcov tracefile, for export"},
        {0},
    };
    static const struct choice definitions[] = {
        {"llvm", PK_TOTALS_LLVM, "The best instance of each function, added up (default)"},
        {"listing", PK_TOTALS_LISTING, "What the listing shows, in which instances add up"},
        {0},
    };
    pk_coverage_write_options *settings = &request->settings;
    *settings = (pk_coverage_write_options)PK_OPTIONS(pk_coverage_write_options);
    declare_inputs(options);
    filters_declare(options);
    OPTIONS_ADD(
        options,
        {.name = "format", .choice = &request->format, .choices = formats, .help = "What to write"},
        {.name = "totals",
         .choice = &args.totals,
         .choices = definitions,
         .given = &args.has_totals,
         .help = "How totals are defined"},
        {.name = "use-color",
         .flag = &args.colors,
         .given = &args.has_colors,
         .help = "Color the text (default: on a terminal)"},
        {.name = "show-region-summary",
         .flag = &args.region_totals,
         .help = "Regions in tables (default: true)"},
        {.name = "show-branch-summary",
         .flag = &args.branch_totals,
         .help = "Branches in tables (default: true)"},
        {.name = "show-mcdc-summary",
         .flag = &settings->condition_totals,
         .help = "MC/DC conditions in tables"},
        {.name = "show-instantiation-summary",
         .flag = &settings->instance_totals,
         .help = "Instances in tables"},
        {.name = "summary-only",
         .flag = &settings->summary_only,
         .help = "Export only the totals of each file"},
        {.name = "dump",
         .flag = &args.dump,
         .hidden = true,
         .help = "Describe the views, as LLVM's tests expect"},
        {.name = "dump-collected-objects",
         .flag = &args.dump_objects,
         .hidden = true,
         .help = "List the programs, and stop"},
        {.name = "dump-collected-paths",
         .flag = &args.dump_paths,
         .hidden = true,
         .help = "List the sources, and stop"});
    options_add_threads(options, cli);
    options_add_inert(options);
}

static void take_programs(struct words operands)
{
    pk_input *programs = cli_resize(NULL, args.objects.count + 1, sizeof *programs);
    size_t count = 0;
    if (operands.count && *operands.items[0])
        programs[count++] = (pk_input){.path = operands.items[0]};
    for (size_t i = 0; i < args.objects.count; i++)
        programs[count++] = (pk_input){.path = args.objects.items[i]};
    const char *servers = os_getenv("DEBUGINFOD_URLS");
    if (!args.has_debuginfod)
        args.load.debuginfod = servers && *servers;
    if (!count && !args.load.debuginfod && !args.directories.count)
        cli_fail("No filenames specified! Name a program that was built with a coverage mapping");
    for (size_t i = 0; args.dump_objects && i < count; i++)
        puts(programs[i].path);
    args.load.programs = programs;
    args.load.program_count = count;
    args.load.architectures = args.architectures.items;
    args.load.architecture_count = args.architectures.count;
    args.load.debug_file_directories = args.directories.items;
    args.load.debug_file_directory_count = args.directories.count;
}

static void take_path_pairs(void)
{
    pk_path_pair *pairs = cli_resize(NULL, args.pairs.count, sizeof *pairs);
    for (size_t i = 0; i < args.pairs.count; i++) {
        const char *text = args.pairs.items[i];
        size_t size = strcspn(text, ",");
        if (!size || !text[size] || !text[size + 1])
            cli_fail("-path-equivalence: invalid argument '%s', must be in format 'from,to'", text);
        char *from = memcpy(cli_resize(NULL, size + 1, 1), text, size);
        from[size] = '\0';
        pairs[i] = (pk_path_pair){from, text + size + 1};
    }
    args.load.path_pairs = pairs;
    args.load.path_pair_count = args.pairs.count;
}

static bool keeps_file(void *user, const char *path, const char *local_path)
{
    /* With sources, llvm-cov matches the paths that it finds there, and else the recorded ones. */
    const char *matched = args.limit.given.count ? local_path : path;
    return sources_hold(&args.limit, path, local_path) && !patterns_match(&args.ignore, matched) &&
           (!args.included.count || patterns_match(&args.include, matched));
}

void cov_prepare(struct cli *cli, struct words operands, struct cov_request *request)
{
    pk_coverage_write_options *settings = &request->settings;
    request->profile = args.profile && *args.profile ? args.profile : NULL;
    if (!request->profile != args.empty_profile)
        cli_fail("exactly one of -instr-profile and -empty-profile must be specified");
    take_programs(operands);
    take_path_pairs();
    struct words sources = {0};
    for (size_t i = 1; i < operands.count; i++)
        words_push(&sources, operands.items[i]);
    for (size_t i = 0; i < args.sources.count; i++)
        words_push(&sources, args.sources.items[i]);
    sources_init(&args.limit, sources);
    if (args.dump_paths && !args.dump_objects)
        sources_print(&args.limit);
    if (args.dump_objects || args.dump_paths) {
        cli_flush_standard_output();
        exit(EXIT_SUCCESS);
    }
    request->has_sources = sources.count;
    patterns_add(&args.ignore, "ignore-filename-regex", args.ignored);
    patterns_add(&args.include, "include-filename-regex", args.included);
    args.load.keeps_file = keeps_file;
    args.has_filters = filters_prepare();

    if (args.has_colors && request->format != FORMAT_TEXT &&
        args.colors != (request->format == FORMAT_HTML))
        cli_warn("%s", args.colors ? "Color output cannot be enabled when generating lcov."
                                   : "Color output cannot be disabled when generating html.");
    settings->colors = args.has_colors ? args.colors
                                       : !settings->directory && os_is_ansi_terminal(OS_STDOUT) &&
                                             !os_getenv("NO_COLOR");
    settings->no_region_totals = !args.region_totals;
    settings->no_branch_totals = !args.branch_totals;
    settings->totals = args.has_totals || !args.load.exclude_markers
                           ? (pk_totals_definition)args.totals
                           : PK_TOTALS_LISTING;
    settings->target_llvm = cli->target_llvm;
}

static void take_profile(const char *path)
{
    struct os_status status = {.kind = OS_STREAM};
    int failure = strcmp(path, "-") == 0 ? 0 : os_stat(path, &status);
    char room[OS_ERROR_TEXT_SIZE];
    if (failure)
        cli_fail("%s: could not read profile data! %s", path, os_error_text(failure, room));
    /* It halves the page faults of a large job, and would double the time of a tiny one. */
    if (status.size >= WORTH_TUNING)
        os_tune_allocator();
    pk_inputs *inputs;
    cli_check(pk_inputs_new(&inputs));
    cli_check(pk_inputs_add(inputs, path, 1));
    args.load.profiles = pk_inputs_items(inputs);
    args.load.profile_count = pk_inputs_count(inputs);
    if (!args.load.profile_count)
        cli_fail("%s: could not read profile data! The directory has no files", path);
}

/* LLVM quotes the file, and scripts match that. */
static void check_loaded(pk_error *error)
{
    if (!error)
        return;
    const char *file = pk_error_file(error);
    const char *message = pk_error_message(pk_error_spell(error, cli_spell));
    if (!file || strncmp(message, file, strlen(file)) != 0)
        cli_exit_with(error, EXIT_FAILURE);
    cli_fail("failed to load coverage: '%s'%s", file, message + strlen(file));
}

static bool prints_names(const pk_coverage_write_options *settings)
{
    if (settings->format == PK_COVERAGE_JSON || settings->format == PK_COVERAGE_LCOV)
        return !settings->summary_only && !settings->skip_functions;
    if (settings->format == PK_COVERAGE_TEXT)
        return !settings->no_instances || args.has_filters;
    return settings->format != PK_COVERAGE_TABLE;
}

int cov_run(struct cli *cli, struct cov_request *request)
{
    pk_coverage_write_options *settings = &request->settings;
    if (request->profile)
        take_profile(request->profile);
    args.load.skip_names = !prints_names(settings) && settings->format != PK_COVERAGE_TEXT &&
                           !args.has_filters && !args.dump && settings->totals == PK_TOTALS_LLVM;
    pk_coverage *coverage;
    check_loaded(pk_coverage_open(&cli->env, &args.load, &coverage));
    if (sources_review(&args.limit))
        check_loaded(pk_coverage_open(&cli->env, &args.load, &coverage));
    if (!pk_coverage_file_count(coverage) && (args.ignored.count || args.included.count))
        cli_warn("no source file passes the filters");
    filters_apply(cli, coverage, prints_names(settings));
    cli_check_strict();
    if (settings->format != PK_COVERAGE_JSON)
        settings->order = sources_order(&args.limit, coverage);
    if (args.dump)
        cli_check(pk_output_open_memory(&settings->trace));
    pk_output *output = settings->directory ? NULL : cli_open_output(NULL);
    cli_check(pk_coverage_write(&cli->env, coverage, settings, output));
    if (output)
        cli_commit_output(output);
    size_t size = 0;
    const void *trace = args.dump ? pk_output_data(settings->trace, &size) : "";
    (void)fwrite(trace, 1, size, stderr);
    return EXIT_SUCCESS;
}
