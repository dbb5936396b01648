#include "support.h"

#include "base/parallel.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_size_t allocations;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define COUNT_CALLS(function, parameters, arguments)                                               \
    void *__real_##function parameters;                                                            \
    void *__wrap_##function parameters;                                                            \
    void *__wrap_##function parameters                                                             \
    {                                                                                              \
        allocations++;                                                                             \
        return __real_##function arguments;                                                        \
    }
/* Defines __wrap_malloc, __wrap_calloc and __wrap_realloc. */
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(realloc, (void *block, size_t size), (block, size))
/* NOLINTEND(bugprone-reserved-identifier) */

static const char profile_text[] = ":ir\n"
                                   "_ZN3old1fEv\n10\n2\n7\n900\n$2\n0x05\n0x80\n"
                                   "1\n0\n2\n0\n2\nnear:3\nfar:40\n\n"
                                   "_ZN3old1fEv\n11\n1\n5\n\n"
                                   "_ZN5fresh1gEv\n20\n1\n2\n\n"
                                   "_ZN3old1gEv\n21\n1\n3\n\n"
                                   "a.cc;_ZN3oldL1hEv\n30\n1\n4\n";

static pk_instr_reader *open_text(const pk_remapper *remapper)
{
    pk_input input = text_input(profile_text);
    pk_instr_reader *reader;
    assert_ok(pk_instr_reader_open(NULL, &input, remapper, &reader));
    return reader;
}

static pk_instr_counts find(const pk_instr_reader *reader, const char *name, uint64_t hash,
                            size_t counter_count)
{
    pk_instr_counts counts;
    assert_ok(pk_instr_find(reader, pk_named(name), hash, counter_count, &counts));
    return counts;
}

static void the_four_results_are_distinct(void **state)
{
    pk_instr_reader *reader = open_text(NULL);
    assert_int_equal(find(reader, "_ZN3old1fEv", 10, 2).match, PK_MATCH);
    assert_int_equal(find(reader, "_ZN3old1fEv", 11, 0).counters[0], 5);
    assert_int_equal(find(reader, "_ZN3old1fEv", 10, 3).match, PK_COUNTER_MISMATCH);
    assert_int_equal(find(reader, "_ZN3old1fEv", 10, 3).counter_count, 2);
    assert_int_equal(find(reader, "_ZN3old1fEv", 12, 2).match, PK_HASH_MISMATCH);
    assert_int_equal(find(reader, "_ZN3old1fEv", 12, 2).stale_total, 907);
    assert_int_equal(find(reader, "_ZN3old1f", 10, 2).match, PK_UNKNOWN_FUNCTION);
    /* The context-sensitive pass finds no record of its own, which is not a stale one. */
    assert_int_equal(find(reader, "_ZN3old1fEv", UINT64_C(1) << 60, 2).match, PK_UNKNOWN_FUNCTION);
    pk_instr_reader_free(reader);
}

static void a_record_has_its_bitmap_and_values(void **state)
{
    pk_instr_reader *reader = open_text(NULL);
    pk_instr_counts counts;
    pk_symbol by_md5 = pk_hashed(pk_symbol_md5(pk_named("_ZN3old1fEv")));
    assert_ok(pk_instr_find(reader, by_md5, 10, 2, &counts));
    assert_int_equal(counts.counters[1], 900);
    assert_int_equal(counts.bitmap_size, 2);
    assert_int_equal(counts.bitmap[counts.bitmap_stride], 0x80);
    pk_value_sites calls = counts.sites[PK_VALUE_CALL_TARGET];
    assert_int_equal(calls.count, 2);
    assert_memory_equal(calls.sizes, "\0\2", 2);
    assert_int_equal(calls.values[0].value, pk_symbol_md5(pk_named("far")));
    assert_int_equal(calls.values[1].count, 3);

    uint64_t counters[2] = {0};
    assert_int_equal(pk_instr_copy_counters(&counts, counters, 1), 2);
    assert_true(counters[0] == 7 && counters[1] == 0);
    pk_value values[2];
    assert_int_equal(pk_instr_copy_values(&counts, NULL, 0), 2);
    assert_int_equal(pk_instr_copy_values(&counts, values, 2), 2);
    assert_true(values[1].site == 1 && values[1].count == 3 && values[0].count == 40);

    pk_instr_reader_info info = pk_instr_reader_describe(reader);
    assert_int_equal(info.flags, PK_INSTR_IR);
    assert_int_equal(info.summary->max_function_count, 7);
    assert_null(info.context_summary);
    pk_instr_reader_free(reader);
}

