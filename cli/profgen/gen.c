#include "profgen/profiles.h"
#include "profgen/tool.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_mapping(void *user, const char *path, uint64_t address)
{
    printf("Mmap: Binary %s loaded at 0x%" PRIx64 ": \n", path, address);
}

static int run_gen(struct cli *cli, struct words operands)
{
    struct gen_flags flags = gen_parsed_flags(cli, operands);
    if (!flags.binaries.count || !flags.output)
        cli_fail("for the --%s option: must be specified at least once!",
                 flags.binaries.count ? "output" : "binary");
    if (!flags.inputs.count)
        cli_fail("Perf input file is missing, please use one of `--perfscript`, `--perfdata` and "
                 "`--unsymbolized-profile` for the input.");
    pk_input *inputs = cli_resize(NULL, flags.inputs.count, sizeof *inputs);
    for (size_t i = 0; i < flags.inputs.count; i++) {
        gen_need_file("perf file", flags.inputs.items[i]);
        inputs[i] = (pk_input){.path = flags.inputs.items[i]};
    }
    gen_check_files(&flags);
    flags.gen.on_mapping = flags.show_mappings ? print_mapping : NULL;
    gen_write_profiles(cli, &flags, inputs, flags.inputs.count);
    return EXIT_SUCCESS;
}

const struct command gen_command = {
    .name = "gen",
    .summary = "Make a sample profile from perf recordings of a binary",
    .operands = "--binary=FILE -o FILE RECORDING...",
    .example = "perf record -b ./app\nprofkit gen --binary=app -o app.afdo perf.data",
    .declare = gen_declare_options,
    .run = run_gen,
};
