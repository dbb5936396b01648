#include "support.h"

#include "base/buffer.h"
#include "base/parallel.h"
#include "ops/lookup/symbol.h"

#include <inttypes.h>

#define AT(...) ((pk_sample_location){.line = __VA_ARGS__})

static const char lines[] = "_ZN3old4mainEv:200500:3\n"
                            " 1: 0\n"
                            " 2.1: 100000 near:10 far:900 tie:10\n"
                            " 3: _ZN3old3hotEv:100400\n"
                            "  1: 100000\n"
                            "  2: leaf:400\n"
                            "   1: 400\n"
                            " 3: warm:100\n"
                            "  1: 100\n"
                            "flat:7:7\n"
                            " 1: 7\n";

static const char contexts_text[] = "[main]:10:1\n 1: 10\n"
                                    "[main:1 @ f]:20:2\n 1: 20\n"
                                    "[main:1 @ f:5 @ g]:30:3\n 1: 30\n"
                                    "[main:1 @ h]:21:2\n 1: 21\n"
                                    "[main:2 @ f]:40:4\n 2: 40\n"
                                    "[main:2 @ f:5 @ g]:50:5\n 1: 50\n"
                                    "[r]:1:1\n 1: 1\n"
                                    "[r:1 @ r]:2:1\n 1: 2\n"
                                    "[r:1 @ r:1 @ r]:4:1\n 1: 4\n";

struct loaded {
    pk_output *file;
    pk_sample_reader *reader;
    pk_sample_module *module;
};

static void unload(struct loaded *loaded)
{
    pk_sample_reader_free(loaded->reader);
    pk_sample_module_free(loaded->module);
    pk_output_free(loaded->file);
}

struct request {
    const char *text, *symbols;
    pk_sample_write_options writing;
    pk_sample_module_options loading;
};

static struct loaded load(struct request request)
{
    request.writing.size = sizeof request.writing;
    request.loading.size = sizeof request.loading;
    struct loaded loaded;
    pk_input input = text_input(request.text);
    pk_input symbols = text_input(request.symbols ? request.symbols : "");
    pk_sample_profile *profile;
    assert_ok(pk_sample_read(NULL, &input, NULL, &profile));
    assert_ok(pk_sample_add_symbols(NULL, profile, &symbols));
    assert_ok(pk_output_open_memory(&loaded.file));
    assert_ok(pk_sample_write(NULL, profile, &request.writing, loaded.file));
    pk_sample_free(profile);
    input.data = pk_output_data(loaded.file, &input.size);
    assert_ok(pk_sample_reader_open(NULL, &input, PK_SAMPLE_PASS_BASE, &loaded.reader));
    assert_ok(pk_sample_module_load(NULL, loaded.reader, &request.loading, &loaded.module));
    return loaded;
}

#define LOAD(name, ...) SCOPED(unload) struct loaded name = load((struct request){__VA_ARGS__})

static uint64_t total(const pk_sample_module *module, const pk_sample_node *node)
{
    return node ? pk_sample_describe(pk_sample_module_profile(module), node).total : 0;
}

static size_t loaded_count(const pk_sample_module *module)
{
    return pk_sample_function_count(pk_sample_module_profile(module));
}

static void check_lines(const pk_sample_module *module)
{
    const pk_sample_node *top = pk_sample_find(module, pk_named("_ZN3old4mainEv.part.1.llvm.77"));
    uint64_t count;
    assert_true(pk_sample_count_at(top, AT(1), &count) && count == 0);
    assert_true(pk_sample_count_at(top, AT(2, .discriminator = 1), &count) && count == 100000);
    assert_false(pk_sample_count_at(top, AT(2), &count));

    pk_sample_record targets[2];
    assert_int_equal(pk_sample_targets_at(module, top, AT(2, .discriminator = 1), targets, 2), 3);
    assert_int_equal(targets[0].name.md5, pk_symbol_md5(pk_named("far")));
    assert_int_equal(targets[1].count, 10);

    const pk_sample_node *warm = pk_sample_callee_at(module, top, AT(3), pk_named("warm"));
    const pk_sample_node *hottest = pk_sample_callee_at(module, top, AT(3), PK_HOTTEST);
    assert_int_equal(total(module, warm), 100);
    assert_false(pk_sample_is_hot(module, warm));
    assert_true(pk_sample_is_hot(module, hottest));
    assert_int_equal(pk_sample_entry_estimate(module, hottest), 100000);
    assert_null(pk_sample_callee_at(module, top, AT(3), pk_named("leaf")));

    pk_call stack[] = {{AT(3), PK_HOTTEST}, {AT(2), pk_hashed(pk_symbol_md5(pk_named("leaf")))}};
    assert_int_equal(total(module, pk_sample_follow(module, top, stack, 2)), 400);
    assert_null(pk_sample_follow(module, NULL, stack, 2));
    const pk_sample_profile *profile = pk_sample_module_profile(module);
    pk_sample_node_info none = pk_sample_describe(profile, NULL);
    assert_true(none.name.text && !none.name.size && !none.total && !none.record_count);
    assert_int_equal(pk_sample_record_at(profile, NULL, 0).count, 0);
    assert_null(pk_sample_inlinee_at(NULL, 0));
    assert_false(pk_sample_count_at(NULL, AT(1), &(uint64_t){0}));
    assert_int_equal(pk_sample_targets_at(module, NULL, AT(1), NULL, 0), 0);
    assert_int_equal(pk_sample_entry_estimate(module, NULL), 0);
    assert_false(pk_sample_is_hot(module, NULL) || pk_sample_checksum_matches(NULL, 0));
}

