#include "cov/filters.h"

#include "cov/patterns.h"
#include "os/process.h"
#include "os/system.h"

#include <string.h>

struct threshold {
    double percent;
    bool is_given;
};

static struct {
    struct words names, expressions, lists, demangler;
    struct threshold regions_below, regions_above, lines_below, lines_above;
    struct patterns patterns;
    bool has_names, has_thresholds;
    char *name; /* room for one with a NUL */
    size_t kept;
} args;

static struct option_spec threshold_option(const char *name, struct threshold *threshold,
                                           const char *help)
{
    return (struct option_spec){.name = name,
                                .real = &threshold->percent,
                                .given = &threshold->is_given,
                                .value_name = "PERCENT",
                                .help = help};
}

void filters_declare(struct options *options)
{
    OPTIONS_ADD(options,
                {.name = "name",
                 .words = &args.names,
                 .help = "Keep the functions whose mangled names contain this"},
                {.name = "name-regex",
                 .words = &args.expressions,
                 .value_name = "REGEX",
                 .help = "Keep the functions whose mangled names match this"},
                {.name = "name-allowlist",
                 .words = &args.lists,
                 .value_name = "FILE",
                 .help = "Keep the functions that its allowlist_fun:GLOB lines name"},
                threshold_option("region-coverage-lt", &args.regions_below,
                                 "Keep the functions with less region coverage"),
                threshold_option("region-coverage-gt", &args.regions_above,
                                 "Keep the functions with more region coverage"),
                threshold_option("line-coverage-lt", &args.lines_below,
                                 "Keep the functions with less line coverage"),
                threshold_option("line-coverage-gt", &args.lines_above,
                                 "Keep the functions with more line coverage"),
                {.name = "Xdemangler",
                 .words = &args.demangler,
                 .value_name = "WORD",
                 .help = "A program that demangles names; repeat this for each of its arguments"});
}

bool filters_prepare(void)
{
    patterns_add(&args.patterns, "name-regex", args.expressions);
    for (size_t i = 0; i < args.lists.count; i++)
        patterns_add_allowlist(&args.patterns, args.lists.items[i]);
    args.has_names = args.names.count || args.expressions.count || args.lists.count;
    args.has_thresholds = args.regions_below.is_given || args.regions_above.is_given ||
                          args.lines_below.is_given || args.lines_above.is_given;
    return args.has_names || args.has_thresholds;
}

static bool has_wanted_name(const pk_instance *instance)
{
    args.name = memcpy(cli_resize(args.name, instance->name_size + 1, 1), instance->name,
                       instance->name_size);
    args.name[instance->name_size] = '\0';
    for (size_t i = 0; i < args.names.count; i++)
        if (strstr(args.name, args.names.items[i]))
            return true;
    return patterns_match(&args.patterns, args.name);
}

static bool passes(pk_tally tally, struct threshold below, struct threshold above)
{
    double percent = tally.count ? (double)tally.covered / (double)tally.count * 100.0 : 0.0;
    return (below.is_given && percent < below.percent) ||
           (above.is_given && percent > above.percent);
}

/* As in LLVM, any one name and any one threshold will do. */
static bool keeps(void *user, const pk_instance *instance, const pk_coverage_totals *totals)
{
    bool is_kept =
        (!args.has_thresholds || passes(totals->regions, args.regions_below, args.regions_above) ||
         passes(totals->lines, args.lines_below, args.lines_above)) &&
        (!args.has_names || has_wanted_name(instance));
    args.kept += is_kept;
    return is_kept;
}

static bool run_demangler(void *user, pk_bytes mangled, pk_bytes *demangled)
{
    words_push(&args.demangler, NULL);
    struct os_run run = {
        .argv = args.demangler.items, .input = mangled.data, .input_size = mangled.size};
    int failure = os_run(&run);
    char room[OS_ERROR_TEXT_SIZE];
    if (failure)
        cli_fail("%s: could not find the demangler! %s", run.argv[0], os_error_text(failure, room));
    if (run.status)
        cli_fail("%s: the demangler failed with status %d", run.argv[0], run.status);
    *demangled = (pk_bytes){(const uint8_t *)run.output, run.output_size};
    return true;
}

void filters_apply(struct cli *cli, pk_coverage *coverage, bool prints_names)
{
    if (args.has_names || args.has_thresholds)
        cli_check(pk_coverage_filter(coverage, keeps, NULL));
    if (args.has_names && !args.kept)
        cli_warn("no function passes the filters, which see mangled names");
    if (args.demangler.count && prints_names)
        cli_check(pk_coverage_demangle(&cli->env, coverage, run_demangler, NULL));
}
