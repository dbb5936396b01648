#include "support.h"

#include "model/sample/profile.h"

static const pk_env one_thread = {.threads = 1};
static const char lines_text[] = "work:300:10\n 1: 100\n 2: 150 leaf:100 other:50\n 3.1: inl:50\n"
                                 "  1: 50\nleaf:150:150\n 1: 150\n";
static const char contexts_text[] = "[main]:9:1\n 1: 9 f:4\n !CFGChecksum: 5\n"
                                    "[main:1 @ f]:4:4\n 1: 4\n 1: vtables A:4 \n !CFGChecksum: 6\n";

static pk_sample_profile *read_text(const char *text)
{
    pk_input input = text_input(text);
    pk_sample_profile *profile;
    assert_ok(pk_sample_read(NULL, &input, NULL, &profile));
    return profile;
}

static pk_output *written(const pk_sample_profile *profile, pk_sample_write_options options)
{
    pk_output *output;
    options.size = sizeof options;
    assert_ok(pk_output_open_memory(&output));
    assert_ok(pk_sample_write(&one_thread, profile, &options, output));
    return output;
}

static void assert_text_and_free(pk_sample_profile *profile, const char *expected)
{
    pk_output *output = written(profile, (pk_sample_write_options){.format = PK_SAMPLE_TEXT});
    assert_ok(pk_output_write(output, "", 1));
    size_t size;
    assert_string_equal(pk_output_data(output, &size), expected);
    pk_output_free(output);
    pk_sample_free(profile);
}

static void assert_name(pk_sample_name name, const char *expected)
{
    assert_int_equal(name.size, strlen(expected));
    assert_memory_equal(name.text, expected, name.size);
}

static void iteration_is_in_order_of_name_and_location(void **state)
{
    pk_sample_profile *profile = read_text(lines_text);
    assert_int_equal(pk_sample_flags(profile), 0);
    assert_int_equal(pk_sample_function_count(profile), 2);
    const pk_sample_node *work = pk_sample_function_at(profile, 1);
    pk_sample_node_info info = pk_sample_describe(profile, work);
    assert_name(info.name, "work");
    assert_int_equal(info.name.md5, UINT64_C(0x7fbca965872ce967));
    assert_int_equal(info.record_count, 4);
    pk_sample_record call = pk_sample_record_at(profile, work, 3);
    assert_true(call.kind == PK_SAMPLE_CALL && call.location.line == 2 && call.count == 50);
    assert_name(call.name, "other");
    info = pk_sample_describe(profile, pk_sample_inlinee_at(work, 0));
    assert_true(info.call_site.line == 3 && info.call_site.discriminator == 1 && info.total == 50);
    pk_summary summary;
    assert_ok(pk_sample_summarize(NULL, profile, &summary));
    assert_true(summary.total_count == 450 && summary.max_function_count == 150);
    pk_input symbols = text_input("b\na\nb\n");
    assert_ok(pk_sample_add_symbols(NULL, profile, &symbols));
    assert_int_equal(pk_sample_symbol_count(profile), 2);
    assert_int_equal(*pk_sample_symbol_at(profile, 0).data, 'a');
    pk_sample_free(profile);

    profile = read_text(contexts_text);
    assert_int_equal(pk_sample_flags(profile), PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES);
    assert_int_equal(pk_sample_frame_count(profile, 1), 2);
    assert_int_equal(pk_sample_frame_at(profile, 1, 0).location.line, 1);
    assert_name(pk_sample_frame_at(profile, 1, 1).name, "f");
    pk_sample_free(profile);
}

static void the_builder_adds_up_what_repeats(void **state)
{
    pk_sample_builder *builder;
    assert_ok(pk_sample_builder_new(0, &builder));
    for (int round = 0; round < 2; round++) {
        pk_sample_handle function;
        pk_sample_handle inlinee;
        pk_sample_location at = {2, 1};
        assert_ok(pk_sample_add_function(builder, "f", &function));
        assert_int_equal(function, 0);
        assert_ok(pk_sample_add_inlinee(builder, function, at, "g", &inlinee));
        assert_ok(pk_sample_add_record(builder, inlinee, PK_SAMPLE_LINE, at, NULL, 5));
        assert_ok(pk_sample_add_record(builder, function, PK_SAMPLE_CALL, at, "h", 3));
        assert_ok(pk_sample_add_counts(builder, function, 1, 100));
    }
    pk_sample_handle handle;
    assert_error(pk_sample_add_counts(builder, 99, 1, 1), PK_INVALID_ARGUMENT, "handle");
    assert_error(pk_sample_add_function(builder, "", &handle), PK_INVALID_ARGUMENT, "empty");
    assert_error(pk_sample_set_metadata(builder, 0, 7, 0), PK_INVALID_ARGUMENT, "PROBES");
    pk_sample_profile *profile;
    assert_ok(pk_sample_builder_finish(NULL, builder, &profile));
    assert_error(pk_sample_add_function(builder, "f", &handle), PK_INVALID_ARGUMENT, "finished");
    pk_sample_builder_free(builder);
    assert_text_and_free(profile, "f:210:2\n 2.1: 0 h:6\n 2.1: g:10\n  2.1: 10\n");
}