static void every_format_gives_the_same_answers(void **state)
{
    const pk_sample_write_options formats[] = {{.format = PK_SAMPLE_TEXT},
                                               {.format = PK_SAMPLE_BINARY},
                                               {.md5 = true},
                                               {.compress = true}};
    pk_symbol by_name = pk_named("_ZN3old4mainEv.llvm.5");
    pk_symbol by_md5 = pk_hashed(pk_symbol_md5(pk_named("_ZN3old4mainEv")));
    for (size_t i = 0; i < 2 * COUNT_OF(formats); i++) {
        LOAD(loaded, .text = lines, .writing = formats[i / 2],
             .loading = {.functions = i % 2 ? &by_md5 : &by_name, .function_count = 1});
        assert_int_equal(loaded_count(loaded.module), 1);
        assert_int_equal(pk_sample_reader_summary(loaded.reader)->functions, 2);
        check_lines(loaded.module);
    }
}

static void suffixes_are_cut_by_policy(void **state)
{
    static const struct {
        struct suffix_rules rules;
        const char *name, *stripped;
    } cases[] = {
        {{PK_STRIP_KNOWN_SUFFIXES, false}, "f.__uniq.1.part.2.llvm.3", "f"},
        {{PK_STRIP_KNOWN_SUFFIXES, true}, "f.__uniq.1.part.2.llvm.3", "f.__uniq.1"},
        {{PK_STRIP_KNOWN_SUFFIXES, false}, "f.llvm.3.part.2", "f.llvm.3"},
        {{PK_STRIP_KNOWN_SUFFIXES, false}, "f.llvm.3.cold", "f.llvm.3.cold"},
        {{PK_STRIP_ALL_SUFFIXES, true}, "f.llvm.3.cold", "f"},
        {{PK_STRIP_NO_SUFFIXES, false}, "f.llvm.3", "f.llvm.3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(str_equal(strip_suffixes(cases[i].rules, str_of(cases[i].name)),
                              str_of(cases[i].stripped)));
}

static void flat_functions_can_be_skipped(void **state)
{
    LOAD(loaded, .text = lines, .writing.split_layout = true, .loading.skip_flat = true);
    assert_int_equal(loaded_count(loaded.module), 1);
    assert_null(pk_sample_find(loaded.module, pk_named("flat")));
}

static void a_symbol_list_tells_cold_from_unknown(void **state)
{
    LOAD(loaded, .text = lines, .symbols = "zebra\nidle\n");
    assert_true(pk_sample_is_listed(loaded.module, pk_named("idle")));
    assert_true(pk_sample_is_listed(loaded.module, pk_hashed(pk_symbol_md5(pk_named("zebra")))));
    assert_false(pk_sample_is_listed(loaded.module, pk_named("idl")));
    const pk_sample_node *top = pk_sample_find(loaded.module, pk_named("_ZN3old4mainEv"));
    assert_true(pk_sample_is_hot(loaded.module,
                                 pk_sample_callee_at(loaded.module, top, AT(3), pk_named("warm"))));
}

static void renamed_functions_are_loaded_and_found(void **state)
{
    pk_input rules = text_input("name 3old 5fresh");
    pk_remapper *remapper;
    assert_ok(pk_remapper_open(&rules, &remapper));
    pk_symbol defined = pk_named("_ZN5fresh4mainEv.llvm.1");
    LOAD(loaded, .text = lines,
         .loading = {.functions = &defined, .function_count = 1, .remapper = remapper});
    const pk_sample_node *top = pk_sample_find(loaded.module, defined);
    const pk_sample_node *hot =
        pk_sample_callee_at(loaded.module, top, AT(3), pk_named("_ZN5fresh3hotEv"));
    assert_int_equal(total(loaded.module, hot), 100400);
    assert_int_equal(loaded_count(loaded.module), 1);
    pk_remapper_free(remapper);
}

static pk_error *load_and_check(void *reader, size_t task, unsigned worker)
{
    pk_symbol defined = pk_named(task % 2 ? "flat" : "_ZN3old4mainEv");
    pk_sample_module *module;
    TRY(pk_sample_module_load(NULL, reader,
                              &(pk_sample_module_options){sizeof(pk_sample_module_options),
                                                          &defined, .function_count = 1},
                              &module));
    uint64_t found = total(module, pk_sample_find(module, defined));
    pk_sample_module_free(module);
    return found == (task % 2 ? 7 : 200500) ? NULL : error_new(PK_NOT_FOUND, "wrong total");
}

