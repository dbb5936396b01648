/* profkit cov: from a command, or from profiles and programs, to coverage reports and gates. */
#include "common/overwrite.h"
#include "os/file.h"
#include "os/system.h"
#include "profkit/collect_for_cov.h"
#include "profkit/tool.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_FAILED_GATE = 3, GATES = PK_GATE_CHANGED_LINES + 1 };
enum format { LCOV, COBERTURA, JSON, MARKDOWN, TEXT, CHANGED_TESTS, FORMATS };

static const struct {
    const char *name, *help;
} formats[FORMATS] =
    {
        {"lcov", "Write an lcov tracefile; - is standard output"},
        {"cobertura", "Write Cobertura XML"},
        {"json", "Write the figures and line counts as JSON"},
        {"markdown", "Write a summary for a pull request"},
        {"text", "Write the sources with their counts"},
        {"changed-tests", "Write the names of the tests that run a changed line"},
},
  gates[GATES] = {
      {"fail-under-lines", "Exit 3 if less of the lines is covered"},
      {"fail-under-functions", "The same for functions"},
      {"fail-under-regions", "The same for regions"},
      {"fail-under-branches", "The same for branches"},
      {"fail-under-mcdc", "The same for MC/DC conditions"},
      {"fail-under-file-lines", "The same for the lines of any one file"},
      {"fail-under-changed-lines", "The same for the changed lines"},
};

static struct {
    pk_cov_options options;
    pk_cov_outputs outputs;
    struct words include, exclude, exclude_function, equivalences;
    const char *paths[FORMATS], *diff, *saved;
    double percents[GATES];
    bool has_gate[GATES];
    struct collect_flags collect;
} args = {.options = PK_OPTIONS(pk_cov_options), .outputs = PK_OPTIONS(pk_cov_outputs)};

static void declare_sources(struct options *options)
{
    OPTIONS_ADD(
        options,
        {.name = "root",
         .text = &args.options.root,
         .value_name = "DIR",
         .help = "Report on the sources beneath DIR (default: the current directory)"},
        {.name = "include",
         .words = &args.include,
         .value_name = "GLOB",
         .help = "Report only on these sources; repeatable"},
        {.name = "exclude",
         .words = &args.exclude,
         .value_name = "GLOB",
         .help = "Leave out these sources; repeatable"},
        {.name = "exclude-function",
         .words = &args.exclude_function,
         .value_name = "REGEX",
         .help = "Leave out the functions whose demangled names match; repeatable"},
        {.name = "changed-since",
         .text = &args.options.changed_since,
         .value_name = "REV",
         .help = "List the lines changed since this git revision that no test ran"},
        {.name = "diff",
         .text = &args.diff,
         .value_name = "FILE",
         .help = "The same for the lines that a unified diff adds"},
        {.name = "by-test",
         .flag = &args.options.by_test,
         .help = "Tell which tests ran each line; a profile, or a directory of them, is a test"},
        {.name = "llvm-totals",
         .flag = &args.options.llvm_totals,
         .help = "Add up as llvm-cov does, and ignore exclusion markers"},
        {.name = "ignore-dates",
         .flag = &args.options.ignore_dates,
         .help = "Do not tell stale builds by modification times, as after a download"},
        {.name = "path-equivalence",
         .words = &args.equivalences,
         .value_name = "FROM,TO",
         .help = "The sources that were built in FROM are now in TO; repeatable"},
        {.name = "arch",
         .text = &args.options.architecture,
         .value_name = "NAME",
         .help = "The slice of universal Mach-O files"});
}

static void declare(struct options *options, struct cli *cli)
{
    OPTIONS_ADD(options, {.name = "html",
                          .text = &args.outputs.html,
                          .value_name = "DIR",
                          .help = "Write pages for a browser, starting at DIR/index.html"});
    for (size_t i = 0; i < FORMATS; i++)
        OPTIONS_ADD(options, {.name = formats[i].name,
                              .text = &args.paths[i],
                              .value_name = "FILE",
                              .help = formats[i].help});
    OPTIONS_ADD(options, {.name = "all-files",
                          .flag = &args.outputs.all_files,
                          .help = "List all files in the table, and not just 40"});
    for (size_t i = 0; i < GATES; i++)
        OPTIONS_ADD(options, {.name = gates[i].name,
                              .alias = i == PK_GATE_LINES ? "fail-under" : NULL,
                              .real = &args.percents[i],
                              .given = &args.has_gate[i],
                              .value_name = "PERCENT",
                              .help = gates[i].help});
    declare_sources(options);
#ifdef PROFKIT_LINUX
    OPTIONS_ADD(options, {.name = "save-profile",
                          .text = &args.saved,
                          .value_name = "FILE",
                          .help = "Keep the command's merged profile"});
    options_add_target(options, cli);
    collect_add_options(options, &args.collect);
#endif
    options_add_threads(options, cli);
}

