/* The operations of compare.h and inspect.h, with each allocation failing in turn. */
#include "support.h"

static long allocations_left = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define FAIL_ON_CUE(name, parameters, ...)                                                         \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return allocations_left-- ? __real_##name(__VA_ARGS__) : NULL;                             \
    }
/* These are __wrap_malloc, __wrap_calloc and __wrap_realloc. */
FAIL_ON_CUE(malloc, (size_t size), size)
FAIL_ON_CUE(calloc, (size_t count, size_t size), count, size)
FAIL_ON_CUE(realloc, (void *block, size_t size), block, size)
/* NOLINTEND(bugprone-reserved-identifier) */

static const pk_env env = {.threads = 1};

static const char counters[] =
    ":ir\nmain\n1\n2\n900000\n90\n1\n0\n1\n1\n_Z1fv:7\n\n"
    "_Z1fv\n1\n1\n7\n\n_Z1fv\n2\n1\n1\n\n_Z1fv\n2\n1\n1\n\na.c;g\n1\n1\n0\n";
static const char other_counters[] = ":ir\nmain\n1\n2\n5\n6\n1\n0\n1\n1\nh:2\n\nh\n1\n1\n2\n";
static const char samples[] = "[main:1 @ g]:90:1\n 1: 90 _Z1fv:90\n[main]:5:1\n 1: 5\n";
static const char other_samples[] = "[main:1 @ g]:9:1\n 2: 9\n[h]:5:1\n 1: 5\n";

typedef pk_error *operation(const pk_input *first, const pk_input *second, pk_output *output);

static pk_error *instr_overlap(const pk_input *first, const pk_input *second, pk_output *output)
{
    return pk_instr_overlap(&env, first, second,
                            &(pk_overlap_options)PK_OPTIONS(pk_overlap_options, .function = "a"),
                            output);
}

static pk_error *sample_overlap(const pk_input *first, const pk_input *second, pk_output *output)
{
    return pk_sample_overlap(&env, first, second,
                             &(pk_overlap_options)PK_OPTIONS(pk_overlap_options, .function = "a"),
                             output);
}

static pk_error *diff(const pk_input *first, const pk_input *second, pk_output *output)
{
    return pk_diff(&env, first, second, &(pk_diff_options)PK_OPTIONS(pk_diff_options, .json = true),
                   output);
}

static pk_error *check(const pk_input *first, const pk_input *second, pk_output *output)
{
    bool sound;
    return pk_check(&env, first,
                    &(pk_check_options)PK_OPTIONS(pk_check_options, .baseline = second), output,
                    &sound);
}

static pk_error *report(const pk_input *first, const pk_input *second, pk_output *output)
{
    return pk_report(
        &env, first,
        &(pk_report_options)PK_OPTIONS(pk_report_options, .baseline = second, .json = true),
        output);
}

static pk_error *order(const pk_input *first, const pk_input *second, pk_output *output)
{
    pk_instr_profile *profile = NULL;
    pk_error *error = pk_instr_load(&env, first, &profile);
    if (!error)
        error = pk_instr_order(&env, profile,
                               &(pk_order_options)PK_OPTIONS(pk_order_options, .test_traces = 1),
                               output);
    pk_instr_free(profile);
    return error;
}

static pk_error *supplement(const pk_input *first, const pk_input *second, pk_output *output)
{
    pk_instr_merge *merge = NULL;
    pk_instr_profile *profile = NULL;
    pk_sample_profile *sampled = NULL;
    pk_supplement_options options = PK_OPTIONS(pk_supplement_options, .has_min_counters = true);
    pk_error *error = pk_instr_merge_new(&env, NULL, &merge);
    error = error ? error : pk_instr_merge_add(merge, first, 1);
    error = error ? error : pk_instr_merge_result(merge, &profile);
    error = error ? error : pk_sample_read(&env, second, NULL, &sampled);
    error = error ? error : pk_instr_supplement(&env, profile, sampled, &options);
    error = error ? error : pk_instr_write(&env, profile, NULL, output);
    pk_sample_free(sampled);
    pk_instr_free(profile);
    pk_instr_merge_free(merge);
    return error;
}

/* Each run either reports the failure or gives the whole result. */
static void fail_each_allocation(operation *run, const char *first_text, const char *second_text)
{
    const pk_input first = text_input(first_text);
    const pk_input second = text_input(second_text);
    pk_output *whole;
    size_t whole_size;
    assert_ok(pk_output_open_memory(&whole));
    assert_ok(run(&first, &second, whole));
    const void *expected = pk_output_data(whole, &whole_size);
    for (long cue = 0, unused = -1; unused < 0; cue++) {
        pk_output *output;
        size_t size;
        assert_ok(pk_output_open_memory(&output));
        allocations_left = cue;
        pk_error *error = run(&first, &second, output);
        unused = allocations_left;
        allocations_left = -1;
        const void *found = pk_output_data(output, &size);
        if (error) {
            assert_error(error, PK_NO_MEMORY, "memory");
        } else {
            assert_int_equal(size, whole_size);
            assert_memory_equal(found, expected, size);
        }
        pk_output_free(output);
    }
    pk_output_free(whole);
}

static void comparisons_survive(void **state)
{
    fail_each_allocation(instr_overlap, counters, other_counters);
    fail_each_allocation(sample_overlap, samples, other_samples);
    fail_each_allocation(supplement, counters, samples);
}

static void inspections_survive(void **state)
{
    operation *const operations[] = {diff, check, report};
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
        fail_each_allocation(operations[i], counters, other_counters);
        fail_each_allocation(operations[i], samples, other_samples);
    }
}

static void ordering_survives(void **state)
{
    fail_each_allocation(
        order,
        ":ir\n:temporal_prof_traces\n3\n3\n1\na,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z\n"
        "1\nA,B,C,D,E,F,G,H,I,J,K,L,a\n1\nA,b\n\na\n1\n1\n1\n",
        "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comparisons_survive),
        cmocka_unit_test(inspections_survive),
        cmocka_unit_test(ordering_survives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
