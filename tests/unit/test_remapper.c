#include "support.h"

#include "base/buffer.h"
#include "ops/remap/equivalents.h"

static bool equivalent(const char *rules, const char *first, const char *second)
{
    pk_input input = text_input(rules);
    pk_remapper *remapper;
    assert_ok(pk_remapper_open(&input, &remapper));
    bool result = pk_remapper_equivalent(remapper, first, second);
    pk_remapper_free(remapper);
    return result;
}

struct pair {
    const char *rules, *first, *second;
};

static void rules_reach_every_part_of_a_symbol(void **state)
{
    static const struct pair pairs[] = {
        {"name 3old 5fresh", "_ZN3old1fEv", "_ZN5fresh1fEv"},
        /* One more scope renumbers every later substitution. */
        {"name 3lib N3lib2v2E", "_ZN3lib1fEPNS_1AES1_", "_ZN3lib2v21fEPNS0_1AES2_"},
        {"name 3std St3__1", "_Z1fSt4pairIiiES0_", "_Z1fNSt3__14pairIiiEES1_"},
        {"name St NSt7__cxx11E", "_Z1fSt4listIiE", "_Z1fNSt7__cxx114listIiEE"},
        {"name Sa NSt3__19allocatorE", "_Z1fSaIcE", "_Z1fNSt3__19allocatorIcEE"},
        {"type i l\ntype j m", "_Z1fPijRKS_", "_Z1fPlmRKS_"},
        /* A class is a candidate for substitution and a builtin type is not. */
        {"type 2Id i", "_Z1f2IdPS_S0_", "_Z1fiPiS_"},
        {"type 1A 1B\ntype 1B 1C", "_Z1f1A", "_Z1f1C"},
        {"type 1A 1B", "_ZN1AC2ERKS_", "_ZN1BC2ERKS_"},
        {"type 1A 1B", "_ZTV1A", "_ZTV1B"},
        {"type 1A 1B", "_ZThn8_N1A1fEv", "_ZThn16_N1B1fEv"},
        {"type 1A 1B", "_ZNK1AcvT_IiEEv", "_ZNK1BcvT_IiEEv"},
        {"type 1A 1B", "_Z1fIiEDTcl1gcv1A_Efp_EET_", "_Z1fIiEDTcl1gcv1B_Efp_EET_"},
        {"type 1A 1B", "_Z1fIiQ1CIT_1AEEvv", "_Z1fIiQ1CIT_1BEEvv"},
        {"type 1A 1B", "_Z1fM1AKFviRE", "_Z1fM1BKFviRE"},
        {"type 1A 1B", "_ZW1m1f1AS_1CS0_", "_ZW1m1f1BS_1CS0_"},
        {"type N1A4typeE i", "_Z1fI1AEvNT_4typeE", "_Z1fI1AEvi"},
        {"encoding 1fi 1gIiEvT_", "_ZZ1fiENKUlvE_clEv", "_ZZ1gIiEvT_ENKUlvE_clEv"},
        {"encoding 6memcpy 7memmove", "memcpy", "memmove"},
        {"name 1f 1g", "_Z1fv.__uniq.12", "_Z1gv.__uniq.12"},
        {"name 1f 1g", "dir/a.cc;_ZL1fv", "dir/a.cc;_ZL1gv"},
        {"name 1f 1g", "a.cc:_ZL1fv", "a.cc:_ZL1gv"},
        {"", "_Z3bad!", "_Z3bad!"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!equivalent(pairs[i].rules, pairs[i].first, pairs[i].second))
            fail_msg("%s should match %s", pairs[i].first, pairs[i].second);
}

static void different_symbols_stay_apart(void **state)
{
    static const struct pair pairs[] = {
        {"name 3lib N3lib2v2E", "_ZN3lib1fEPNS_1AES1_", "_ZN3lib2v21fEPNS0_1AES1_"},
        {"name 1a 1b", "_Z3x1av", "_Z3x1bv"},
        {"type i l", "_Z1iv", "_Z1lv"},
        {"type N1a1XE N1b1XE", "_ZN1a1Y1fEv", "_ZN1b1Y1fEv"},
        {"name 1f 1g", "_ZN1A1fEv", "_ZNK1A1gEv"},
        {"name 1f 1g", "_ZZ1fvE1x", "_ZZ1gvE1x_0"},
        {"name 1f 1g", "_Z1fv.cold", "_Z1gv"},
        {"name 1f 1g", "a.cc;_ZL1fv", "b.cc;_ZL1gv"},
        {"", "_ZN1AC1Ev", "_ZN1AC2Ev"},
        {"", "_Z3bad!", "_Z3bad?"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (equivalent(pairs[i].rules, pairs[i].first, pairs[i].second))
            fail_msg("%s should not match %s", pairs[i].first, pairs[i].second);
}

static void the_closest_of_several_equivalents_wins(void **state)
{
    const struct str names[] = {STR("_ZThn8_N1A1fEv"), STR("_ZThn16_N1A1fEv"), STR("_ZN1A1gIiEEvi"),
                                STR("_ZN1A1gIiEEvT_")};
    pk_input rules = text_input("type 1A 1B");
    pk_remapper *remapper;
    assert_ok(pk_remapper_open(&rules, &remapper));
    SCOPED(equivalents_free) struct equivalents index = {0};
    assert_ok(equivalents_build(&index, NULL, remapper, names, COUNT_OF(names)));
    assert_int_equal(equivalents_find(&index, STR("_ZThn16_N1B1fEv")), 1);
    assert_int_equal(equivalents_find(&index, STR("_ZThn24_N1B1fEv")), 0);
    assert_int_equal(equivalents_find(&index, STR("_ZN1B1gIiEEvT_")), 3);
    assert_int_equal(equivalents_find(&index, STR("_ZN1B1hEv")), NO_INDEX);
    pk_remapper_free(remapper);
}

static void rule_files_as_people_save_them(void **state)
{
    assert_true(
        equivalent("\xef\xbb\xbf# größe\r\n\r\n  name\t1f   1g # renamed \r\n", "_Z1fv", "_Z1gv"));
}

static void a_bad_rule_is_named_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"\n_Z1fv _Z1gv", "test: line 2: Expected 'kind mangled_name mangled_name'"},
        {"class 1A 1B", "line 1: Invalid kind"},
        {"name foo 3bar", "Could not demangle 'foo' as a <name>"},
        {"type 1A 1Bx", "Could not demangle '1Bx' as a <type>"},
        {"type P1A P1B\ntype 1A 1B", "line 2: Manglings '1A' and '1B' have both been used"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pk_input input = text_input(cases[i][0]);
        pk_remapper *remapper;
        assert_error(pk_remapper_open(&input, &remapper), PK_MALFORMED, cases[i][1]);
        assert_null(remapper);
    }
}

static bool follows_rename(const char *repeated, size_t times, const char *end)
{
    SCOPED(buffer_free) struct buffer first = {0};
    SCOPED(buffer_free) struct buffer second = {0};
    buffer_c_str(&first, "_Z1f");
    for (size_t i = 0; i < times; i++)
        buffer_c_str(&first, repeated);
    buffer_bytes(&first, end, strlen(end) + 1);
    buffer_str(&second, buffer_text(&first));
    assert_ok(buffer_check(&second));
    second.data[3] = 'g';
    return equivalent("name 1f 1g", first.data, second.data);
}

static void a_symbol_past_a_limit_matches_only_itself(void **state)
{
    assert_true(follows_rename("P", 500, "i"));
    assert_true(follows_rename("Pi", 2048, ""));
    assert_false(follows_rename("Pi", 2049, ""));
    static const char *const nestings[] = {"P", "I1A", "Z1f", "U1x", "DTng", "IJ", "N1ACI1", "ITp"};
    for (size_t i = 0; i < COUNT_OF(nestings); i++)
        assert_false(follows_rename(nestings[i], 100000, "i"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_reach_every_part_of_a_symbol),
        cmocka_unit_test(different_symbols_stay_apart),
        cmocka_unit_test(the_closest_of_several_equivalents_wins),
        cmocka_unit_test(rule_files_as_people_save_them),
        cmocka_unit_test(a_bad_rule_is_named_with_its_line),
        cmocka_unit_test(a_symbol_past_a_limit_matches_only_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
