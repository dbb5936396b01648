/* llvm-cov report: a table of files, or of each file's functions. */
#include "cov/tool.h"

static struct cov_request request;
static bool shows_functions;

static void declare(struct options *options, struct cli *cli)
{
    cov_declare(options, cli, &request);
    OPTIONS_ADD(options, {.name = "show-functions",
                          .flag = &shows_functions,
                          .help = "List the functions of each source"});
}

static int run(struct cli *cli, struct words operands)
{
    cov_prepare(cli, operands, &request);
    if (request.format == FORMAT_HTML)
        cli_fail("HTML output for summary reports is not yet supported. Use 'llvm-cov show'.");
    if (request.format == FORMAT_LCOV)
        cli_fail("lcov format should be used with 'llvm-cov export'.");
    if (shows_functions && !request.has_sources)
        cli_fail("source files must be specified when -show-functions=true is specified");
    request.settings.format = shows_functions ? PK_COVERAGE_FUNCTION_TABLE : PK_COVERAGE_TABLE;
    return cov_run(cli, &request);
}

const struct command llvm_cov_report = {
    .name = "report",
    .summary = "Print a table of the coverage of each file",
    .operands = "PROGRAM [SOURCE...]",
    .example = "llvm-cov report ./app -instr-profile=app.profdata src/",
    .declare = declare,
    .run = run,
};
