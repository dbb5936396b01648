/* llvm-cov: its subcommands, and what they share. */
#ifndef CLI_COV_TOOL_H
#define CLI_COV_TOOL_H

#include "common/options.h"

extern const struct tool llvm_cov_tool, gcov_tool;
extern const struct command llvm_cov_export, llvm_cov_gcov, llvm_cov_report, llvm_cov_show;

/* Bazel calls llvm-cov through a link whose name ends in "gcov", which selects that mode. */
bool is_gcov_name(const char *program);

enum cov_format { FORMAT_TEXT, FORMAT_HTML, FORMAT_LCOV };

/* A subcommand adds its own options to `settings`. */
struct cov_request {
    pk_coverage_write_options settings;
    int format; /* enum cov_format */
    bool has_sources;
    const char *profile; /* NULL for an empty one */
};

void cov_declare(struct options *options, struct cli *cli, struct cov_request *request);
/* Checks the shared options, and completes the request from them. */
void cov_prepare(struct cli *cli, struct words operands, struct cov_request *request);
/* Loads the coverage and writes it in settings.format. */
int cov_run(struct cli *cli, struct cov_request *request);

#endif
