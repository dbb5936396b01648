/* profkit merge: gathers the inputs and hands them to the code for their kind. */
#include "common/overwrite.h"
#include "os/file.h"
#include "os/system.h"
#include "profdata/merge_account.h"
#include "profdata/merge_instr.h"
#include "profdata/merge_sample.h"
#include "profdata/tool.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct merge_flags {
    int kind;
    const char *output;
    struct words weighted, lists, remapping_files;
    bool dump_inputs, has_failure_mode;
};

static const struct choice failure_modes[] = {
    {"any", PK_FAIL_IF_ANY, "Fail if any input is bad (default)"},
    {"all", PK_FAIL_IF_ALL, "Skip bad inputs; fail only if all are bad"},
    {"warn", PK_FAIL_NEVER, "Skip bad inputs and never fail"},
    {0},
};

static void add_options(struct options *options, struct merge_flags *flags,
                        struct merge_request *request)
{
    options_add_output(options, &flags->output);
    OPTIONS_ADD(
        options,
        {.name = "input-files",
         .alias = "f",
         .words = &flags->lists,
         .value_name = "LIST",
         .help = "Read [WEIGHT,]FILE lines from LIST; - is standard input"},
        {.name = "weighted-input",
         .words = &flags->weighted,
         .value_name = "WEIGHT,FILE",
         .help = "An input whose counts are multiplied"},
        {.name = "instr",
         .choice = &flags->kind,
         .value = PK_KIND_INSTR,
         .help = "Inputs are instrumentation profiles (default: by content)"},
        {.name = "sample",
         .choice = &flags->kind,
         .value = PK_KIND_SAMPLE,
         .help = "Inputs are sample profiles"},
        {.name = "text", .choice = &request->format, .value = FORMAT_TEXT, .help = "Write text"},
        {.name = "binary",
         .choice = &request->format,
         .value = FORMAT_BINARY,
         .help = "Write the indexed or the plain binary sample format"},
        {.name = "extbinary",
         .choice = &request->format,
         .value = FORMAT_EXTBINARY,
         .help = "Write the indexed or the ext-binary format (default)"},
        {.name = "gcc",
         .choice = &request->format,
         .value = FORMAT_GCC,
         .help = "Write GCC's sample format"},
        {.name = "failure-mode",
         .choice = &request->failure_mode,
         .choices = failure_modes,
         .given = &flags->has_failure_mode,
         .help = "What a bad input does"},
        {.name = "function",
         .text = &request->function,
         .value_name = "REGEX",
         .help = "Keep only the functions that match"},
        {.name = "no-function",
         .text = &request->no_function,
         .value_name = "REGEX",
         .help = "Drop the functions that match"},
        {.name = "remapping-file",
         .alias = "r",
         .words = &flags->remapping_files,
         .value_name = "FILE",
         .help = "Rename functions by the OLD NEW lines in FILE"},
        {.name = "dump-input-file-list",
         .flag = &flags->dump_inputs,
         .hidden = true,
         .help = "Print the inputs and their weights, then exit"});
    options_add_hotness(options, &request->hotness);
}

static void gather_inputs(const struct merge_flags *flags, struct words operands,
                          struct merge_request *request)
{
    pk_inputs *inputs;
    cli_check(pk_inputs_new(&inputs));
    for (size_t i = 0; i < operands.count; i++)
        cli_check(pk_inputs_add(inputs, operands.items[i], 1));
    for (size_t i = 0; i < flags->weighted.count; i++)
        cli_check(pk_inputs_add_weighted(inputs, flags->weighted.items[i]));
    for (size_t i = 0; i < flags->lists.count; i++)
        if (*flags->lists.items[i])
            cli_check(pk_inputs_add_list(inputs, flags->lists.items[i]));
    request->inputs = pk_inputs_items(inputs);
    request->input_count = pk_inputs_count(inputs);
    const char *empty;
    for (size_t i = 0; request->input_count && (empty = pk_inputs_empty_directory(inputs, i));
         i++) {
        cli_warn("%s: the directory holds no files; check that its programs ran", empty);
        cli_note_loss();
    }
    if (request->input_count)
        return;
    if (operands.count)
        cli_fail("no input files specified: the directory %s holds no files; check that the "
                 "program ran, "
                 "and where LLVM_PROFILE_FILE points",
                 operands.items[0]);
    if (flags->weighted.count || (flags->lists.count && *flags->lists.items[0]))
        cli_fail("no input files specified: %s names no file, or only empty directories",
                 (flags->weighted.count ? flags->weighted : flags->lists).items[0]);
    cli_fail("no input files specified. See %s merge -help", request->cli->program);
}

static const pk_name_map *read_renames(struct words paths)
{
    pk_name_map *renames = NULL;
    for (size_t i = 0; i < paths.count; i++) {
        if (!*paths.items[i])
            continue;
        if (!renames)
            cli_check(pk_name_map_new(&renames));
        cli_check(pk_name_map_read(renames, &(pk_input){.path = paths.items[i]}));
    }
    return renames;
}

