/* The algorithms beneath `gen`, against plain versions of them. */
#include "support.h"

#include "formats/perf/placements.h"
#include "formats/perf/script_branch.h"
#include "object/instruction.h"
#include "ops/gen/counts/counts.h"
#include "ops/gen/counts/paths.h"
#include "ops/gen/preinline/call_order.h"

#include <inttypes.h>
#include <stdio.h>

enum { ROUNDS = 2000, LONGEST = 24 };

static size_t drop_repeats_plainly(uint32_t *items, size_t count, size_t longest)
{
    for (size_t period = 1; period <= longest; period++) {
        for (size_t at = 0; at + (2 * period) <= count;) {
            if (memcmp(items + at, items + at + period, period * sizeof *items) != 0) {
                at++;
                continue;
            }
            count -= period;
            memmove(items + at, items + at + period, (count - at) * sizeof *items);
        }
    }
    return count;
}

static void test_recursion_is_compressed(void **state)
{
    uint64_t seed = 1;
    SCOPED(paths_free) struct paths paths = {0};
    AUTO_FREE path_items found = {0};
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t items[LONGEST];
        size_t count = next_random(&seed) % LONGEST;
        path_id path = EMPTY_PATH;
        for (size_t i = 0; i < count; i++) {
            items[i] = (uint32_t)(next_random(&seed) % 3);
            assert_ok(paths_extend(&paths, &path, items[i]));
        }
        struct path_limits limits = {(uint32_t)(next_random(&seed) % 8),
                                     (uint32_t)(next_random(&seed) % LONGEST)};
        assert_ok(paths_shorten(&paths, &path, limits));
        assert_ok(paths_items(&paths, path, &found));
        count = drop_repeats_plainly(items, count, limits.repeat);
        assert_int_equal(found.count, MIN(count, limits.depth));
        for (size_t i = 0; i < found.count; i++)
            assert_int_equal(found.items[i], items[count - found.count + i]);
    }
}

static int compare_counts(const void *left, const void *right)
{
    const struct count *a = left, *b = right;
    if (a->owner != b->owner)
        return COMPARE(a->owner, b->owner);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void test_counts_are_summed_on_many_threads(void **state)
{
    enum { COUNT = 30000 };
    const uint32_t new_owners[] = {7, 2, 7};
    uint64_t seed = 5;
    SCOPED(counts_free) struct counts counts = {0};
    AUTO_FREE struct count *plain = NEW_ARRAY(struct count, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t bits = (uint32_t)next_random(&seed);
        plain[i] = (struct count){bits % 3, i % 2 ? 9 : (bits >> 8) % 500, (bits >> 20) % 30, i};
        assert_true(vec_push(&counts.ranges, plain[i]));
        plain[i].owner = new_owners[plain[i].owner];
    }
    assert_ok(counts_sort_and_sum_as(&(const pk_env){.threads = 3}, &counts, new_owners));
    qsort(plain, COUNT, sizeof *plain, compare_counts);
    size_t next = 0;
    for (const struct count *item = counts.ranges.items;
         item < counts.ranges.items + counts.ranges.count; item++) {
        uint64_t sum = 0;
        while (next < COUNT && compare_counts(&plain[next], item) == 0)
            sum += plain[next++].count;
        assert_int_equal(item->count, sum);
    }
    assert_int_equal(next, COUNT);
}

static void test_run_counts_are_the_sum_of_their_ranges(void **state)
{
    uint64_t seed = 2;
    SCOPED(run_counts_free) struct run_counts runs = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct count ranges[5];
        uint64_t sums[2 * LONGEST] = {0};
        for (size_t i = 0; i < COUNT_OF(ranges); i++) {
            code_pos from = (code_pos)(next_random(&seed) % LONGEST);
            code_pos to = from + (code_pos)(next_random(&seed) % LONGEST);
            ranges[i] = (struct count){0, from, to, next_random(&seed) >> (round % 4)};
            for (code_pos pos = from; pos <= to; pos++)
                sums[pos] = saturating_add(sums[pos], ranges[i].count);
        }
        assert_ok(run_counts_of(&runs, (struct count_slice){ranges, COUNT_OF(ranges)}));
        uint64_t count = 0;
        for (size_t pos = 0, next = 0; pos < COUNT_OF(sums); pos++) {
            if (next < runs.steps.count && runs.steps.items[next].start == pos)
                count = runs.steps.items[next++].count;
            assert_int_equal(count, sums[pos]);
        }
    }
}

static void test_callers_come_first(void **state)
{
    /* 3 calls into the cycle 0 -> 1 -> 2 -> 0, whose lightest call is that from 0. */
    const struct call_edge edges[] = {{0, 1, 1}, {1, 2, 9}, {2, 0, 8}, {2, 4, 1}, {3, 0, 1}};
    uint32_t order[5];
    assert_ok(order_callers_first(edges, COUNT_OF(edges), COUNT_OF(order), true, order));
    assert_memory_equal(order, ((const uint32_t[]){3, 1, 2, 0, 4}), sizeof order);
    assert_ok(order_callers_first(edges, COUNT_OF(edges), COUNT_OF(order), false, order));
    assert_memory_equal(order, ((const uint32_t[]){3, 0, 1, 2, 4}), sizeof order);
}

