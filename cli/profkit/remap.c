/* profkit remap: rewrite a profile for the symbols of a build in which things were renamed. */
#include "common/options.h"
#include "common/overwrite.h"
#include "profkit/tool.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    const char *output_path, *rules_path, *symbols_path;
    pk_remap_options request;
} args = {.request = PK_OPTIONS(pk_remap_options)};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.output_path);
    OPTIONS_ADD(options,
                {.name = "rules",
                 .alias = "r",
                 .text = &args.rules_path,
                 .value_name = "FILE",
                 .help = "Equivalences, as for clang's -fprofile-remapping-file"},
                {.name = "symbols",
                 .alias = "s",
                 .text = &args.symbols_path,
                 .value_name = "FILE",
                 .help = "The new build's symbols, or nm's output; - is standard input"},
                {.name = "list",
                 .flag = &args.request.list_renames,
                 .help = "Write OLD NEW lines for merge --remapping-file, not the profile"});
    options_add_threads(options, cli);
    options_add_target(options, cli);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 1, 1);
    CLI_REFUSE_OVERWRITE(args.output_path, args.rules_path, args.symbols_path,
                         args.request.list_renames ? operands.items[0] : NULL);
    if (!args.rules_path || !args.symbols_path)
        cli_fail("remap needs both --rules and --symbols; see '%s remap --help'", cli->program);
    if (!args.output_path && !args.request.list_renames)
        cli_fail("remap needs -o FILE for the new profile, or --list");
    args.request.target_llvm = cli->target_llvm;

    pk_remapper *remapper;
    pk_remap_report report;
    cli_check(pk_remapper_open(&(pk_input){.path = args.rules_path}, &remapper));
    pk_output *output = cli_open_output(args.output_path);
    cli_check(pk_remap_profile(&cli->env, remapper, &(pk_input){.path = operands.items[0]},
                               &(pk_input){.path = args.symbols_path}, &args.request, output,
                               &report));
    cli_commit_output(output);
    (void)fprintf(stderr,
                  "%" PRIu64 " names renamed, %" PRIu64 " unchanged, %" PRIu64
                  " kept with no equivalent symbol\n",
                  report.renamed, report.unchanged, report.unmatched);
    return EXIT_SUCCESS;
}

const struct command remap_command = {
    .name = "remap",
    .summary = "Rewrite a profile after C++ names or types were renamed",
    .operands = "PROFILE",
    .example = "echo 'name 3old 5fresh' > rules\n"
               "nm new-app | profkit remap -r rules -s - -o new.profdata old.profdata",
    .declare = declare,
    .run = run,
};
