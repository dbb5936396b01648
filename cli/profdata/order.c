/* profkit order: a function order for the linker, from temporal traces. */
#include "common/options.h"
#include "common/overwrite.h"
#include "profdata/tool.h"

#include <stdlib.h>

static struct {
    const char *path;
    pk_order_options settings;
} args = {.settings = PK_OPTIONS(pk_order_options)};

static void declare(struct options *options, struct cli *cli)
{
    options_add_output(options, &args.path);
    OPTIONS_ADD(options, {.name = "num-test-traces",
                          .u64 = &args.settings.test_traces,
                          .help = "Keep the last N traces aside, and score the order on them"});
    options_add_threads(options, cli);
    options_add_inert(options);
}

static int run(struct cli *cli, struct words operands)
{
    options_need_operands(cli, operands, 1, 1);
    CLI_REFUSE_OVERWRITE(args.path, operands.items[0]);

    pk_output *output = cli_open_output(args.path);
    pk_instr_profile *profile;
    cli_check(pk_instr_load(&cli->env, cli_input(operands.items[0]), &profile));
    pk_error *error = pk_instr_order(&cli->env, profile, &args.settings, output);
    pk_instr_free(profile);
    cli_check(error);
    cli_commit_output(output);
    return EXIT_SUCCESS;
}

const struct command order_command = {
    .name = "order",
    .summary = "Order functions so that start-up touches few pages",
    .operands = "FILE",
    .example = "profkit order app.profdata -o app.order",
    .declare = declare,
    .run = run,
};
