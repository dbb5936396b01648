#include "support.h"

#include "base/arena.h"
#include "base/cursor.h"
#include "base/distribute.h"
#include "base/md5.h"
#include "base/names.h"
#include "base/path.h"
#include "base/per_worker.h"
#include "base/text_chunks.h"
#include "base/u64_map.h"
#include "model/summary.h"

#include <inttypes.h>
#include <stdio.h>

static void md5_matches_rfc_1321(void **state)
{
    assert_int_equal(md5_key(STR("")), __builtin_bswap64(0xd41d8cd98f00b204));
    assert_int_equal(md5_key(STR("abc")), __builtin_bswap64(0x900150983cd24fb0));
    assert_int_equal(md5_key(STR("1234567890123456789012345678901234567890"
                                 "1234567890123456789012345678901234567890")),
                     __builtin_bswap64(0x57edf4a22be3c955));
}

static void vector_md5_equals_scalar_at_every_length(void **state)
{
    enum { COUNT = 300 };
    char bytes[2 * COUNT];
    struct str texts[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)next_random(&seed);
    for (size_t i = 0; i < COUNT; i++)
        texts[i] = (struct str){bytes + i, i * 7 % COUNT};
    for (enum cpu_level level = CPU_BASELINE; level <= cpu_level(); level++) {
        uint64_t keys[COUNT];
        md5_keys_at_level(level, texts, COUNT, keys);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(keys[i], md5_key(texts[i]));
    }
}

static void numbers_round_trip(void **state)
{
    uint64_t seed = 2;
    for (unsigned i = 0; i < 2000; i++) {
        uint64_t value = i ? next_random(&seed) >> i % 64 : UINT64_MAX;
        char ours[32];
        char expected[32];
        *put_decimal(ours, value) = '\0';
        (void)snprintf(expected, sizeof expected, "%" PRIu64, value);
        assert_string_equal(ours, expected);
        uint64_t parsed = 0;
        assert_true(str_to_u64(str_of(ours), &parsed));
        assert_int_equal(parsed, value);

        size_t size = (size_t)(put_uleb(ours, value) - ours);
        struct cursor whole = cursor_over(ours, size);
        struct cursor cut = cursor_over(ours, size - 1);
        assert_int_equal(cursor_uleb(&whole), value);
        assert_int_equal(cursor_uleb(&cut), 0);
        assert_true(cut.failed && !whole.failed);
    }
    uint64_t parsed;
    assert_false(str_to_u64(STR("18446744073709551616"), &parsed));
}

static void keyed_sort_is_stable(void **state)
{
    uint64_t seed = 3;
    for (size_t count = 1; count < 40000; count *= 3) {
        AUTO_FREE struct keyed *items = NEW_ARRAY(struct keyed, count);
        for (size_t i = 0; i < count; i++)
            items[i] = (struct keyed){next_random(&seed) >> next_random(&seed) % 64, i};
        assert_true(sort_keyed(items, count));
        for (size_t i = 1; i < count; i++)
            assert_true(items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].value < items[i].value));
    }
}

static void text_sort_is_bytewise_and_stable(void **state)
{
    enum { COUNT = 20000, LONGEST = 40 };
    SCOPED(arena_free) struct arena arena = {0};
    struct str *texts = ARENA_ARRAY(&arena, struct str, COUNT);
    uint32_t *order = ARENA_ARRAY(&arena, uint32_t, COUNT);
    uint64_t seed = 4;
    for (uint32_t i = 0; i < COUNT; i++) {
        char *text = ARENA_ZEROED(&arena, char, LONGEST);
        for (int changes = 0; changes < 2; changes++)
            text[next_random(&seed) % LONGEST] = (char)(next_random(&seed) % 2 ? 0xff : 1);
        texts[i] = (struct str){text, next_random(&seed) % LONGEST};
        order[i] = i;
    }
    assert_ok(sort_by_text(&(pk_env){.threads = 3}, order, COUNT, texts));
    for (size_t i = 1; i < COUNT; i++) {
        int relation = str_compare(texts[order[i - 1]], texts[order[i]]);
        assert_true(relation < 0 || (relation == 0 && order[i - 1] < order[i]));
    }
}

static void colliding_names_stay_apart(void **state)
{
    SCOPED(names_free) struct names names = {0};
    name_id first;
    name_id second;
    assert_ok(names_intern(&names, STR("a"), 7, NULL, &first));
    assert_ok(names_intern(&names, STR("b"), 7, NULL, &second));
    assert_int_not_equal(first, second);
    assert_int_equal(names_find(&names, STR("b"), 7), second);
    assert_int_equal(names_find_key(&names, 7), first);
    assert_int_equal(names_find_key(&names, 8), NO_NAME);
}

static pk_error *fail_from_50(void *context, size_t index, unsigned worker)
{
    return index >= 50 ? error_new(PK_IO, "task %zu", index) : NULL;
}

static pk_error *expect_in_order(void *context, size_t index, unsigned worker)
{
    size_t *next = context;
    return (*next)++ == index ? NULL : error_new(PK_IO, "out of order");
}

