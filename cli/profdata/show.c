/* profkit show: hands one profile to the code for its kind. */
#include "profdata/show_instr.h"
#include "profdata/show_sample.h"
#include "profdata/tool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CORRELATION_WARNINGS = 5 };

static const struct choice formats[] = {
    {"text", SHOW_TEXT, "As llvm-profdata prints it (default)"},
    {"json", SHOW_JSON, "JSON"},
    {"yaml", SHOW_YAML, "YAML, for MemProf and --debug-info"},
    {"folded", SHOW_FOLDED, "Stacks for flame-graph viewers"},
    {0},
};

static void add_options(struct options *options, int *kind, struct show_request *request)
{
    OPTIONS_ADD(
        options,
        {.name = "instr",
         .choice = kind,
         .value = PK_KIND_INSTR,
         .help = "It is an instrumentation profile (default: by content)"},
        {.name = "sample",
         .choice = kind,
         .value = PK_KIND_SAMPLE,
         .help = "It is a sample profile"},
        {.name = "memory",
         .choice = kind,
         .value = PK_KIND_MEMPROF,
         .help = "Show the MemProf data"},
        {.name = "show-format",
         .alias = "format",
         .choice = &request->format,
         .choices = formats,
         .help = "How to print"},
        {.name = "all-functions", .flag = &request->all_functions, .help = "Show every function"},
        {.name = "function",
         .text = &request->function,
         .value_name = "NAME",
         .help = "Show the functions that match"},
        {.name = "topn", .u32 = &request->top, .help = "List the N hottest functions"},
        {.name = "hot-func-list",
         .flag = &request->hot_function_list,
         .help = "List the hot functions"},
        {.name = "detailed-summary",
         .flag = &request->detailed_summary,
         .help = "Show how many counts hold each share of the total"},
        {.name = "detailed-summary-cutoffs",
         .numbers = &request->cutoffs,
         .value_name = "N,N...",
         .help = "Those shares, in millionths"},
        {.name = "show-prof-sym-list",
         .flag = &request->symbol_list,
         .help = "Show the symbol list"},
        {.name = "profiled-binary",
         .text = &request->profiled_binary,
         .value_name = "FILE",
         .help = "The program that wrote a raw MemProf profile"},
        {.name = "debug-info",
         .text = &request->debug_info,
         .value_name = "FILE",
         .help = "Show the profile metadata in FILE's debug info"},
        {.name = "max-debug-info-correlation-warnings",
         .u32 = &request->max_correlation_warnings,
         .hidden = true,
         .help = "At most N warnings about debug info; 0 for all"});
    options_add_heap_thresholds(options, &request->heap_thresholds);
    options_add_hotness(options, &request->hotness);
}

static struct {
    int kind;
    bool json;
    const char *output;
    struct show_request request;
    struct show_sample_flags sample;
    struct show_instr_flags instr;
} args = {.request.max_correlation_warnings = DEFAULT_CORRELATION_WARNINGS};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.output);
    add_options(options, &args.kind, &args.request);
    OPTIONS_ADD(options, {.name = "json", .flag = &args.json, .help = "The same as --format=json"});
    options_add_threads(options, cli);
    show_instr_add_options(options, &args.instr);
    show_sample_add_options(options, &args.sample);
    options_add_inert(options);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 0, 1);
    args.request.cli = cli;
    if (args.json && args.request.format != SHOW_JSON)
        OPTIONS_WARN_IGNORED("with --json", "show-format");
    if (args.json)
        args.request.format = SHOW_JSON;
    if (!operands.count && !args.request.debug_info)
        cli_fail("the positional argument '<profdata-file>' is required unless '--debug-info' is "
                 "provided");
    if (operands.count && args.output && strcmp(args.output, "-") != 0 &&
        cli_is_same_file(operands.items[0], args.output)) {
        (void)fprintf(stderr,
                      "%s show: Input file name cannot be the same as the output file name!\n",
                      cli->program);
        return EXIT_FAILURE;
    }
    if (args.request.all_functions && args.request.function && *args.request.function)
        cli_warn("-function argument ignored: showing all functions");
    if (operands.count && args.request.debug_info)
        cli_warn("%s is ignored with --debug-info; show one at a time", operands.items[0]);
    if (operands.count)
        args.request.input = cli_input(operands.items[0]);
    if (operands.count && args.kind == PK_KIND_UNKNOWN)
        args.kind = (int)cli_guess_kind(args.request.input, 1);
    args.request.output = cli_open_output(args.output);
    if (args.request.debug_info)
        cli_check(show_debug_info(&args.request));
    else if (args.kind == PK_KIND_MEMPROF)
        cli_check(show_memory(&args.request));
    else if (args.kind == PK_KIND_SAMPLE)
        cli_check(show_sample(&args.request, &args.sample));
    else
        cli_check(show_instr(&args.request, &args.instr));
    cli_commit_output(args.request.output);
    return EXIT_SUCCESS;
}

const struct command show_command = {
    .name = "show",
    .summary = "Print a profile's summary and functions",
    .operands = "FILE",
    .example = "profkit show --topn=10 app.profdata\nprofkit show --function=main --counts "
               "app.profdata",
    .declare = declare,
    .run = run,
};