static void test_instructions(void **state)
{
    const struct {
        enum architecture machine;
        enum instruction_kind kind;
        struct str code;
        int64_t target;
    } cases[] = {
        {ARCH_X86_64, INSTRUCTION_CALL, STR("\xe8\xf0\xff\xff\xff"), -11},
        {ARCH_X86_64, INSTRUCTION_CALL, STR("\x41\xff\xd3"), 0},
        {ARCH_X86_64, INSTRUCTION_CONDITIONAL_JUMP, STR("\x75\x10"), 18},
        {ARCH_X86_64, INSTRUCTION_INDIRECT_JUMP, STR("\x3e\xff\xe0"), 0},
        {ARCH_X86_64, INSTRUCTION_RETURN, STR("\xf3\xc3"), 0},
        {ARCH_AARCH64, INSTRUCTION_JUMP, STR("\xff\xff\xff\x17"), -4},
        {ARCH_AARCH64, INSTRUCTION_CALL, STR("\x02\x00\x00\x94"), 8},
        {ARCH_AARCH64, INSTRUCTION_CONDITIONAL_JUMP, STR("\xc1\xff\xff\x54"), -8}, /* b.ne */
        {ARCH_AARCH64, INSTRUCTION_CONDITIONAL_JUMP, STR("\xe0\xff\x07\x36"), -4}, /* tbz */
        {ARCH_AARCH64, INSTRUCTION_CALL, STR("\x01\x08\x3f\xd7"), 0},              /* blraa */
        {ARCH_AARCH64, INSTRUCTION_RETURN, STR("\xff\x0b\x5f\xd6"), 0},            /* retaa */
        {ARCH_AARCH64, INSTRUCTION_PLAIN, STR("\x1f\x20\x03\xd5"), 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instruction found = instruction_decoder_for(cases[i].machine)(cases[i].code);
        assert_true(found.is_valid);
        assert_int_equal(found.size, cases[i].code.size);
        assert_int_equal(found.kind, cases[i].kind);
        assert_int_equal(found.target, cases[i].target);
    }
    assert_false(instruction_decoder_for(ARCH_X86_64)(STR("\xe8\x00")).is_valid);
}

static void test_both_branch_parsers_agree(void **state)
{
    uint64_t seed = 3;
    int taken = 0;
    for (int round = 0; round < 20 * ROUNDS; round++) {
        char line[128];
        uint64_t from = next_random(&seed) >> (round % 64), to = next_random(&seed) >> (round % 61);
        int size = snprintf(line, sizeof line,
                            "0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/%.*s  0x1/0x2/P/-/-/0  0x3/0x4/M",
                            from, to, round % 19, "0/COND/NON_SPEC_CORRECT");
        if (round % 3)
            line[next_random(&seed) % (unsigned)size] = (char)next_random(&seed);
        struct str fast = {line, (size_t)size}, slow = fast;
        struct perf_branch by_word, by_byte;
        if (!take_usual_branch(&fast, &by_word))
            continue;
        taken++;
        assert_true(take_branch(&slow, &by_byte));
        assert_int_equal(fast.size, slow.size);
        assert_memory_equal(&by_word, &by_byte, sizeof by_word);
    }
    assert_true(taken > 10 * ROUNDS);
}

static void test_placements_keep_their_versions(void **state)
{
    enum { VERSIONS = 300, SLOTS = 64 };
    uint64_t seed = 7;
    SCOPED(placements_free) struct placements placements = {0};
    placement_set sets[VERSIONS] = {NO_PLACEMENTS};
    static uint32_t plain[VERSIONS][SLOTS]; /* the version that placed each slot, or 0 */
    for (uint32_t version = 1; version < VERSIONS; version++) {
        size_t older = version - 1 - (next_random(&seed) % MIN(version, 2));
        uint64_t start = next_random(&seed) % SLOTS, end = start + 1 + (next_random(&seed) % 3);
        sets[version] = sets[older];
        memcpy(plain[version], plain[older], sizeof *plain);
        for (uint64_t slot = start; slot < MIN(end, SLOTS); slot++)
            plain[version][slot] = slot == start ? version : 0;
        struct placement added = {start, start + 1, .pid = version};
        assert_ok(placements_replace(&placements, &sets[version], start, end, &added, 1));
    }
    for (size_t version = 0; version < VERSIONS; version++) {
        for (uint32_t slot = SLOTS, next = 0; slot--;) {
            next = plain[version][slot] ? plain[version][slot] : next;
            const struct placement *found = placements_from(&placements, sets[version], slot);
            assert_int_equal(found ? found->pid : 0, next);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recursion_is_compressed),
        cmocka_unit_test(test_counts_are_summed_on_many_threads),
        cmocka_unit_test(test_run_counts_are_the_sum_of_their_ranges),
        cmocka_unit_test(test_callers_come_first),
        cmocka_unit_test(test_instructions),
        cmocka_unit_test(test_placements_keep_their_versions),
        cmocka_unit_test(test_both_branch_parsers_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