static void the_first_failure_wins_on_any_schedule(void **state)
{
    for (uint32_t threads = 1; threads < 9; threads++) {
        size_t next = 0;
        assert_error(parallel_pipeline(&(pk_env){.threads = threads}, 99, fail_from_50,
                                       expect_in_order, &next),
                     PK_IO, "task 50");
        assert_int_equal(next, 50);
    }
}

static void a_message_stays_on_one_line(void **state)
{
    pk_error *error = error_remedy(error_new(PK_MALFORMED, "found '%s'", "a\n\033b"), "retry");
    error = error_in_file(error_at_line(error_headline(error, "bad"), 3), "f");
    assert_error(error, PK_MALFORMED, "f: bad: line 3: found 'a\\x0a\\x1bb'; retry");
}

static void a_summary_total_saturates(void **state)
{
    SCOPED(summary_builder_free) struct summary_builder builder = {0};
    summary_add(&builder, UINT64_MAX - 2);
    summary_add(&builder, 8);
    pk_summary summary;
    assert_ok(summary_finish(&builder, NULL, 0, &summary));
    assert_int_equal(summary.total_count, UINT64_MAX);
    assert_int_equal(summary.cutoffs[0].counts, 1);
}

static void per_worker_items_are_apart_and_survive_growth(void **state)
{
    PER_WORKER(uint64_t) sums = {0};
    FOR_EACH_WORKER (sum, &sums)
        fail();
    assert_true(per_worker_reserve(&sums, &(pk_env){.threads = 2}));
    *per_worker_at(&sums, 1) = 7;
    assert_true(per_worker_reserve(&sums, &(pk_env){.threads = 5}));
    unsigned seen = 0;
    FOR_EACH_WORKER (sum, &sums) {
        assert_int_equal((uintptr_t)sum % FALSE_SHARING_SPAN, 0);
        assert_int_equal(*sum, seen++ == 1 ? 7 : 0);
    }
    assert_int_equal(seen, 5);
    per_worker_free(&sums, (void));
}

static void counting_sort_is_stable_and_drops_other_keys(void **state)
{
    const uint32_t keys[] = {2, 0, NO_INDEX, 2, 0, 3};
    SCOPED(distribution_free) struct distribution groups = {0};
    assert_ok(counting_sort(keys, sizeof *keys, COUNT_OF(keys), 4, &groups));
    const uint32_t items[] = {1, 4, 0, 3, 5}, starts[] = {0, 2, 2, 4, 5};
    assert_memory_equal(groups.items, items, sizeof items);
    assert_memory_equal(groups.starts, starts, sizeof starts);
}

static bool starts_paragraph(struct str previous_line, struct str line)
{
    return !previous_line.size && str_equal(line, STR("a"));
}

static void text_is_cut_only_where_the_predicate_allows(void **state)
{
    char text[20000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = next_random(&seed) % 3 ? 'a' : '\n';
    SCOPED(input_file_close) struct input_file file = {0};
    assert_ok(input_file_open(&file, &(pk_input){.data = text, .size = sizeof text}));
    SCOPED(text_chunks_free) struct text_chunks chunks = {0};
    assert_ok(text_chunks_cut(NULL, &file, 50, starts_paragraph, &chunks));
    assert_in_range(chunks.count, 100, 400);
    assert_int_equal(chunks.starts[chunks.count], sizeof text);
    uint64_t expected_line = 1, line;
    for (size_t i = 1; i < chunks.count; i++) {
        assert_memory_equal(text + chunks.starts[i] - 2, "\n\na\n", 4);
        for (uint64_t at = chunks.starts[i - 1]; at < chunks.starts[i]; at++)
            expected_line += text[at] == '\n';
        assert_ok(text_line_number(&file, chunks.starts[i], &line));
        assert_int_equal(line, expected_line);
    }
}

static void paths_are_joined_by_the_rules_of_their_root(void **state)
{
    static const char *const cases[][3] = {
        {"/a//b/", "../../../c/./d\\e", "/c/d\\e"},
        {"", "a/../../b/", "../b"},
        {"C:\\project\\build", "../src\\a.c", "C:\\project\\src\\a.c"},
        {"C:/build", "..\\..\\a.c", "C:/a.c"},
        {"\\\\server\\share\\build", "../a.c", "\\\\server\\share\\a.c"},
    };
    SCOPED(buffer_free) struct buffer joined = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        path_join_normalized(&joined, str_of(cases[i][0]), str_of(cases[i][1]));
        assert_string_equal(joined.data, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(md5_matches_rfc_1321),
        cmocka_unit_test(vector_md5_equals_scalar_at_every_length),
        cmocka_unit_test(numbers_round_trip),
        cmocka_unit_test(keyed_sort_is_stable),
        cmocka_unit_test(text_sort_is_bytewise_and_stable),
        cmocka_unit_test(colliding_names_stay_apart),
        cmocka_unit_test(the_first_failure_wins_on_any_schedule),
        cmocka_unit_test(a_message_stays_on_one_line),
        cmocka_unit_test(per_worker_items_are_apart_and_survive_growth),
        cmocka_unit_test(counting_sort_is_stable_and_drops_other_keys),
        cmocka_unit_test(text_is_cut_only_where_the_predicate_allows),
        cmocka_unit_test(paths_are_joined_by_the_rules_of_their_root),
        cmocka_unit_test(a_summary_total_saturates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