/* What follows "--" is the command, and stands at the end of the operands. */
static struct words take_command(const struct cli *cli, struct words *operands)
{
    struct words command = {0};
    size_t at = 0;
    while (at < cli->words.count && strcmp(cli->words.items[at], "--") != 0)
        at++;
    if (at + 1 == cli->words.count)
        cli_fail("give the command to run after --");
    for (at++; at < cli->words.count && operands->count; at++, operands->count--)
        words_push(&command, cli->words.items[at]);
    return command;
}

static void set_options(struct words inputs)
{
    static pk_path_pair *pairs;
    pk_cov_options *options = &args.options;
    pairs = cli_resize(NULL, args.equivalences.count, sizeof *pairs);
    for (size_t i = 0; i < args.equivalences.count; i++) {
        const char *text = args.equivalences.items[i];
        const char *comma = strchr(text, ',');
        if (!comma || !comma[1])
            cli_fail("--path-equivalence takes FROM,TO, not '%s'", text);
        pairs[i] = (pk_path_pair){os_format("%.*s", (int)(comma - text), text), comma + 1};
        if (!pairs[i].from)
            cli_fail("out of memory");
    }
    options->path_pairs = pairs;
    options->path_pair_count = args.equivalences.count;
    options->inputs = inputs.items;
    options->input_count = inputs.count;
    options->include = args.include.items;
    options->include_count = args.include.count;
    options->exclude = args.exclude.items;
    options->exclude_count = args.exclude.count;
    options->exclude_function = args.exclude_function.items;
    options->exclude_function_count = args.exclude_function.count;
    options->diff = args.diff ? cli_input(args.diff) : NULL;
    options->by_test |= args.paths[CHANGED_TESTS] != NULL;
}

static void check_combinations(bool has_command)
{
    bool has_changes = args.options.changed_since || args.diff;
    for (size_t i = 0; i < GATES; i++)
        if (args.percents[i] < 0 || args.percents[i] > 100)
            cli_fail("--%s takes a percentage from 0 to 100", gates[i].name);
    if (!has_changes && (args.has_gate[PK_GATE_CHANGED_LINES] || args.paths[CHANGED_TESTS]))
        cli_fail("--%s needs --changed-since=REV or --diff=FILE",
                 args.paths[CHANGED_TESTS] ? formats[CHANGED_TESTS].name
                                           : gates[PK_GATE_CHANGED_LINES].name);
    if (has_command && args.options.by_test)
        cli_fail("a command's runs are merged as they end, so tests cannot be told apart; give "
                 "each test its own LLVM_PROFILE_FILE, and name their directory");
    const struct collect_flags *run = &args.collect;
    if (!has_command && (args.saved || run->options.work_directory || run->options.has_linger ||
                         run->max_skipped || run->has_mode))
        cli_fail("--save-profile, --work-dir, --linger, --max-skipped and --mode need a command "
                 "after --");
    if (args.outputs.html && (!*args.outputs.html || strcmp(args.outputs.html, "-") == 0))
        cli_fail("--html takes a directory");
}

