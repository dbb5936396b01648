#include "profgen/profiles.h"

#include "common/overwrite.h"
#include "os/file.h"
#include "os/libc.h"
#include "os/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* With fewer, most blocks of even a small program have no sample. */
enum { FEWEST_SAMPLES_TO_ESTIMATE = 1000 };

void gen_need_file(const char *what, const char *path)
{
    struct os_status status;
    if (strcmp(path, "-") != 0 && os_stat(path, &status) == ENOENT)
        cli_fail("Input %s(%s) doesn't exist.", what, path);
}

static bool writes_directory(const struct gen_flags *flags)
{
    size_t size = strlen(flags->output);
    return flags->binaries.count > 1 || os_is_directory(flags->output) ||
           (size && os_is_separator(flags->output[size - 1]));
}

static const char *output_of(const struct gen_flags *flags, size_t binary)
{
    if (!writes_directory(flags))
        return flags->output;
    const char *extension = flags->write.format == PK_SAMPLE_GCC ? "gcov" : "afdo";
    if (flags->write.format == PK_SAMPLE_TEXT || flags->unsymbolized)
        extension = "txt";
    size_t size = strlen(flags->output);
    const char *path =
        os_format("%.*s/%s.%s", (int)size - os_is_separator(flags->output[size - 1]), flags->output,
                  os_base_name(flags->binaries.items[binary]), extension);
    if (!path)
        cli_fail("out of memory");
    return path;
}

/* The Nth of a repeated option belongs to the Nth binary. An empty one stands for none. */
static const char *companion(const struct gen_flags *flags, struct words files, size_t binary,
                             const char *option)
{
    if (files.count && files.count != flags->binaries.count)
        cli_fail("%s is given %zu times, and --binary %zu times; give one for each binary, in the "
                 "same order, and %s= for a binary that needs none",
                 option, files.count, flags->binaries.count, option);
    return files.count && *files.items[binary] ? files.items[binary] : NULL;
}

static pk_gen_binary files_of(const struct gen_flags *flags, size_t binary)
{
    return (pk_gen_binary){flags->binaries.items[binary],
                           companion(flags, flags->debug_files, binary, "--debug-binary"),
                           companion(flags, flags->packages, binary, "--dwp")};
}

/* The files of a recording's directory are "data" and "data.N". */
static void refuse_overwrite_within(const char *output, const char *const *recordings, size_t count)
{
    const char *name = os_base_name(output);
    if (strncmp(name, "data", 4) != 0 || (name[4] && name[4] != '.'))
        return;
    for (size_t i = 0; i < count; i++) {
        const char *file = os_format("%s/%s", recordings[i], name);
        if (file && cli_is_same_file(file, output))
            cli_fail("%s: the output would replace a part of the recording %s; name another file",
                     output, recordings[i]);
    }
}

void gen_check_files(const struct gen_flags *flags)
{
    const struct words *binaries = &flags->binaries;
    if (binaries->count > 1 && flags->unsymbolized)
        cli_fail("--skip-symbolization takes one --binary");
    if (writes_directory(flags) && !os_is_directory(flags->output) &&
        (os_exists(flags->output) || !*flags->output || strcmp(flags->output, "-") == 0))
        cli_fail("%s: each binary gets a profile of its own, so -o must name a directory",
                 flags->output);
    for (size_t i = 0; i < binaries->count; i++) {
        gen_need_file("binary", binaries->items[i]);
        const char *output = output_of(flags, i);
        for (size_t j = 0; j < binaries->count; j++) {
            pk_gen_binary files = files_of(flags, j);
            CLI_REFUSE_OVERWRITE(output, files.path, files.debug_file, files.dwp);
            if (j < i && strcmp(os_base_name(files.path), os_base_name(binaries->items[i])) == 0)
                cli_fail("the profiles of %s and %s would both be %s; give each name once",
                         files.path, binaries->items[i], output);
        }
        cli_refuse_overwrite(output, flags->data_accesses.items, flags->data_accesses.count);
        cli_refuse_overwrite(output, flags->inputs.items, flags->recording_count);
        refuse_overwrite_within(output, flags->inputs.items, flags->recording_count);
    }
}

/* llvm-profgen says nothing in the modes that it has too. */
static void print_mode(const struct cli *cli, const char *binary, const pk_gen_report *report)
{
    static const char *const modes[] = {
        [PK_GEN_BRANCHES] = "counted from branch records",
        [PK_GEN_CONTEXTS] = "counted by calling context, from branch records and call stacks",
        [PK_GEN_ADDRESSES] = ("no branch records (perf record -b), so the counts are estimated "
                              "from sampled addresses"),
    };
    if (report->samples && (!cli->drop_in || report->mode == PK_GEN_ADDRESSES))
        (void)fprintf(stderr, "note: %s; %" PRIu64 " of %" PRIu64 " samples are in %s\n",
                      modes[report->mode], report->samples_in_binary, report->samples, binary);
}

