#include "common/overwrite.h"
#include "profgen/gen_options.h"
#include "profgen/tool.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_mapping(void *user, const char *path, uint64_t address)
{
    printf("Mmap: Binary %s loaded at 0x%" PRIx64 ": \n", path, address);
}

static void need_file(const char *what, const char *path)
{
    if (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && errno == ENOENT)
        cli_fail("Input %s(%s) doesn't exist.", what, path);
}

/* llvm-profgen says nothing in the modes that it has too. */
static void print_mode(const struct cli *cli, const pk_gen_report *report)
{
    static const char *const modes[] = {
        [PK_GEN_BRANCHES] = "counted from branch records",
        [PK_GEN_CONTEXTS] = "counted by calling context, from branch records and call stacks",
        [PK_GEN_ADDRESSES] = ("no branch records (perf record -b), so the counts of lines are "
                              "estimated from sampled addresses"),
    };
    if (report->samples && (!cli->drop_in || report->mode == PK_GEN_ADDRESSES))
        (void)fprintf(stderr, "note: %s; %" PRIu64 " of %" PRIu64 " samples are in the binary\n",
                      modes[report->mode], report->samples_in_binary, report->samples);
}

static void print_density(const struct gen_flags *flags, double density)
{
    if (density == 0)
        cli_warn("The output profile is empty or the --profile-density-cutoff-hot option is set "
                 "too low. Please check your command.");
    else if (density < flags->density_threshold)
        cli_warn("Sample PGO is estimated to optimize better with %.1fx more samples. Please "
                 "consider increasing sampling rate or profiling for longer duration to get more "
                 "samples.",
                 flags->density_threshold / density);
    pk_gen_setting cutoff = flags->gen.density_cutoff;
    if (flags->show_density)
        printf("Functions with density >= %.1f account for %.2f%% total sample counts.\n", density,
               cutoff.is_set ? cutoff.value / 1e4 : 99);
}

/* A folder's files are "data" and "data.N". */
static void spare_folders(const char *output, const char *const *inputs, size_t count)
{
    const char *slash = strrchr(output, '/');
    const char *name = slash ? slash + 1 : output;
    if (strncmp(name, "data", 4) != 0 || (name[4] && name[4] != '.'))
        return;
    for (size_t i = 0; i < count; i++) {
        char part[PATH_MAX];
        (void)snprintf(part, sizeof part, "%s/%s", inputs[i], name);
        if (cli_is_same_file(part, output))
            cli_fail("%s: the output would replace a part of the recording %s; name another file",
                     output, inputs[i]);
    }
}

static int run_gen(struct cli *cli, struct words operands)
{
    struct gen_flags flags = gen_parsed_flags(cli, operands);
    pk_input *inputs = cli_resize(NULL, flags.inputs.count, sizeof *inputs);
    for (size_t i = 0; i < flags.inputs.count; i++) {
        need_file("perf file", flags.inputs.items[i]);
        inputs[i] = (pk_input){.path = flags.inputs.items[i]};
    }
    need_file("binary", flags.binary);
    cli_refuse_overwrite(flags.output, flags.inputs.items, flags.recording_count);
    spare_folders(flags.output, flags.inputs.items, flags.recording_count);
    CLI_REFUSE_OVERWRITE(flags.output, flags.binary, flags.gen.debug_file, flags.gen.dwp,
                         flags.gen.data_accesses);
    flags.gen.on_mapping = flags.show_mappings ? print_mapping : NULL;
    pk_output *output = cli_open_output(flags.output);
    pk_gen_report report;
    if (flags.unsymbolized) {
        cli_check(pk_gen_unsymbolized(&cli->env, flags.binary, inputs, flags.inputs.count,
                                      &flags.gen, output, &report));
        print_mode(cli, &report);
    } else {
        pk_sample_profile *profile;
        cli_check(pk_gen(&cli->env, flags.binary, inputs, flags.inputs.count, &flags.gen, &profile,
                         &report));
        print_mode(cli, &report);
        print_density(&flags, report.density);
        cli_check(pk_sample_write(&cli->env, profile, &flags.write, output));
    }
    cli_commit_output(output);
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