static bool is_source_file(const char *path)
{
    static const char *const suffixes[] = {"c",   "cc", "cpp", "cxx", "c++",  "cu",
                                           "h",   "hh", "hpp", "hxx", "inc",  "inl",
                                           "ipp", "m",  "mm",  "rs",  "swift"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        if (strcmp(dot + 1, suffixes[i]) == 0)
            return os_is_regular_file(path);
    return false;
}

/* In `--lcov app runs`, the option takes what was meant as an input. */
static void check_output(const char *option, const char *path, struct words inputs)
{
    if (!*path)
        cli_fail("--%s needs a file name, or - for standard output", option);
    cli_refuse_overwrite(path, inputs.items, inputs.count);
    CLI_REFUSE_OVERWRITE(path, args.diff);
    if (is_source_file(path))
        cli_fail(
            "%s: --%s would replace this source file; --include=GLOB chooses what to report on",
            path, option);
    if (pk_cov_is_input(path))
        cli_fail("%s: --%s would replace this program or profile; write --%s=FILE", path, option,
                 option);
}

/* Before a command runs, so that a slip does not cost its time. */
static void open_outputs(struct words inputs, pk_output **outputs[FORMATS + 1])
{
    bool takes_stdout = false;
    char reason[OS_ERROR_TEXT_SIZE];
    int failure = args.outputs.html ? os_make_directories(args.outputs.html) : 0;
    if (failure)
        cli_fail("%s: cannot make the directory: %s", args.outputs.html,
                 os_error_text(failure, reason));
    for (size_t i = 0; i < FORMATS; i++) {
        if (!args.paths[i])
            continue;
        check_output(formats[i].name, args.paths[i], inputs);
        for (size_t j = 0; j < i; j++)
            if (args.paths[j] && cli_is_same_file(args.paths[i], args.paths[j]))
                cli_fail("--%s and --%s both write to %s", formats[j].name, formats[i].name,
                         args.paths[i]);
        takes_stdout |=
            strcmp(args.paths[i], "-") == 0 || strcmp(args.paths[i], "/dev/stdout") == 0;
        *outputs[i] = cli_open_output(args.paths[i]);
    }
    if (takes_stdout)
        return;
    const char *columns = os_getenv("COLUMNS");
    args.outputs.table = cli_open_output(NULL);
    args.outputs.table_width =
        columns ? (uint32_t)strtoul(columns, NULL, 10) : os_terminal_columns(OS_STDOUT);
    args.outputs.color = os_is_ansi_terminal(OS_STDOUT) && cli_has_color();
}

static int run(struct cli *cli, struct words operands)
{
    pk_cov_outputs *to = &args.outputs;
    pk_output **outputs[FORMATS + 1] = {&to->lcov, &to->cobertura,     &to->json, &to->markdown,
                                        &to->text, &to->changed_tests, &to->table};
    struct words command = take_command(cli, &operands);
    set_options(operands);
    check_combinations(command.count != 0);
    open_outputs(operands, outputs);
    int status = EXIT_SUCCESS;
    if (command.count) {
#ifdef PROFKIT_LINUX
        cli_refuse_overwrite(args.saved, command.items, command.count);
        cli_check(pk_cov_check_options(&args.options));
        status = collect_for_cov(cli, &args.collect, command, args.saved, &args.options);
#else
        cli_fail("running a command is not built in, because it needs Linux; run it with "
                 "LLVM_PROFILE_FILE=raw/%%p-%%m.profraw, "
                 "and give raw and the programs to 'profkit cov'");
#endif
    }
    if (to->html)
        os_avoid_huge_pages();
    os_tune_allocator();
    pk_cov *cov;
    pk_error *error = pk_cov_open(&cli->env, &args.options, &cov);
    if (!error) {
        cli_check_strict();
        error = pk_cov_write(cov, to);
    }
    if (error)
        cli_exit_with(error, status ? status : EXIT_FAILURE);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        if (*outputs[i])
            cli_commit_output(*outputs[i]);
    for (size_t gate = 0; gate < GATES; gate++) {
        if (args.has_gate[gate] &&
            (error = pk_cov_check(cov, (pk_cov_gate)gate, args.percents[gate]))) {
            cli_print_error(error);
            status = status ? status : EXIT_FAILED_GATE;
        }
    }
    pk_cov_free(cov);
#ifdef PROFKIT_LINUX
    collect_for_cov_clean_up();
#endif
    return status;
}

const struct command cov_command = {
    .name = "cov",
    .summary = "Report the coverage of a command, or of profiles and programs",
    .operands = "[PROFILE|PROGRAM|DIR]... [-- COMMAND...]",
    .example = "profkit cov -- ctest -j8\n"
               "profkit cov build --lcov=lcov.info --html=coverage --fail-under-lines=80\n"
               "profkit cov --changed-since=origin/main -- cargo test",
    .declare = declare,
    .run = run,
};