/* The density of an estimate says more of its scale than of its samples. */
static void print_density(const struct gen_flags *flags, const char *binary,
                          const pk_gen_report *report)
{
    const char *label = flags->binaries.count > 1 ? binary : "", *colon = *label ? ": " : "";
    if (report->density == 0)
        cli_warn_as_llvm(
            "%s%sThe output profile is empty or the --profile-density-cutoff-hot option is "
            "set too low. Please check your command.",
            label, colon);
    else if (report->mode == PK_GEN_ADDRESSES && !flags->has_density_threshold) {
        if (report->samples_in_binary < FEWEST_SAMPLES_TO_ESTIMATE)
            cli_warn("%s%s%" PRIu64 " samples are few for an estimate; record for longer, or give "
                     "perf record a higher -F",
                     label, colon, report->samples_in_binary);
    } else if (report->density < flags->density_threshold)
        cli_warn_as_llvm(
            "%s%sSample PGO is estimated to optimize better with %.1fx more samples. Please "
            "consider increasing sampling rate or profiling for longer duration to get more "
            "samples.",
            label, colon, flags->density_threshold / report->density);
    pk_gen_setting cutoff = flags->gen.density_cutoff;
    if (flags->show_density)
        printf("%s%sFunctions with density >= %.1f account for %.2f%% total sample counts.\n",
               label, colon, report->density, cutoff.is_set ? cutoff.value / 1e4 : 99);
}

static pk_output *open_output(const struct gen_flags *flags, size_t binary)
{
    char room[OS_ERROR_TEXT_SIZE];
    int failure = writes_directory(flags) ? os_make_directories(flags->output) : 0;
    if (failure)
        cli_fail("%s: cannot make the directory: %s", flags->output, os_error_text(failure, room));
    return cli_open_output(output_of(flags, binary));
}

pk_error *gen_try_files(const struct cli *cli, const struct gen_flags *flags)
{
    pk_gen_binary *binaries = cli_resize(NULL, flags->binaries.count, sizeof *binaries);
    for (size_t i = 0; i < flags->binaries.count; i++) {
        binaries[i] = files_of(flags, i);
        /* Opening a pipe and closing it again would end its reader. */
        if (!os_exists(output_of(flags, i)) || os_is_regular_file(output_of(flags, i)))
            cli_discard_output(open_output(flags, i));
    }
    pk_env quiet = cli->env;
    quiet.on_warning = NULL;
    return flags->unsymbolized
               ? NULL
               : pk_gen_check_binaries(&quiet, binaries, flags->binaries.count, &flags->gen);
}

static void write_unsymbolized(struct cli *cli, const struct gen_flags *flags,
                               const pk_input *inputs, size_t count)
{
    pk_gen_binary files = files_of(flags, 0);
    pk_gen_options options = flags->gen;
    options.debug_file = files.debug_file;
    options.dwp = files.dwp;
    pk_output *output = open_output(flags, 0);
    pk_gen_report report;
    cli_check(pk_gen_unsymbolized(&cli->env, files.path, inputs, count, &options, output, &report));
    print_mode(cli, files.path, &report);
    cli_commit_output(output);
}

void gen_write_profiles(struct cli *cli, const struct gen_flags *flags, const pk_input *inputs,
                        size_t count)
{
    if (flags->unsymbolized) {
        write_unsymbolized(cli, flags, inputs, count);
        return;
    }
    size_t binary_count = flags->binaries.count;
    pk_gen_binary *binaries = cli_resize(NULL, binary_count, sizeof *binaries);
    pk_sample_profile **profiles = cli_resize(NULL, binary_count, sizeof(pk_sample_profile *));
    pk_gen_report *reports = cli_resize(NULL, binary_count, sizeof *reports);
    for (size_t i = 0; i < binary_count; i++)
        binaries[i] = files_of(flags, i);
    pk_output *only = writes_directory(flags) ? NULL : open_output(flags, 0);
    cli_check(pk_gen_each(&cli->env, binaries, binary_count, inputs, count, &flags->gen, profiles,
                          reports));
    bool has_estimate = false, has_contexts = false;
    for (size_t i = 0; i < binary_count; i++) {
        if (!profiles[i])
            continue;
        print_mode(cli, binaries[i].path, &reports[i]);
        print_density(flags, binaries[i].path, &reports[i]);
        has_estimate |= reports[i].mode == PK_GEN_ADDRESSES;
        has_contexts |= reports[i].mode == PK_GEN_CONTEXTS || reports[i].mode == PK_GEN_PROFILE;
        pk_output *output = only ? only : open_output(flags, i);
        cli_check(pk_sample_write(&cli->env, profiles[i], &flags->write, output));
        cli_commit_output(output);
    }
    if (!has_contexts)
        gen_warn_of_context_options();
    if (has_estimate)
        (void)fputs("note: profkit record counts branches without hardware support, and gives a "
                    "much better profile\n",
                    stderr);
}
