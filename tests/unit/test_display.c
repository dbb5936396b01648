/* Demangling and JSON: how names reach a reader. */
#include "support.h"

#include "base/json.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

static void assert_text(struct buffer *text, const char *expected)
{
    buffer_char(text, '\0');
    assert_string_equal(text->data, expected);
    buffer_free(text);
}

static void names_are_demangled(void **state)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"_Z", "_Z"},
        {"a.c;helper", "a.c;helper"},
        {"-[View draw:]", "-[View draw:]"},
        {"_ZN3app4readIiEEvT_", "app::read<int>(int)"},
        {"src/a.cc;_ZL4stepv", "step() [src/a.cc]"},
        {"a.cc:_ZL4stepv", "step() [a.cc]"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3run", "mycrate::run"},
        {"_RNvCsaDGbcde_3app7CFGNode", "app::CFGNode"},
        {"_RNvMINtC1a1bFGZZZZZZZZ_KCEuEl1f", "_RNvMINtC1a1bFGZZZZZZZZ_KCEuEl1f"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        assert_int_equal(demangle(str_of(cases[i][0]), &text),
                         strcmp(cases[i][0], cases[i][1]) != 0);
        assert_text(&text, cases[i][1]);
    }
}

static void full_names_are_those_of_the_filters(void **state)
{
    static const char *const cases[][2] = {
        {"a.c:__main", "a.c:__main"},
        {"_ZN3app4readIiEEvT_", "void app::read<int>(int)"},
        {"__ZN3app4readIiEEvT_", "void app::read<int>(int)"},
        {"_Z1fRSo", "f(std::basic_ostream<char, std::char_traits<char> >&)"},
        {"C:\\a.cc:_ZL4stepv", "C:\\a.cc:step()"},
        {"__ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"a.rs;__RNvCs1234_7mycrate3run", "a.rs;mycrate::run"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        assert_int_equal(demangle_full(str_of(cases[i][0]), &text), i > 0);
        assert_text(&text, cases[i][1]);
    }
}

static void a_file_prefix_is_split_off(void **state)
{
    static const char *const cases[][3] = {
        {"main", "", "main"},
        {"a;b.c;f", "a;b.c", "f"},
        {"app/[id]/a.c:f", "app/[id]/a.c", "f"},
        {"-[View draw:]", "", "-[View draw:]"},
        {"a.m:-[View draw:at:]", "a.m", "-[View draw:at:]"},
        {"app::read", "", "app::read"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct split_name split = split_name(str_of(cases[i][0]));
        assert_true(str_equal(split.file, str_of(cases[i][1])));
        assert_true(str_equal(split.symbol, str_of(cases[i][2])));
    }
}

static void a_very_long_name_shows_its_start(void **state)
{
    SCOPED(buffer_free) struct buffer name = {0};
    struct buffer text = {0};
    buffer_c_str(&name, "_ZNK3app5TupleI");
    buffer_repeat(&name, 'i', 100000);
    buffer_c_str(&name, "E3getEv");
    assert_true(demangle(buffer_text(&name), &text));
    assert_text(&text, "app::Tuple...");
}

static void a_name_that_doubles_at_each_step_is_cut(void **state)
{
    SCOPED(buffer_free) struct buffer name = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_c_str(&name, "_Z1f1AIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        buffer_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
    assert_true(demangle(buffer_text(&name), &text));
    assert_int_equal(text.size, MAX_DEMANGLED_SIZE + strlen("..."));
}

static void json_is_indented(void **state)
{
    struct buffer text = {0};
    struct json json = {.to = &text};
    json_object(&json, NULL);
    json_array(&json, "none");
    json_end_array(&json);
    json_array(&json, "some");
    json_u64(&json, NULL, UINT64_MAX);
    json_real(&json, NULL, 0.25);
    json_c_str(&json, NULL, NULL);
    json_end_array(&json);
    json_end_object(&json);
    assert_text(&text, "{\n  \"none\": [],\n  \"some\": [\n    18446744073709551615,\n    0.25,\n  "
                       "  null\n  ]\n}");
}

static void json_strings_are_always_valid(void **state)
{
    static const char *const cases[][2] = {
        {"a\"\\\n\x01", "\"a\\\"\\\\\\n\\u0001\""},
        {"ö€😀", "\"ö€😀\""},
        {"\xc0\x80", "\"\uFFFD\uFFFD\""},
        {"\xed\xa0\x80", "\"\uFFFD\uFFFD\uFFFD\""},
        {"\xe2\x82", "\"\uFFFD\uFFFD\""},
        {"v<T></a><!--", "\"v<T>\\u003c/a>\\u003c!--\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        json_c_str(&(struct json){.to = &text, .in_html = true}, NULL, cases[i][0]);
        assert_text(&text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(full_names_are_those_of_the_filters),
        cmocka_unit_test(a_file_prefix_is_split_off),
        cmocka_unit_test(a_very_long_name_shows_its_start),
        cmocka_unit_test(a_name_that_doubles_at_each_step_is_cut),
        cmocka_unit_test(json_is_indented),
        cmocka_unit_test(json_strings_are_always_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
