/* llvm-cov export: JSON or an lcov tracefile. */
#include "cov/tool.h"

static struct cov_request request;
static bool unifies = true;

static void declare(struct options *options, struct cli *cli)
{
    cov_declare(options, cli, &request);
    pk_coverage_write_options *settings = &request.settings;
    OPTIONS_ADD(options,
                {.name = "skip-expansions",
                 .flag = &settings->skip_expansions,
                 .help = "Leave the uses of macros out of JSON"},
                {.name = "skip-functions",
                 .flag = &settings->skip_functions,
                 .help = "Leave out the list of functions"},
                {.name = "skip-branches",
                 .flag = &settings->skip_branches,
                 .help = "Leave branches out of lcov"},
                {.name = "unify-instantiations",
                 .flag = &unifies,
                 .help = "In lcov, add up the branches of a function's instances (default: true)"},
                {.name = "show-mcdc",
                 .flag = &settings->decisions,
                 .help = "Add the MCDC lines of lcov 2.3"});
    options_add_target(options, cli);
}

static int run(struct cli *cli, struct words operands)
{
    cov_prepare(cli, operands, &request);
    if (request.format == FORMAT_HTML)
        cli_fail("coverage data can only be exported as textual JSON or an lcov tracefile.");
    request.settings.format = request.format == FORMAT_LCOV ? PK_COVERAGE_LCOV : PK_COVERAGE_JSON;
    request.settings.separate_instances = !unifies;
    return cov_run(cli, &request);
}

const struct command llvm_cov_export = {
    .name = "export",
    .summary = "Write the coverage as JSON or as an lcov tracefile",
    .operands = "PROGRAM [SOURCE...]",
    .example = "llvm-cov export -format=lcov ./app -instr-profile=app.profdata > lcov.info",
    .declare = declare,
    .run = run,
};
