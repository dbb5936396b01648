/* Options that several subcommands take. */
#include "common/options.h"

#include <stdlib.h>
#include <string.h>

void options_add_output(struct options *options, const char **path)
{
    OPTIONS_ADD(options, {.name = "output",
                          .alias = "o",
                          .text = path,
                          .value_name = "FILE",
                          .help = "Where to write; - is standard output"});
}

void options_add_threads(struct options *options, struct cli *cli)
{
    OPTIONS_ADD(options, {.name = "num-threads",
                          .alias = "j",
                          .u32 = &cli->env.threads,
                          .help = "Threads to use (default: one per core)"});
}

void options_add_target(struct options *options, struct cli *cli)
{
    OPTIONS_ADD(options, {.name = "target-llvm",
                          .u32 = &cli->target_llvm,
                          .help = "Write for LLVM N (also PROFKIT_TARGET_LLVM=N)"});
}

void options_add_hotness(struct options *options, pk_hotness *hotness)
{
    OPTIONS_ADD(options,
                {.name = "profile-summary-cutoff-hot",
                 .u32 = &hotness->hot_cutoff,
                 .given = &hotness->has_hot_cutoff,
                 .hidden = true,
                 .help = "Millionths of the total that hot counts hold"},
                {.name = "profile-summary-cutoff-cold",
                 .u32 = &hotness->cold_cutoff,
                 .given = &hotness->has_cold_cutoff,
                 .hidden = true,
                 .help = "Millionths of the total that counts above cold hold"},
                {.name = "profile-summary-hot-count",
                 .u64 = &hotness->hot_count,
                 .given = &hotness->has_hot_count,
                 .hidden = true,
                 .help = "The lowest hot count"},
                {.name = "profile-summary-cold-count",
                 .u64 = &hotness->cold_count,
                 .given = &hotness->has_cold_count,
                 .hidden = true,
                 .help = "The highest cold count"});
}

void options_add_heap_thresholds(struct options *options, pk_heap_thresholds *thresholds)
{
    *thresholds = (pk_heap_thresholds)PK_HEAP_THRESHOLDS;
    OPTIONS_ADD(options,
                {.name = "memprof-lifetime-access-density-cold-threshold",
                 .real = &thresholds->cold_density,
                 .hidden = true,
                 .help = "A cold allocation has fewer accesses a byte and second (0.05)"},
                {.name = "memprof-ave-lifetime-cold-threshold",
                 .u32 = &thresholds->cold_lifetime,
                 .hidden = true,
                 .help = "and lives this many seconds (200)"},
                {.name = "memprof-use-hot-hints",
                 .flag = &thresholds->has_hot,
                 .hidden = true,
                 .help = "Also count hot allocations in a MemProf summary"},
                {.name = "memprof-min-ave-lifetime-access-density-hot-threshold",
                 .u32 = &thresholds->hot_density,
                 .hidden = true,
                 .help = "A hot one has more accesses a byte and second (1000)"});
}

double options_max_skipped(const char *text, bool *is_percentage)
{
    char *end;
    double limit = strtod(text, &end);
    *is_percentage = strcmp(end, "%") == 0;
    if (*text < '0' || *text > '9' || (*end && !*is_percentage))
        cli_fail("--max-skipped=%s is not a number of inputs or a percentage, such as 3 or 0.5%%",
                 text);
    return limit;
}