static void renamed_functions_are_found(void **state)
{
    pk_input rules = text_input("name 3old 5fresh");
    pk_remapper *remapper;
    assert_ok(pk_remapper_open(&rules, &remapper));
    pk_instr_reader *reader = open_text(remapper);
    assert_int_equal(find(reader, "_ZN5fresh1fEv", 10, 2).counters[0], 7);
    assert_int_equal(find(reader, "_ZN5fresh1fEv", 99, 2).match, PK_HASH_MISMATCH);
    assert_int_equal(find(reader, "_ZN5fresh1gEv", 20, 1).counters[0], 2);
    assert_int_equal(find(reader, "_ZN5fresh1gEv", 21, 1).counters[0], 3);
    assert_int_equal(find(reader, "a.cc;_ZN5freshL1hEv", 30, 1).counters[0], 4);
    assert_int_equal(find(reader, "b.cc;_ZN5freshL1hEv", 30, 1).match, PK_UNKNOWN_FUNCTION);
    pk_instr_reader_free(reader);
    pk_remapper_free(remapper);
}

enum { MANY = 3000 };

struct numbered_name {
    char text[32];
};

static struct numbered_name name_number(size_t number)
{
    struct numbered_name name;
    (void)snprintf(name.text, sizeof name.text, "function%zu", number);
    return name;
}

static void write_many(char *path)
{
    pk_instr_profile *profile;
    assert_ok(pk_instr_new(0, &profile));
    for (uint64_t i = 0; i < MANY; i++) {
        struct numbered_name name = name_number(i);
        assert_ok(pk_instr_add(profile, &(pk_instr_record){name.text, strlen(name.text), .hash = i,
                                                           .counters = &i, .counter_count = 1}));
    }
    assert_int_equal(close(mkstemp(path)), 0);
    pk_output *output;
    assert_ok(pk_output_open(path, &output));
    assert_ok(pk_instr_write(NULL, profile, NULL, output));
    assert_ok(pk_output_commit(output));
    pk_output_free(output);
    pk_instr_free(profile);
}

/* Also asks for as many functions that are absent. */
static pk_error *find_many(void *reader, size_t task, unsigned worker)
{
    for (size_t i = 0; i < 2 * MANY; i++) {
        size_t number = (i + (task * 997)) % (2 * MANY);
        pk_instr_counts counts;
        TRY(pk_instr_find(reader, pk_named(name_number(number).text), number, 1, &counts));
        if (number < MANY ? counts.match != PK_MATCH || counts.counters[0] != number
                          : counts.match != PK_UNKNOWN_FUNCTION)
            return error_new(PK_NOT_FOUND, "wrong answer for %zu", number);
    }
    return NULL;
}

static int open_many(void **state)
{
    char path[] = "/tmp/profkit-test-XXXXXX";
    write_many(path);
    assert_ok(
        pk_instr_reader_open(NULL, &(pk_input){.path = path}, NULL, (pk_instr_reader **)state));
    return unlink(path);
}

static int free_reader(void **state)
{
    pk_instr_reader_free(*state);
    return 0;
}

static void look_ups_allocate_nothing(void **state)
{
    size_t before = allocations;
    assert_int_not_equal(before, 0);
    assert_ok(find_many(*state, 0, 0));
    assert_int_equal(allocations, before);
}

static void a_batch_gives_what_single_look_ups_give(void **state)
{
    enum { BATCH = 41 };
    for (size_t first = 0; first < 2 * MANY; first += 500) {
        struct numbered_name names[BATCH];
        pk_instr_query queries[BATCH];
        pk_instr_counts answers[BATCH];
        for (size_t i = 0; i < BATCH; i++) {
            names[i] = name_number(first + i);
            pk_symbol name = pk_named(names[i].text);
            queries[i] =
                (pk_instr_query){i % 5 ? name : pk_hashed(pk_symbol_md5(name)), first + i, 1};
        }
        assert_ok(pk_instr_find_all(*state, queries, BATCH, answers));
        for (size_t i = 0; i < BATCH; i++) {
            assert_int_equal(answers[i].match, first < MANY ? PK_MATCH : PK_UNKNOWN_FUNCTION);
            assert_true(first >= MANY || answers[i].counters[0] == first + i);
        }
    }
}

static void threads_share_a_reader(void **state)
{
    assert_ok(parallel_for(&(pk_env){.threads = 4}, 4, find_many, *state));
}

static void a_file_cut_while_open_is_an_error(void **state)
{
    char path[] = "/tmp/profkit-test-XXXXXX";
    write_many(path);
    pk_instr_reader *reader;
    assert_ok(pk_instr_reader_open(NULL, &(pk_input){.path = path}, NULL, &reader));
    assert_int_equal(truncate(path, 100), 0);
    assert_error(find_many(reader, 0, 0), PK_IO, "changed while it was being read");
    pk_instr_reader_free(reader);
    assert_int_equal(unlink(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_four_results_are_distinct),
        cmocka_unit_test(a_record_has_its_bitmap_and_values),
        cmocka_unit_test(renamed_functions_are_found),
        cmocka_unit_test_setup_teardown(look_ups_allocate_nothing, open_many, free_reader),
        cmocka_unit_test_setup_teardown(a_batch_gives_what_single_look_ups_give, open_many,
                                        free_reader),
        cmocka_unit_test_setup_teardown(threads_share_a_reader, open_many, free_reader),
        cmocka_unit_test(a_file_cut_while_open_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
