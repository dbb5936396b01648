/*
 * Fails each allocation in turn in scenarios that cover the public API. Every run must end in
 * PK_NO_MEMORY or in the same output as an undisturbed one. LeakSanitizer checks the clean-up.
 */
#include "support.h"

#include "base/output.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* collect allocates on a thread of its own too. */
static _Atomic size_t allocations, failing;

static bool fails_now(void)
{
    if (++allocations != failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define FAIL_IN_TURN(wrapper, real, type, failure, parameters, arguments)                          \
    type real parameters;                                                                          \
    type wrapper parameters;                                                                       \
    type wrapper parameters                                                                        \
    {                                                                                              \
        return fails_now() ? (failure) : real arguments;                                           \
    }
/* clang-format off */
FAIL_IN_TURN(__wrap_malloc, __real_malloc, void *, NULL, (size_t size), (size))
FAIL_IN_TURN(__wrap_calloc, __real_calloc, void *, NULL, (size_t n, size_t size), (n, size))
FAIL_IN_TURN(__wrap_realloc, __real_realloc, void *, NULL, (void *old, size_t size), (old, size))
FAIL_IN_TURN(__wrap_strdup, __real_strdup, char *, NULL, (const char *text), (text))
FAIL_IN_TURN(__wrap_strndup, __real_strndup, char *, NULL, (const char *text, size_t n), (text, n))
FAIL_IN_TURN(__wrap_posix_memalign, __real_posix_memalign, int, ENOMEM,
             (void **block, size_t alignment, size_t size), (block, alignment, size))
FAIL_IN_TURN(__wrap_vasprintf, __real_vasprintf, int, -1,
             (char **text, const char *format, va_list list), (text, format, list))
/* clang-format on */

/* Waiting for the disk in each of hundreds of turns would take most of the time. */
int __wrap_fsync(int fd);
int __wrap_fsync(int fd)
{
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

#define OWNED(type, name) SCOPED(release_##type) type *name = NULL
#define RELEASED_BY(type, release)                                                                 \
    static void release_##type(type **object)                                                      \
    {                                                                                              \
        release(*object);                                                                          \
    }
RELEASED_BY(pk_collect, pk_collect_free)
RELEASED_BY(pk_contexts, pk_contexts_free)
RELEASED_BY(pk_correlator, pk_correlator_free)
RELEASED_BY(pk_cov, pk_cov_free)
RELEASED_BY(pk_coverage, pk_coverage_free)
RELEASED_BY(pk_inputs, pk_inputs_free)
RELEASED_BY(pk_instr_merge, pk_instr_merge_free)
RELEASED_BY(pk_instr_profile, pk_instr_free)
RELEASED_BY(pk_instr_reader, pk_instr_reader_free)
RELEASED_BY(pk_listing, pk_listing_free)
RELEASED_BY(pk_name_map, pk_name_map_free)
RELEASED_BY(pk_output, pk_output_free)
RELEASED_BY(pk_remapper, pk_remapper_free)
RELEASED_BY(pk_sample_builder, pk_sample_builder_free)
RELEASED_BY(pk_sample_module, pk_sample_module_free)
RELEASED_BY(pk_sample_profile, pk_sample_free)
RELEASED_BY(pk_sample_reader, pk_sample_reader_free)
RELEASED_BY(pk_usage, pk_usage_free)

#define FILE_NAMED(name) (&(const pk_input){.path = (name)})
#define OPTIONS(type, ...) (&(const type)PK_OPTIONS(type, __VA_ARGS__))

static const pk_env *const env = &(const pk_env){.threads = 1};

static pk_error *put_number(pk_output *output, uint64_t number)
{
    return pk_output_write(output, &number, sizeof number);
}

static pk_error *merge_and_write(const pk_input *inputs, size_t count,
                                 const pk_instr_merge_options *options, pk_output *output)
{
    OWNED(pk_instr_merge, merge);
    OWNED(pk_instr_profile, sum);
    TRY(pk_instr_merge_new(env, options, &merge));
    TRY(pk_instr_merge_add(merge, inputs, count));
    TRY(pk_instr_merge_result(merge, &sum));
    TRY(pk_instr_write(env, sum, NULL, output));
    return pk_instr_write(env, sum, OPTIONS(pk_instr_write_options, .text = true), output);
}

static pk_error *merge_instr(pk_output *output)
{
    OWNED(pk_inputs, inputs);
    OWNED(pk_name_map, renames);
    TRY(pk_inputs_new(&inputs));
    TRY(pk_inputs_add(inputs, "runs", 1));
    TRY(pk_inputs_add_list(inputs, "list"));
    TRY(pk_name_map_new(&renames));
    TRY(pk_name_map_read(renames, FILE_NAMED("renames")));
    return merge_and_write(pk_inputs_items(inputs), pk_inputs_count(inputs),
                           OPTIONS(pk_instr_merge_options, .renames = renames), output);
}

static pk_error *build_instr(pk_output *output)
{
    OWNED(pk_instr_profile, profile);
    OWNED(pk_output, file);
    TRY(pk_instr_new(PK_INSTR_IR, &profile));
    TRY(pk_instr_add(profile, &(pk_instr_record){"f", 1, .counters = &(uint64_t){3}, 1}));
    TRY(pk_output_open("built", &file));
    TRY(pk_instr_write(env, profile, NULL, file));
    TRY(pk_output_commit(file));
    return pk_instr_show(env, FILE_NAMED("built"), NULL, output);
}

static pk_error *show_and_compare_instr(pk_output *output)
{
    OWNED(pk_instr_profile, traced);
    TRY(pk_instr_show(env, FILE_NAMED("instr"),
                      OPTIONS(pk_instr_show_options, .all_functions = true, .call_targets = true,
                              .detailed_summary = true, .top = 2),
                      output));
    TRY(pk_instr_overlap(env, FILE_NAMED("instr"), FILE_NAMED("runs/raw"), NULL, output));
    TRY(pk_instr_load(env, FILE_NAMED("traces"), &traced));
    return pk_instr_order(env, traced, NULL, output);
}

static pk_error *supplement(pk_output *output)
{
    OWNED(pk_instr_merge, merge);
    OWNED(pk_instr_profile, sum);
    OWNED(pk_sample_profile, samples);
    TRY(pk_instr_merge_new(env, NULL, &merge));
    TRY(pk_instr_merge_add(merge, FILE_NAMED("instr"), 1));
    TRY(pk_instr_merge_result(merge, &sum));
    TRY(pk_sample_read(env, FILE_NAMED("lines"), NULL, &samples));
    TRY(pk_instr_supplement(env, sum, samples, NULL));
    return pk_instr_write(env, sum, NULL, output);
}

static pk_error *correlate(pk_output *output)
{
    OWNED(pk_correlator, correlator);
    const char *program = "nameless";
    TRY(pk_correlator_new(
        env,
        OPTIONS(pk_correlator_options, .debug_info_files = &program, .debug_info_file_count = 1),
        &correlator));
    TRY(merge_and_write(FILE_NAMED("nameless.raw"), 1,
                        OPTIONS(pk_instr_merge_options, .correlator = correlator), output));
    return pk_debug_info_show(env, program, NULL, output);
}

static pk_error *memprof(pk_output *output)
{
    OWNED(pk_instr_merge, merge);
    OWNED(pk_instr_profile, sum);
    TRY(pk_instr_merge_new(env, NULL, &merge));
    TRY(pk_instr_merge_add(merge, FILE_NAMED("heap"), 1));
    TRY(pk_instr_merge_result(merge, &sum));
    TRY(pk_instr_write(env, sum, NULL, output));
    return pk_memprof_show(env, FILE_NAMED("heap"), NULL, output);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static int remove_tree(const char *path)
{
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static pk_error *collect(pk_output *output)
{
    /* An earlier turn may have left its command and its folder behind. */
    while (wait(NULL) > 0)
        continue;
    (void)remove_tree("collected.collect");
    OWNED(pk_collect, collection);
    int32_t pid;
    int32_t status;
    TRY(pk_collect_open(env, "collected", OPTIONS(pk_collect_options, .has_linger = true),
                        &collection));
    TRY(pk_collect_start(collection, (char *[]){"./counted", NULL}, &pid));
    TRY(pk_collect_wait(collection, &status));
    TRY(pk_collect_finish(collection));
    return pk_instr_show(env, FILE_NAMED("collected"), NULL, output);
}

static pk_error *report_coverage(pk_output *output)
{
    const char *const words[] = {"covered", "other", "^unused"};
    OWNED(pk_cov, cov);
    TRY(pk_cov_open(env,
                    OPTIONS(pk_cov_options, .inputs = words, .input_count = 1, .exclude = words + 1,
                            .exclude_count = 1, .exclude_function = words + 2,
                            .exclude_function_count = 1, .diff = FILE_NAMED("covered/diff"),
                            .by_test = true),
                    &cov));
    TRY(pk_cov_write(cov, OPTIONS(pk_cov_outputs, .table = output, .text = output,
                                  .markdown = output, .lcov = output, .cobertura = output,
                                  .json = output, .changed_tests = output, .html = "pages")));
    return pk_cov_check(cov, PK_GATE_CHANGED_LINES, 100);
}

static pk_error *merge_samples(pk_output *output)
{
    const pk_input inputs[] = {{.path = "lines"}, {.path = "lines.ext"}, {.path = "lines.md5"}};
    const pk_sample_write_options formats[] = {
        PK_OPTIONS(pk_sample_write_options, .compress = true, .split_layout = true),
        PK_OPTIONS(pk_sample_write_options, .md5 = true),
        PK_OPTIONS(pk_sample_write_options, .format = PK_SAMPLE_BINARY),
        PK_OPTIONS(pk_sample_write_options, .format = PK_SAMPLE_TEXT),
        PK_OPTIONS(pk_sample_write_options, .format = PK_SAMPLE_GCC)};
    OWNED(pk_sample_profile, sum);
    TRY(pk_sample_merge(env, inputs, COUNT_OF(inputs), NULL, &sum));
    TRY(pk_sample_add_symbols(env, sum, FILE_NAMED("symbols")));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        TRY(pk_sample_write(env, sum, &formats[i], output));
    return NULL;
}

static pk_error *transform_samples(pk_output *output)
{
    for (pk_sample_layout layout = PK_SAMPLE_LAYOUT_SAME; layout <= PK_SAMPLE_LAYOUT_FLAT;
         layout++) {
        OWNED(pk_sample_profile, profile);
        TRY(pk_sample_read(env, FILE_NAMED("contexts"), NULL, &profile));
        TRY(pk_sample_transform(
            env, profile,
            OPTIONS(pk_sample_transform_options, .layout = layout, .merge_cold_contexts = true)));
        TRY(pk_sample_write(env, profile, NULL, output));
    }
    return NULL;
}

static pk_error *build_samples(pk_output *output)
{
    OWNED(pk_sample_builder, builder);
    OWNED(pk_sample_profile, profile);
    pk_sample_handle node;
    TRY(pk_sample_builder_new(0, &builder));
    TRY(pk_sample_add_function(builder, "f", &node));
    TRY(pk_sample_add_inlinee(builder, node, (pk_sample_location){1, 0}, "g", &node));
    TRY(pk_sample_add_record(builder, node, PK_SAMPLE_CALL, (pk_sample_location){2, 0}, "h", 3));
    TRY(pk_sample_builder_finish(env, builder, &profile));
    return pk_sample_write(env, profile, NULL, output);
}

static pk_error *show_and_compare_samples(pk_output *output)
{
    for (pk_sample_listing how = PK_SAMPLE_LIST_TEXT; how <= PK_SAMPLE_LIST_SECTIONS; how++)
        TRY(pk_sample_show(env, FILE_NAMED("lines.ext"),
                           OPTIONS(pk_sample_show_options, .listing = how), output));
    return pk_sample_overlap(env, FILE_NAMED("lines"), FILE_NAMED("lines.ext"), NULL, output);
}

static pk_error *generate(pk_output *output)
{
    OWNED(pk_sample_profile, profile);
    TRY(pk_gen(env, "plain", FILE_NAMED("recording"), 1,
               OPTIONS(pk_gen_options, .absolute_addresses = true), &profile, NULL));
    return pk_sample_write(env, profile, NULL, output);
}

static pk_error *inspect(pk_output *output)
{
    const char *const profiles[] = {"instr", "lines.ext"};
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        const pk_input *profile = FILE_NAMED(profiles[i]);
        bool sound;
        TRY(pk_check(env, profile,
                     OPTIONS(pk_check_options, .binary = "plain", .baseline = profile), output,
                     &sound));
        TRY(pk_diff(env, profile, profile, NULL, output));
        TRY(pk_report(env, profile, OPTIONS(pk_report_options, .json = true), output));
    }
    return NULL;
}

static pk_error *look_up_counters(pk_output *output)
{
    OWNED(pk_remapper, remapper);
    TRY(pk_remapper_open(FILE_NAMED("rules"), &remapper));
    for (int raw = 0; raw < 2; raw++) {
        OWNED(pk_instr_reader, reader);
        pk_instr_counts counts;
        TRY(pk_instr_reader_open(env, FILE_NAMED(raw ? "runs/raw" : "instr"), remapper, &reader));
        TRY(pk_instr_find(reader, pk_named("_Z5freshv"), 0, 0, &counts));
        TRY(put_number(output, counts.match + counts.stale_total));
    }
    return NULL;
}

static pk_error *track_usage(const pk_sample_module *module, pk_output *output)
{
    OWNED(pk_usage, usage);
    const pk_sample_node *function = pk_sample_find(module, pk_named("_Z5freshv"));
    TRY(pk_usage_new(module, &usage));
    TRY(pk_usage_mark(usage, function, (pk_sample_location){1, 0}));
    return put_number(output, pk_usage_of(usage, function).used_samples);
}

static pk_error *track_contexts(const pk_sample_module *module, pk_output *output)
{
    OWNED(pk_contexts, contexts);
    pk_context *base;
    TRY(pk_contexts_new(module, &contexts));
    TRY(pk_contexts_promote_all(env, contexts, pk_named("_Z5freshv"), &base));
    return put_number(
        output, pk_sample_entry_estimate(module, pk_context_describe(contexts, base).samples));
}

static pk_error *look_up_samples(pk_output *output)
{
    const char *const profiles[] = {"lines", "lines.ext", "contexts.ext"};
    const pk_symbol defined[] = {pk_named("_Z5freshv"), pk_hashed(pk_symbol_md5(pk_named("main")))};
    OWNED(pk_remapper, remapper);
    TRY(pk_remapper_open(FILE_NAMED("rules"), &remapper));
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        OWNED(pk_sample_reader, reader);
        OWNED(pk_sample_module, module);
        TRY(pk_sample_reader_open(env, FILE_NAMED(profiles[i]), PK_SAMPLE_PASS_BASE, &reader));
        TRY(pk_sample_module_load(env, reader,
                                  OPTIONS(pk_sample_module_options, .functions = defined,
                                          .function_count = 2, .remapper = remapper),
                                  &module));
        bool has_contexts = pk_sample_flags(pk_sample_module_profile(module)) & PK_SAMPLE_CONTEXTS;
        TRY(has_contexts ? track_contexts(module, output) : track_usage(module, output));
    }
    return NULL;
}

static pk_error *remap(pk_output *output)
{
    OWNED(pk_remapper, remapper);
    const pk_input *symbols = FILE_NAMED("symbols");
    TRY(pk_remapper_open(FILE_NAMED("rules"), &remapper));
    TRY(pk_remap_profile(env, remapper, FILE_NAMED("instr"), symbols, NULL, output, NULL));
    return pk_remap_profile(env, remapper, FILE_NAMED("lines.ext"), symbols, NULL, output, NULL);
}

static pk_error *write_coverage(pk_output *output)
{
    OWNED(pk_coverage, coverage);
    OWNED(pk_coverage, again);
    OWNED(pk_listing, listing);
    TRY(pk_coverage_open(env,
                         OPTIONS(pk_coverage_options, .programs = FILE_NAMED("generic"),
                                 .program_count = 1, .profiles = FILE_NAMED("generic.profdata"),
                                 .profile_count = 1, .path_pairs = &(pk_path_pair){"/", "/"},
                                 .path_pair_count = 1),
                         &coverage));
    TRY(pk_coverage_demangle(env, coverage, NULL, NULL));
    for (unsigned format = PK_COVERAGE_TABLE; format <= PK_COVERAGE_HTML; format++)
        TRY(pk_coverage_write(env, coverage,
                              OPTIONS(pk_coverage_write_options, .format = format,
                                      .branches = PK_BRANCHES_COUNT, .expansions = true,
                                      .decisions = true),
                              output));
    TRY(pk_coverage_recount(env, coverage, FILE_NAMED("generic.raw"), 1, &again));
    TRY(pk_coverage_list(again, 0, &listing));
    return put_number(output, listing->totals.lines.covered);
}

struct scenario {
    pk_error *(*run)(pk_output *output);
};

static bool same_output(const pk_output *a, const pk_output *b)
{
    struct str texts[2];
    texts[0].data = pk_output_data(a, &texts[0].size);
    texts[1].data = pk_output_data(b, &texts[1].size);
    return str_equal(texts[0], texts[1]);
}

static void fail_each_allocation(void **state)
{
    const struct scenario *scenario = *state;
    OWNED(pk_output, expected);
    assert_ok(pk_output_open_memory(&expected));
    assert_ok(scenario->run(expected));
    size_t turn = 0;
    do {
        OWNED(pk_output, output);
        assert_ok(pk_output_open_memory(&output));
        allocations = 0;
        failing = ++turn;
        pk_error *error = scenario->run(output);
        failing = 0;
        if (error ? pk_error_code(error) != PK_NO_MEMORY : !same_output(output, expected))
            fail_msg("allocation %zu: %s", turn, error ? pk_error_message(error) : "wrong output");
        pk_error_free(error);
    } while (allocations >= turn);
    assert_true(turn > 3);
}

static const char inputs_script[] =
    "set -e\n"
    "echo '__attribute__((noinline)) int old() { return 0; } int main() { return old(); }' "
    ">app.cc\n"
    "cc='clang++-22 -g -O0 -nostdlib++ app.cc'\n"
    "merge='llvm-profdata-22 merge'\n"
    "$cc -no-pie -o plain\n"
    "$cc -fprofile-generate -o counted\n"
    "$cc -fprofile-generate -mllvm -profile-correlate=debug-info -o nameless\n"
    "printf '#define M(n) (n > 1 && n < 3)\\ntemplate <int N> int f(int n) {\\n"
    "if constexpr (N) return 0;\\nreturn M(n);\\n} int main() { f<0>(2), f<1>(2); }' >generic.cc\n"
    "clang-22 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc generic.cc -o generic\n"
    "LLVM_PROFILE_FILE=generic.raw ./generic\n"
    "$merge generic.raw -o generic.profdata\n"
    "LLVM_PROFILE_FILE=runs/raw ./counted\n"
    "LLVM_PROFILE_FILE=nameless.raw ./nameless\n"
    "nm plain | awk '/ main$/ { print \"1\\n\" $1 \"-\" $1 \":5\\n0\" }' >recording\n"
    "printf ':ir\\nf\\n1\\n2\\n7\\n9\\n$1\\n0x05\\n1\\n0\\n1\\n1\\n_Z3oldv:3\\n' >runs/text\n"
    "$merge runs -o instr\n"
    "gzip -k instr\n"
    "printf '2,instr\\ninstr.gz\\n' >list\n"
    "printf "
    "':ir\\n:temporal_prof_traces\\n2\\n2\\n1\\nf,g\\n1\\ng,f\\nf\\n1\\n1\\n1\\ng\\n1\\n1\\n1\\n' "
    ">traces\n"
    "printf 'main:30:1\\n 1: 10 g:10\\n 2: _Z3oldv:20\\n  1: 20\\n_Z3oldv:5:5\\n 1: 5\\n' >lines\n"
    "printf '[%s]:3:1\\n 1: 3\\n' main 'main:1 @ _Z3oldv' 'main:2 @ _Z3oldv:1 @ g' _Z3oldv "
    ">contexts\n"
    "printf '_Z5freshv\\nmain\\n' >symbols\n"
    "$merge --sample --compress-all-sections --prof-sym-list=symbols lines -o lines.ext\n"
    "$merge --sample contexts -o contexts.ext\n"
    "$merge --sample --use-md5 lines -o lines.md5\n"
    "echo 'name 3old 5fresh' >rules\n"
    "echo 'f g' >renames\n"
    "mkdir covered\n"
    "printf 'int main(int n, char **v) {\\nif (n > 5)\\nreturn 1;\\n}\\nvoid unused() {}\\n' "
    ">covered/c.c\n"
    "clang-22 -fprofile-instr-generate -fcoverage-mapping covered/c.c -o covered/c\n"
    "for t in a b; do LLVM_PROFILE_FILE=covered/$t.profraw covered/c; done\n"
    "$merge covered/*.profraw -o covered/sum 2>/dev/null\n"
    "printf -- '--- a\\n+++ covered/c.c\\n@@ -2 +2 @@\\n-\\n+if (n > 5)\\n' >covered/diff\n"
    "frames='[{Function: f, LineOffset: 2, Column: 3, IsInlineFrame: false}]'\n"
    "printf '%s\\n' --- HeapProfileRecords: '- GUID: f' '  CallSites: []' '  AllocSites:' \\\n"
    "    \"  - {Callstack: $frames, MemInfoBlock: {AllocCount: 4}}\" >heap\n";

static char folder[] = "/tmp/profkit-test-XXXXXX";

static int make_inputs(void **state)
{
    /* NOLINTNEXTLINE(bugprone-command-processor): a constant script */
    return !mkdtemp(folder) || chdir(folder) || system(inputs_script);
}

static int remove_inputs(void **state)
{
    return remove_tree(folder);
}

#define SCENARIO(function)                                                                         \
    {                                                                                              \
        #function, fail_each_allocation, .initial_state = &(struct scenario)                       \
        {                                                                                          \
            function                                                                               \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(merge_instr),       SCENARIO(build_instr),     SCENARIO(show_and_compare_instr),
        SCENARIO(supplement),        SCENARIO(correlate),       SCENARIO(memprof),
        SCENARIO(collect),           SCENARIO(report_coverage), SCENARIO(merge_samples),
        SCENARIO(transform_samples), SCENARIO(build_samples),   SCENARIO(show_and_compare_samples),
        SCENARIO(generate),          SCENARIO(inspect),         SCENARIO(look_up_counters),
        SCENARIO(look_up_samples),   SCENARIO(remap),           SCENARIO(write_coverage),
    };
    return cmocka_run_group_tests(tests, make_inputs, remove_inputs);
}