static void dump_inputs(const struct merge_request *request)
{
    for (size_t i = 0; i < request->input_count; i++) {
        const pk_input *input = &request->inputs[i];
        struct os_status status;
        char text[OS_ERROR_TEXT_SIZE];
        int number = input->data ? 0 : os_stat(input->path, &status);
        if (number)
            cli_fail("%s: %s", input->path, os_error_text(number, text));
        printf("%" PRIu64 ",%s\n", input->weight, input->path);
    }
}

static bool is_an_input(const char *output, const struct merge_request *request)
{
    for (size_t i = 0; i < request->input_count; i++) {
        const char *path = request->inputs[i].path;
        if (strcmp(os_base_name(path), os_base_name(output)) == 0 && cli_is_same_file(path, output))
            return true;
    }
    return false;
}

static void check_old_output(const char *output, const struct merge_request *request)
{
    if (strcmp(output, "-") == 0 || !os_is_regular_file(output))
        return;
    /* Some scripts accumulate this way; others double their counts unawares. */
    if (is_an_input(output, request))
        cli_warn("%s: the output was also read as an input, so its old counts are added in; "
                 "delete it first to start afresh",
                 output);
    else if (pk_input_is_raw(&(pk_input){.path = output}))
        cli_fail("%s: the output would replace a raw profile that is not an input; check the word "
                 "after -o, or delete the file",
                 output);
}

static void check_destinations(const char *output, const char *report,
                               const struct merge_request *request)
{
    output = output && *output ? output : "-";
    if (strcmp(output, "-") == 0 && request->format != FORMAT_TEXT && os_is_terminal(OS_STDOUT))
        cli_fail("cannot write a non-text format profile to the terminal; pass -o FILE or --text");
    if (report && cli_is_same_file(report, output))
        cli_fail("the report and the profile would both go to '%s'; pass -o and --report different "
                 "files",
                 output);
    for (size_t i = 0; report && strcmp(report, "-") != 0 && i < request->input_count; i++)
        if (cli_is_same_file(report, request->inputs[i].path) &&
            cli_guess_kind(&request->inputs[i], 1) != PK_KIND_UNKNOWN)
            cli_fail("%s: the report would replace this input; pass --report another file", report);
    check_old_output(output, request);
}

static struct {
    struct merge_flags flags;
    struct merge_request request;
    struct merge_sample_flags sample;
    struct merge_instr_flags instr;
    struct merge_account account;
} args;

static void declare(struct options *options, struct cli *cli)
{
    add_options(options, &args.flags, &args.request);
    options_add_threads(options, cli);
    options_add_target(options, cli);
    merge_account_add_options(options, &args.account);
    merge_instr_add_options(options, &args.instr);
    merge_sample_add_options(options, &args.sample);
    options_add_inert(options);
}

static int run(struct cli *cli, struct words operands)
{
    args.request.cli = cli;
    gather_inputs(&args.flags, operands, &args.request);
    if (args.flags.dump_inputs) {
        dump_inputs(&args.request);
        return EXIT_SUCCESS;
    }
    args.request.renames = read_renames(args.flags.remapping_files);
    if (args.account.max_skipped && !args.flags.has_failure_mode)
        args.request.failure_mode = PK_FAIL_IF_ALL;
    if (args.request.failure_mode == PK_FAIL_IF_ANY)
        OPTIONS_WARN_IGNORED("with --failure-mode=any", "max-skipped");
    if (args.account.report && strcmp(args.account.report, "-") != 0)
        OPTIONS_WARN_IGNORED("with --report=FILE", "json");
    if (args.account.json && !args.account.report)
        args.account.report = "-";
    CLI_REFUSE_OVERWRITE(args.flags.output, args.instr.supplement_path,
                         args.instr.memprof.options.profiled_binary, args.sample.symbol_list);
    const struct words read[] = {args.flags.lists, args.flags.remapping_files,
                                 args.instr.correlate.binary_files,
                                 args.instr.correlate.debug_info_files};
    for (size_t i = 0; i < COUNT_OF(read); i++)
        cli_refuse_overwrite(args.flags.output, read[i].items, read[i].count);
    check_destinations(args.flags.output, args.account.report, &args.request);
    if (args.flags.kind == PK_KIND_UNKNOWN)
        args.flags.kind = (int)cli_guess_kind(args.request.inputs, args.request.input_count);
    if (args.flags.kind == PK_KIND_SAMPLE && args.instr.supplement_path &&
        *args.instr.supplement_path)
        cli_fail("-supplement-instr-with-sample can only work with -instr. ");
    merge_account_open(&args.account, &args.request);
    args.request.output = cli_open_output(args.flags.output);
    merge_account_close(&args.account, &args.request,
                        args.flags.kind == PK_KIND_SAMPLE
                            ? merge_sample(&args.request, &args.sample)
                            : merge_instr(&args.request, &args.instr, &args.sample.reading));
    return EXIT_SUCCESS;
}

const struct command merge_command = {
    .name = "merge",
    .summary = "Merge profiles, or convert one to another format",
    .operands = "FILE|DIRECTORY...",
    .example =
        "profkit merge -sparse -o app.profdata runs/\nprofkit merge --text -o app.txt app.afdo",
    .declare = declare,
    .run = run,
};
