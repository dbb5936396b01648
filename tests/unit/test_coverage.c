/* The coverage API, on a program whose counts are known. */
#include "support.h"

#include "base/path.h"
#include "model/coverage/source_name.h"

#include <stdio.h>
#include <unistd.h>

static const char script[] = "set -e\n"
                             "cat >app.cc <<'END'\n"
                             "#define BOTH(a, b) ((a) && (b))\n"
                             "template <class T> int sign(T n) {\n"
                             "  if (n < 0)\n"
                             "    return -1;\n"
                             "  return 1;\n"
                             "}\n"
                             "int idle() { return 0; } // LCOV_EXCL_LINE\n"
                             "int main(int count, char **) {\n"
                             "  for (int i = 0; i < count; i++)\n"
                             "    sign(-1), sign(1.0);\n"
                             "  return BOTH(count > 1, count > 9);\n"
                             "}\n"
                             "END\n"
                             "clang-22 -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc "
                             "-Wl,--build-id app.cc -o app\n"
                             "LLVM_PROFILE_FILE=once.profraw ./app\n"
                             "LLVM_PROFILE_FILE=thrice.profraw ./app a b\n";

static char directory[] = "/tmp/profkit-test-XXXXXX";
static const pk_input program = {.path = "app"};
static const pk_input runs[] = {{.path = "once.profraw"}, {.path = "thrice.profraw"}};

static pk_coverage *open_app(pk_coverage_options options)
{
    options.size = sizeof options;
    options.programs = &program;
    options.program_count = 1;
    pk_coverage *coverage;
    assert_ok(pk_coverage_open(NULL, &options, &coverage));
    return coverage;
}

static void assert_tally(pk_tally tally, uint64_t covered, uint64_t count)
{
    assert_int_equal(tally.covered, covered);
    assert_int_equal(tally.count, count);
}

/* UINT64_MAX for a line without code. */
static uint64_t count_of_line(const pk_coverage *coverage, uint32_t line)
{
    pk_listing *listing;
    assert_ok(pk_coverage_list(coverage, 0, &listing));
    uint64_t count = UINT64_MAX;
    for (size_t i = 0; i < listing->line_run_count; i++)
        if (listing->lines[i].first <= line && line <= listing->lines[i].last)
            count = listing->lines[i].count;
    pk_listing_free(listing);
    return count;
}

static void a_listing_has_the_counts_as_data(void **state)
{
    pk_coverage *coverage = open_app((pk_coverage_options){.profiles = runs, .profile_count = 2});
    assert_int_equal(pk_coverage_file_count(coverage), 1);
    assert_non_null(strstr(pk_coverage_file_path(coverage, 0), "/app.cc"));
    assert_int_equal(count_of_line(coverage, 3), 8);
    assert_int_equal(count_of_line(coverage, 4), 4);
    pk_listing *listing;
    assert_ok(pk_coverage_list(coverage, 0, &listing));

    assert_int_equal(listing->function_count, 3);
    const pk_function *sign = &listing->functions[0];
    assert_memory_equal(&sign->range, (&(pk_source_range){2, 34, 6, 2}), sizeof sign->range);
    assert_int_equal(sign->count, 8);
    assert_int_equal(sign->instance_count, 2);
    assert_memory_equal(sign->instances[0].name, "_Z4signIiEiT_", sign->instances[0].name_size);

    assert_int_equal(listing->branch_count, 4);
    const pk_branch *last = &listing->branches[3];
    assert_true(last->is_in_macro && last->range.line == 11);
    assert_memory_equal(last->counts, ((uint64_t[]){0, 1}), sizeof last->counts);

    assert_int_equal(listing->decision_count, 1);
    assert_int_equal(listing->decisions->vector_count, 2);
    assert_memory_equal(listing->decisions->vectors,
                        ((uint8_t[]){PK_CONDITION_FALSE, PK_CONDITION_SKIPPED, PK_CONDITION_TRUE,
                                     PK_CONDITION_FALSE}),
                        4);
    pk_listing_free(listing);
    assert_error(pk_coverage_list(coverage, 1, &listing), PK_INVALID_ARGUMENT, "no file 1");
    pk_coverage_free(coverage);
}

static void totals_come_in_both_definitions(void **state)
{
    pk_coverage *coverage = open_app((pk_coverage_options){.profiles = runs, .profile_count = 2});
    pk_coverage_totals file;
    pk_coverage_totals sum;
    assert_ok(pk_coverage_sum(NULL, coverage, PK_TOTALS_LLVM, &file, &sum));
    assert_tally(sum.lines, 9, 11);
    assert_tally(sum.branches, 6, 8);
    assert_ok(pk_coverage_sum(NULL, coverage, PK_TOTALS_LISTING, &file, NULL));
    assert_tally(file.lines, 11, 12);
    assert_tally(file.branches, 7, 8);
    assert_tally(file.functions, 2, 3);
    assert_tally(file.instances, 3, 4);
    pk_coverage_free(coverage);
}

