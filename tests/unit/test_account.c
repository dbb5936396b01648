#include "support.h"

static const char GOOD[] = ":ir\n:entry_first\nf\n1\n1\n5\n";
static const char OTHER_SHAPE[] = ":ir\n:entry_first\nf\n1\n2\n1\n1\n";

/* Merges two sound inputs that conflict, and a bad one. */
static pk_account *account_of_a_merge(pk_account_options options)
{
    pk_account *account;
    pk_instr_merge *merge;
    pk_instr_profile *result;
    assert_ok(pk_account_new(&options, &account));
    const pk_instr_merge_options how =
        PK_OPTIONS(pk_instr_merge_options, .events = pk_account_events(account),
                   .failure_mode = PK_FAIL_IF_ALL);
    pk_input inputs[] = {text_input(GOOD), text_input("\1\2\3"), text_input(OTHER_SHAPE)};
    inputs[0].weight = 10;
    assert_ok(pk_instr_merge_new(NULL, &how, &merge));
    assert_ok(pk_instr_merge_add(merge, inputs, 3));
    assert_ok(pk_instr_merge_result(merge, &result));
    pk_instr_free(result);
    pk_instr_merge_free(merge);
    assert_int_equal(pk_account_inputs(account), 3);
    assert_int_equal(pk_account_skipped(account), 1);
    return account;
}

static void an_account_lists_inputs_and_conflicts(void **state)
{
    pk_account *account =
        account_of_a_merge((pk_account_options){.size = sizeof(pk_account_options)});
    pk_output *output;
    size_t size;
    assert_ok(pk_account_check(account));
    assert_ok(pk_output_open_memory(&output));
    assert_ok(pk_account_write(account, NULL, output));
    assert_ok(pk_output_write(output, "", 1));
    const char *json = pk_output_data(output, &size);
    const char *const in_order[] = {"\"merged\": 2",          "\"total_count\": 52",
                                    "\"weight\": 10",         "\"status\": \"skipped\"",
                                    "\"status\": \"merged\"", "\"function\": \"f\""};
    for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++)
        assert_non_null(json = strstr(json, in_order[i]));
    pk_output_free(output);
    pk_account_free(account);
    pk_account_free(NULL);
}

static void the_limit_is_a_number_or_a_percentage(void **state)
{
    const struct {
        double limit;
        bool is_percentage, passes;
    } cases[] = {{0, false, false}, {1, false, true}, {33, true, false}, {34, true, true}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pk_account *account = account_of_a_merge((pk_account_options)PK_OPTIONS(
            pk_account_options, .max_skipped = cases[i].limit, .has_max_skipped = true,
            .max_is_percentage = cases[i].is_percentage, .counts_only = true));
        if (cases[i].passes)
            assert_ok(pk_account_check(account));
        else
            assert_error(pk_account_check(account), PK_LIMIT, "1 of 3 inputs");
        assert_error(pk_account_write(account, NULL, NULL), PK_INVALID_ARGUMENT, "counts_only");
        pk_account_free(account);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_account_lists_inputs_and_conflicts),
        cmocka_unit_test(the_limit_is_a_number_or_a_percentage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