static void the_builder_makes_contexts_and_bounds_depth(void **state)
{
    pk_sample_builder *builder;
    pk_sample_handle node;
    const pk_sample_call calls[] = {{"main", {3, 0}}, {"f", {9, 9}}};
    assert_ok(pk_sample_builder_new(PK_SAMPLE_CONTEXTS | PK_SAMPLE_PROBES, &builder));
    assert_ok(pk_sample_add_context(builder, calls, 2, &node));
    assert_ok(pk_sample_set_metadata(builder, node, 7, PK_SAMPLE_WAS_INLINED));
    pk_sample_profile *profile;
    assert_ok(pk_sample_builder_finish(NULL, builder, &profile));
    pk_sample_builder_free(builder);
    assert_text_and_free(profile, "[main:3 @ f]:0:0\n !CFGChecksum: 7\n !Attributes: 1\n");

    assert_ok(pk_sample_builder_new(0, &builder));
    assert_ok(pk_sample_add_function(builder, "f", &node));
    for (int depth = 0; depth < PK_SAMPLE_MAX_DEPTH; depth++)
        assert_ok(pk_sample_add_inlinee(builder, node, calls->location, "f", &node));
    assert_error(pk_sample_add_inlinee(builder, node, calls->location, "f", &node), PK_LIMIT,
                 "1000");
    pk_sample_builder_free(builder);
}

/* Gives the number of functions, or -1 for a refusal. */
static ptrdiff_t try_reading(const char *bytes, size_t size)
{
    pk_input input = {.path = "damaged", .data = bytes, .size = size};
    pk_sample_profile *profile;
    pk_error *error = pk_sample_read(&one_thread, &input, NULL, &profile);
    if (error)
        assert_string_equal(pk_error_file(error), "damaged");
    ptrdiff_t count = error ? -1 : (ptrdiff_t)pk_sample_function_count(profile);
    pk_error_free(error);
    pk_sample_free(profile);
    return count;
}

static void damage(const char *text, pk_sample_write_options options)
{
    pk_sample_profile *profile = read_text(text);
    pk_output *output = written(profile, options);
    size_t size;
    const void *data = pk_output_data(output, &size);
    char *bytes = malloc(size);
    assert_non_null(bytes);
    memcpy(bytes, data, size);
    for (size_t i = 0; i < size; i++) {
        ptrdiff_t functions = try_reading(bytes, i);
        /* GCC's trailer is not needed, and text cannot show that lines are missing. */
        if (options.format != PK_SAMPLE_TEXT && functions >= 0)
            assert_true(options.format == PK_SAMPLE_GCC && functions == 2);
        bytes[i] = (char)(bytes[i] ^ 1 << i % 8);
        try_reading(bytes, size);
        bytes[i] = (char)(bytes[i] ^ 1 << i % 8);
    }
    free(bytes);
    pk_output_free(output);
    pk_sample_free(profile);
}

static void every_cut_and_flipped_bit_is_a_result_or_an_error(void **state)
{
    for (pk_sample_format format = 0; format < PK_SAMPLE_COMPACT; format++)
        damage(lines_text, (pk_sample_write_options){.format = format});
    damage(lines_text, (pk_sample_write_options){.md5 = true, .split_layout = true});
    damage(contexts_text, (pk_sample_write_options){0});
    damage(contexts_text, (pk_sample_write_options){.compress = true});
    damage(contexts_text, (pk_sample_write_options){.format = PK_SAMPLE_TEXT});
}

/* Each addend brings one new line, in front of all others. */
static void a_tree_that_keeps_growing_leaves_little_behind(void **state)
{
    enum { ADDENDS = 3500 };
    struct sample_work work = {0};
    pk_sample_node sum = {0};
    for (uint32_t i = ADDENDS; i--;) {
        struct sample_record line = {.loc = i, .count = i};
        sample_node_add(&work, &sum,
                        &(pk_sample_node){.total = 1, .records = &line, .record_count = 1}, 2);
    }
    assert_true(work.arena.reserved < (size_t)4 << 20);
    assert_true(sum.total == 2 * ADDENDS && sum.record_count == ADDENDS);
    for (size_t i = 0; i < ADDENDS; i++)
        assert_int_equal(sum.records[i].count, 2 * i);
    arena_free(&work.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iteration_is_in_order_of_name_and_location),
        cmocka_unit_test(the_builder_adds_up_what_repeats),
        cmocka_unit_test(the_builder_makes_contexts_and_bounds_depth),
        cmocka_unit_test(every_cut_and_flipped_bit_is_a_result_or_an_error),
        cmocka_unit_test(a_tree_that_keeps_growing_leaves_little_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
