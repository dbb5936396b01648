/* llvm-cov show: the sources with their counts, as text or as web pages. */
#include "cov/tool.h"
#include "os/file.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct cov_request request;

static struct {
    bool line_counts, has_line_counts, regions, counts_or_regions, instances, created_time;
    int branches;
    const char *watermark;
} args = {.line_counts = true, .instances = true, .created_time = true};

static void declare(struct options *options, struct cli *cli)
{
    static const struct choice styles[] = {
        {"count", PK_BRANCHES_COUNT, "How often each side was taken"},
        {"percent", PK_BRANCHES_PERCENT, "Each side's share"},
        {0},
    };
    cov_declare(options, cli, &request);
    pk_coverage_write_options *settings = &request.settings;
    OPTIONS_ADD(
        options,
        {.name = "show-line-counts",
         .flag = &args.line_counts,
         .given = &args.has_line_counts,
         .help = "Each line's count (default: unless --show-regions is given)"},
        {.name = "show-regions",
         .flag = &args.regions,
         .help = "The count of each region that differs from its line's"},
        {.name = "show-line-counts-or-regions",
         .flag = &args.counts_or_regions,
         .help = "Both of those"},
        {.name = "show-branches",
         .choice = &args.branches,
         .choices = styles,
         .help = "Each line's branches"},
        {.name = "show-mcdc", .flag = &settings->decisions, .help = "Each line's MC/DC decisions"},
        {.name = "show-expansions",
         .flag = &settings->expansions,
         .help = "The text of each macro where it is used"},
        {.name = "show-instantiations",
         .flag = &args.instances,
         .help = "Each instance of a template (default: true)"},
        {.name = "binary-counters",
         .flag = &settings->binary_counts,
         .help = "Show each count as 0 or 1"},
        {.name = "output-dir",
         .alias = "o",
         .text = &settings->directory,
         .value_name = "DIR",
         .help = "Write an index and a file for each source there"},
        {.name = "show-directory-coverage",
         .flag = &settings->directory_totals,
         .help = "Give each directory an index"},
        {.name = "show-created-time",
         .flag = &args.created_time,
         .help = "Put the profile's date on each file (default: true)"},
        {.name = "project-title", .text = &settings->title, .help = "Put this title on each file"},
        {.name = "tab-size",
         .u32 = &settings->tab_size,
         .help = "The width of a tab in HTML (default: 2)"},
        {.name = "coverage-watermark",
         .text = &args.watermark,
         .value_name = "HIGH,LOW",
         .help = "The percentages from which HTML shows green and yellow (default: 100,80)"});
}

static double parse_mark(const char *text, size_t size, const char *which)
{
    char *end;
    double mark = strtod(text, &end);
    if (end != text + size)
        cli_fail("-coverage-watermark: invalid number '%.*s', invalid value for '%s'", (int)size,
                 text, which);
    return mark;
}

static void take_watermark(const char *text, pk_coverage_write_options *settings)
{
    size_t size = strcspn(text, ",");
    if (!size || !text[size] || !text[size + 1])
        cli_fail("-coverage-watermark: invalid argument '%s', must be in format 'high,low'", text);
    settings->high_percent = parse_mark(text, size, "high");
    settings->low_percent = parse_mark(text + size + 1, strlen(text + size + 1), "low");
    if (!(settings->high_percent <= 100 && settings->low_percent >= 0 &&
          settings->high_percent > settings->low_percent))
        cli_fail("-coverage-watermark: invalid number range '%s', must be both high and low should "
                 "be between 0-100, and high > low",
                 text);
}

static const char *creation_line(const char *profile)
{
    static char line[64];
    struct os_status status;
    struct tm local;
    bool is_known = profile && !os_stat(profile, &status) &&
                    os_local_time((time_t)(status.modified / 1000000000), &local) &&
                    strftime(line, sizeof line, "Created: %Y-%m-%d %H:%M", &local);
    return is_known ? line : NULL;
}

static int run(struct cli *cli, struct words operands)
{
    pk_coverage_write_options *settings = &request.settings;
    if (settings->directory && !*settings->directory)
        settings->directory = NULL;
    cov_prepare(cli, operands, &request);
    if (request.format == FORMAT_LCOV)
        cli_fail("lcov format should be used with 'llvm-cov export'.");
    if (args.watermark && *args.watermark)
        take_watermark(args.watermark, settings);
    settings->format = request.format == FORMAT_HTML ? PK_COVERAGE_HTML : PK_COVERAGE_TEXT;
    settings->region_counts = args.regions || args.counts_or_regions;
    settings->no_line_counts =
        !args.counts_or_regions && (args.has_line_counts ? !args.line_counts : args.regions);
    settings->no_instances = !args.instances;
    settings->branches = (pk_branch_style)args.branches;
    settings->created = args.created_time && (settings->directory || request.format == FORMAT_HTML)
                            ? creation_line(request.profile)
                            : NULL;
    settings->footer = "Generated by llvm-cov -- profkit " PK_VERSION;
    return cov_run(cli, &request);
}

const struct command llvm_cov_show = {
    .name = "show",
    .summary = "Print the sources with their counts, as text or as web pages",
    .operands = "PROGRAM [SOURCE...]",
    .example = "llvm-cov show ./app -instr-profile=app.profdata -format=html -o coverage",
    .declare = declare,
    .run = run,
};
