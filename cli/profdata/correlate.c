#include "profdata/correlate.h"

enum { DEFAULT_WARNINGS = 5 };

static const struct choice kinds[] = {
    {"", PK_CORRELATE_ANY, "As each raw profile says (default)"},
    {"debug-info", PK_CORRELATE_DEBUG_INFO, "Their debug info"},
    {"binary", PK_CORRELATE_BINARY, "Their profile sections"},
    {0},
};

void correlate_add_options(struct options *options, struct correlate_flags *flags)
{
    *flags = (struct correlate_flags){.max_warnings = DEFAULT_WARNINGS};
    OPTIONS_ADD(options,
                {.name = "debug-info",
                 .words = &flags->debug_info_files,
                 .value_name = "FILE",
                 .help = "Take the names of raw profiles from FILE's debug info; repeatable"},
                {.name = "binary-file",
                 .words = &flags->binary_files,
                 .value_name = "FILE",
                 .help = "Take them from FILE's profile sections; repeatable"},
                {.name = "debug-file-directory",
                 .words = &flags->directories,
                 .value_name = "DIR",
                 .help = "Find such files by build id under DIR/.build-id; repeatable"},
                {.name = "debuginfod",
                 .flag = &flags->debuginfod,
                 .help = "Download them from the servers in $DEBUGINFOD_URLS"},
                {.name = "correlate",
                 .choice = &flags->kind,
                 .choices = kinds,
                 .help = "What to read of the files found by build id"},
                {.name = "max-debug-info-correlation-warnings",
                 .u32 = &flags->max_warnings,
                 .hidden = true,
                 .help = "At most N warnings about each such file; 0 for all"});
}

/* An empty value is how scripts leave an option unset. */
static struct words without_empty(struct words words)
{
    struct words kept = {0};
    for (size_t i = 0; i < words.count; i++)
        if (*words.items[i])
            words_push(&kept, words.items[i]);
    return kept;
}

pk_correlator *correlate_open(const struct cli *cli, const struct correlate_flags *flags)
{
    struct words debug_info = without_empty(flags->debug_info_files);
    struct words binaries = without_empty(flags->binary_files);
    bool searches = flags->debuginfod || flags->directories.count;
    if (flags->kind && !searches)
        cli_fail("Expected --debuginfod or --debug-file-directory when --correlate is provided");
    if (cli->drop_in && searches && !flags->kind)
        cli_fail("Expected --correlate when %s is provided",
                 flags->debuginfod ? "--debuginfod" : "--debug-file-directory");
    if (!searches && !debug_info.count && !binaries.count)
        return NULL;
    pk_correlator_options options = PK_OPTIONS(
        pk_correlator_options, .debug_info_files = debug_info.items,
        .debug_info_file_count = debug_info.count, .binary_files = binaries.items,
        .binary_file_count = binaries.count, .directories = flags->directories.items,
        .directory_count = flags->directories.count, .kind = (pk_correlation_kind)flags->kind,
        .max_warnings = flags->max_warnings, .debuginfod = flags->debuginfod);
    pk_correlator *correlator;
    cli_check(pk_correlator_new(&cli->env, &options, &correlator));
    return correlator;
}
