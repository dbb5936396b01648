/* profkit merge: gathers the inputs and hands them to the code for their kind. */
#include "merge_sample.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct merge_flags {
    int kind;
    const char *output, *list, *remapping_file;
    struct words weighted;
    bool dump_inputs;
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
         .text = &flags->list,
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
         .text = &flags->remapping_file,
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
    if (flags->list && *flags->list)
        cli_check(pk_inputs_add_list(inputs, flags->list));
    request->inputs = pk_inputs_items(inputs);
    request->input_count = pk_inputs_count(inputs);
    if (!request->input_count)
        cli_fail("no input files specified. See %s merge -help", request->cli->program);
}

static void dump_inputs(const struct merge_request *request)
{
    for (size_t i = 0; i < request->input_count; i++) {
        const pk_input *input = &request->inputs[i];
        if (!input->data && access(input->path, F_OK))
            cli_fail("%s: %m", input->path);
        printf("%" PRIu64 ",%s\n", input->weight, input->path);
    }
}

/* Naming the output as an input is a choice. Finding it in a directory doubles counts unawares. */
static void warn_if_output_is_found(const char *output, struct words operands,
                                    const struct merge_request *request)
{
    struct stat old;
    if (!output || stat(output, &old) || !S_ISREG(old.st_mode))
        return;
    const char *name = basename(output);
    for (size_t i = 0; i < request->input_count; i++) {
        const char *path = request->inputs[i].path;
        struct stat input;
        if (strcmp(basename(path), name) != 0 || stat(path, &input) || input.st_dev != old.st_dev ||
            input.st_ino != old.st_ino)
            continue;
        cli_warn("%s: the output was also read as an input, so its old counts are added in; "
                 "delete it first to start afresh",
                 path);
        return;
    }
}

static int run(struct cli *cli)
{
    struct merge_flags flags = {0};
    struct merge_request request = {.cli = cli};
    struct merge_sample_flags sample = {0};
    struct options options = {0};
    add_options(&options, &flags, &request);
    options_add_threads(&options, cli);
    options_add_target(&options, cli);
    merge_sample_add_options(&options, &sample);
    struct words operands = options_parse(&options, cli);

    gather_inputs(&flags, operands, &request);
    if (flags.dump_inputs) {
        dump_inputs(&request);
        return EXIT_SUCCESS;
    }
    if (flags.remapping_file && *flags.remapping_file) {
        pk_name_map *renames;
        cli_check(pk_name_map_new(&renames));
        cli_check(pk_name_map_read(renames, &(pk_input){.path = flags.remapping_file}));
        request.renames = renames;
    }
    warn_if_output_is_found(flags.output, operands, &request);
    request.output = cli_open_output(flags.output);
    cli_check(merge_sample(&request, &sample));
    cli_commit_output(request.output);
    return EXIT_SUCCESS;
}

COMMAND(.name = "merge", .summary = "Merge profiles, or convert one to another format",
        .operands = "FILE|DIRECTORY...",
        .example =
            "profkit merge -sparse -o app.profdata runs/\nprofkit merge --text -o app.txt app.afdo",
        .in_llvm_profdata = true, .run = run);