static void markers_are_counted(void **state)
{
    pk_coverage *coverage = open_app((pk_coverage_options){.exclude_markers = true});
    assert_int_equal(count_of_line(coverage, 7), UINT64_MAX);
    pk_listing *listing;
    assert_ok(pk_coverage_list(coverage, 0, &listing));
    assert_tally(listing->excluded.lines, 0, 1);
    assert_tally(listing->totals.functions, 0, 2);
    pk_listing_free(listing);
    pk_coverage_free(coverage);
}

static void one_mapping_serves_many_profiles(void **state)
{
    pk_coverage *coverage = open_app((pk_coverage_options){0});
    pk_coverage_program idle = pk_coverage_program_at(coverage, 0);
    assert_true(idle.binary_id.size && !idle.is_in_profile && idle.functions == 4 && !idle.matched);
    for (size_t i = 0; i < 2; i++) {
        pk_coverage *other;
        assert_ok(pk_coverage_recount(NULL, coverage, &runs[i], 1, &other));
        assert_int_equal(count_of_line(other, 10), i ? 3 : 1);
        pk_coverage_program ran = pk_coverage_program_at(other, 0);
        assert_true(ran.is_in_profile && ran.matched == 4 && ran.executed == 3 && !ran.mismatched);
        pk_coverage_free(other);
    }
    assert_int_equal(count_of_line(coverage, 10), 0);
    pk_coverage_free(coverage);
}

static bool has_run(void *user, const pk_instance *instance, const pk_coverage_totals *totals)
{
    return totals->lines.covered;
}

static void functions_are_filtered_demangled_and_written(void **state)
{
    pk_coverage *coverage = open_app((pk_coverage_options){.profiles = runs, .profile_count = 1});
    assert_ok(pk_coverage_filter(coverage, has_run, NULL));
    assert_ok(pk_coverage_demangle(NULL, coverage, NULL, NULL));
    pk_output *output;
    assert_ok(pk_output_open_memory(&output));
    pk_coverage_write_options options =
        PK_OPTIONS(pk_coverage_write_options, .format = PK_COVERAGE_LCOV);
    assert_ok(pk_coverage_write(NULL, coverage, &options, output));
    assert_ok(pk_output_write(output, "", 1));
    const char *text = pk_output_data(output, &(size_t){0});
    assert_non_null(strstr(text, "\nFNDA:1,int sign<double>(double)\n"));
    assert_null(strstr(text, "idle"));
    options.order = (size_t[]){1};
    assert_error(pk_coverage_write(NULL, coverage, &options, output), PK_INVALID_ARGUMENT,
                 "each file once");
    pk_coverage_free(coverage);

    coverage = open_app((pk_coverage_options){.skip_names = true});
    options.order = NULL;
    assert_error(pk_coverage_write(NULL, coverage, &options, output), PK_INVALID_ARGUMENT,
                 "skip_names");
    pk_output_free(output);
    pk_coverage_free(coverage);
}

static void instances_share_their_source_name(void **state)
{
    /* Those of one row are one function of the source. */
    static const char *const names[][3] = {
        {"_Z3getIiEvT_", "_Z3getIdEvT_", "a.cc:_ZL3getv"},
        {"_Z3putv", "_Z3putv", "_Z3putv.__uniq.123"},
        {"_ZN3BoxIiE3getEv", "_ZNK3BoxIcE3getEv", "_ZN3BoxIS_IcEE3getEv"},
        {"_ZN3BagC1Ev", "_ZN3BagC2Ev", "_ZN3BagC2Ev"},
        {"_ZN3BagD0Ev", "_ZN3BagD1Ev", "_ZN3BagD2Ev"},
        {"_RNvCs1a_3app4half", "_RNvCs2b_3app4half", "_RINvCs1a_3app4halfhEB2_"},
        {"a.c:third", "b.c:third", "third"},
    };
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < 3 * COUNT_OF(names); i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            assert_int_equal(source_name_hash(str_of(names[i / 3][i % 3]), &scratch) ==
                                 source_name_hash(str_of(names[j][0]), &scratch),
                             i / 3 == j);
}

static void paths_are_normalized(void **state)
{
    static const char *const cases[][3] = {
        {"/a/b", "../c/./d", "/a/c/d"}, {"/", "../../x", "/x"},  {".", "../../x", "../../x"},
        {"a", "../../x//y/", "../x/y"}, {"", "/a/b/../..", "/"}, {"a", "..", ""},
    };
    SCOPED(buffer_free) struct buffer path = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        path_join_normalized(&path, str_of(cases[i][0]), str_of(cases[i][1]));
        assert_string_equal(path.data, cases[i][2]);
    }
}

static int build_program(void **state)
{
    /* NOLINTNEXTLINE(bugprone-command-processor): a constant script */
    return !mkdtemp(directory) || chdir(directory) || system(script);
}

static int remove_program(void **state)
{
    return remove("app") | remove("app.cc") | remove(runs[0].path) | remove(runs[1].path) |
           remove(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listing_has_the_counts_as_data),
        cmocka_unit_test(totals_come_in_both_definitions),
        cmocka_unit_test(markers_are_counted),
        cmocka_unit_test(one_mapping_serves_many_profiles),
        cmocka_unit_test(functions_are_filtered_demangled_and_written),
        cmocka_unit_test(instances_share_their_source_name),
        cmocka_unit_test(paths_are_normalized),
    };
    return cmocka_run_group_tests(tests, build_program, remove_program);
}