static void threads_share_a_reader(void **state)
{
    LOAD(loaded, .text = lines, .writing.compress = true, .loading.functions = &(pk_symbol){0});
    assert_int_equal(loaded_count(loaded.module), 0);
    assert_ok(parallel_for(&(pk_env){.threads = 4}, 40, load_and_check, loaded.reader));
}

static void usage_counts_each_record_once_and_only_hot_callees(void **state)
{
    LOAD(loaded, .text = lines);
    const pk_sample_node *top = pk_sample_find(loaded.module, pk_named("_ZN3old4mainEv"));
    const pk_sample_node *hot = pk_sample_callee_at(loaded.module, top, AT(3), PK_HOTTEST);
    const pk_sample_node *warm = pk_sample_callee_at(loaded.module, top, AT(3), pk_named("warm"));
    const pk_sample_node *applied[] = {top, hot, hot, warm, NULL};
    pk_usage *usage;
    assert_ok(pk_usage_new(loaded.module, &usage));
    for (size_t i = 0; i < COUNT_OF(applied); i++)
        assert_ok(pk_usage_mark(usage, applied[i], AT(1)));
    assert_ok(pk_usage_mark(usage, top, AT(9)));
    pk_usage_report report = pk_usage_of(usage, top);
    assert_memory_equal(&report, &((pk_usage_report){2, 3, 100000, 200000}), sizeof report);
    pk_usage_free(usage);
}

static void draw(const pk_contexts *contexts, const pk_sample_module *module,
                 const pk_context *caller, struct buffer *to)
{
    for (pk_context *next = NULL; (next = pk_context_next(contexts, caller, next));) {
        pk_context_info info = pk_context_describe(contexts, next);
        assert_ptr_equal(info.caller, caller);
        buffer_printf(to, "(%" PRIu32 ":%.*s=%" PRIu64, info.site.line, (int)info.function.size,
                      info.function.text, total(module, info.samples));
        draw(contexts, module, next, to);
        buffer_char(to, ')');
    }
}

static void assert_trie(const pk_contexts *contexts, const pk_sample_module *module,
                        const char *expected)
{
    SCOPED(buffer_free) struct buffer drawing = {0};
    draw(contexts, module, NULL, &drawing);
    buffer_char(&drawing, '\0');
    assert_string_equal(drawing.data, expected);
}

static void contexts_that_were_not_inlined_join_the_base(void **state)
{
    LOAD(loaded, .text = contexts_text);
    pk_contexts *contexts;
    pk_context *base;
    assert_ok(pk_contexts_new(loaded.module, &contexts));
    pk_call hottest = {AT(1), PK_HOTTEST};
    pk_context_mark_inlined(pk_context_find(contexts, pk_named("main"), &hottest, 1));
    assert_ok(pk_contexts_promote_all(NULL, contexts, pk_named("h"), &base));
    assert_null(base);

    pk_context *second =
        pk_context_find(contexts, pk_named("main"), &(pk_call){AT(2), pk_named("f")}, 1);
    assert_ok(pk_contexts_promote_all(NULL, contexts, pk_named("f"), &base));
    /* A recursive function keeps all of its samples. */
    assert_ok(pk_contexts_promote_all(NULL, contexts, pk_named("r"), &base));
    assert_trie(contexts, loaded.module, "(0:f=60(5:g=80))(0:main=10(1:h=21))(0:r=7)");

    uint64_t count;
    assert_ok(pk_context_promote(NULL, contexts, second, &base));
    assert_true(pk_sample_count_at(pk_context_describe(contexts, base).samples, AT(2), &count));
    assert_int_equal(count, 40);
    pk_contexts_free(contexts);

    /* The module itself is unchanged. */
    assert_int_equal(total(loaded.module, pk_sample_find(loaded.module, pk_named("r"))), 1);
}

static void a_module_gets_the_contexts_beneath_its_functions(void **state)
{
    pk_symbol defined = pk_named("f");
    LOAD(loaded, .text = contexts_text, .loading = {.functions = &defined, .function_count = 1});
    pk_contexts *contexts;
    assert_ok(pk_contexts_new(loaded.module, &contexts));
    assert_trie(contexts, loaded.module, "(0:main=0(1:f=20(5:g=30))(2:f=40(5:g=50)))");
    pk_contexts_free(contexts);

    LOAD(flat, .text = lines);
    assert_error(pk_contexts_new(flat.module, &contexts), PK_INVALID_ARGUMENT, "not context-sens");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_answers),
        cmocka_unit_test(suffixes_are_cut_by_policy),
        cmocka_unit_test(flat_functions_can_be_skipped),
        cmocka_unit_test(a_symbol_list_tells_cold_from_unknown),
        cmocka_unit_test(renamed_functions_are_loaded_and_found),
        cmocka_unit_test(threads_share_a_reader),
        cmocka_unit_test(usage_counts_each_record_once_and_only_hot_callees),
        cmocka_unit_test(contexts_that_were_not_inlined_join_the_base),
        cmocka_unit_test(a_module_gets_the_contexts_beneath_its_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
