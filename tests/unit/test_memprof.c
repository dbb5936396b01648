#include "support.h"

#include "base/blake3.h"
#include "base/output.h"
#include "ops/instr/merge.h"

/* Counts down to the allocation that fails; 0 lets all succeed. */
static size_t allocations_left;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
#define FAIL_IN_TURN(function, parameters, arguments)                                              \
    void *__real_##function parameters;                                                            \
    void *__wrap_##function parameters;                                                            \
    void *__wrap_##function parameters                                                             \
    {                                                                                              \
        return allocations_left && !--allocations_left ? NULL : __real_##function arguments;       \
    }
/* Defines __wrap_malloc, __wrap_calloc and __wrap_realloc. */
FAIL_IN_TURN(malloc, (size_t size), (size))
FAIL_IN_TURN(calloc, (size_t count, size_t size), (count, size))
FAIL_IN_TURN(realloc, (void *block, size_t size), (block, size))
/* NOLINTEND(bugprone-reserved-identifier) */

static const pk_env env = {.threads = 1};
static const char yaml[] =
    "HeapProfileRecords:\n"
    "- GUID: f\n"
    "  AllocSites:\n"
    "  - Callstack:\n"
    "    - {Function: f, LineOffset: 1, Column: 2, IsInlineFrame: false}\n"
    "    - {Function: main, LineOffset: 3, Column: 4, IsInlineFrame: false}\n"
    "    MemInfoBlock: {AllocCount: 2, TotalSize: 64}\n"
    "  CallSites:\n"
    "  - Frames:\n"
    "    - {Function: main, LineOffset: 3, Column: 4, IsInlineFrame: false}\n"
    "    CalleeGuids: [g]\n"
    "DataAccessProfiles:\n"
    "  SampledRecords:\n"
    "  - Symbol: table\n"
    "    AccessCount: 9\n"
    "    Locations:\n"
    "    - {FileName: a.c, Line: 7}\n"
    "  KnownColdSymbols: [unused]\n"
    "  KnownColdStrHashes: [1]\n";

/* The published vectors, whose input counts up modulo 251. */
static void blake3_matches_its_test_vectors(void **state)
{
    uint8_t input[3073];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)(i % 251);
    assert_int_equal(__builtin_bswap64(blake3_key(input, 0)), 0xaf1349b9f5f9a1a6);
    assert_int_equal(__builtin_bswap64(blake3_key(input, 1024)), 0x42214739f095a406);
    assert_int_equal(__builtin_bswap64(blake3_key(input, 1025)), 0xd00278ae47eb27b3);
    assert_int_equal(__builtin_bswap64(blake3_key(input, 3073)), 0x7124b49501012f81);
}

/* Writes the first result only after the merge has gone on, which must not change it. */
static pk_error *write_early_result(uint32_t version, pk_output *output)
{
    pk_memprof_options memprof =
        PK_OPTIONS(pk_memprof_options, .version = version, .random_seed = 1);
    pk_instr_merge_options options = PK_OPTIONS(pk_instr_merge_options, .memprof = &memprof);
    pk_input inputs[] = {text_input(yaml), text_input(yaml)};
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_merge_new(&env, &options, &merge));
    TRY(pk_instr_merge_add(merge, inputs, 2));
    TRY(pk_instr_merge_result(merge, &profile));
    TRY(pk_instr_merge_add(merge, inputs, 1));
    return pk_instr_write(&env, profile, NULL, output);
}

static pk_input input_of(const pk_output *output)
{
    pk_input input = {.path = "indexed"};
    input.data = pk_output_data(output, &input.size);
    return input;
}

static pk_error *count_allocations(const pk_input *input, size_t *count)
{
    SCOPED(output_release) pk_output *listing = NULL;
    TRY(pk_output_open_memory(&listing));
    TRY(pk_memprof_show(&env, input, NULL, listing));
    struct lines lines = {0};
    lines.rest.data = pk_output_data(listing, &lines.rest.size);
    *count = 0;
    for (struct str line; lines_next(&lines, &line);)
        *count += str_ends_with(line, STR("Callstack:"));
    return NULL;
}

static pk_error *merge_and_count(uint32_t version, size_t *count)
{
    SCOPED(output_release) pk_output *indexed = NULL;
    TRY(pk_output_open_memory(&indexed));
    TRY(write_early_result(version, indexed));
    pk_input input = input_of(indexed);
    return count_allocations(&input, count);
}

static void each_allocation_may_fail(void **state)
{
    for (uint32_t version = 2; version <= 4; version++) {
        for (size_t failing = 1, left = 0; !left; failing++) {
            size_t count = 0;
            allocations_left = failing;
            pk_error *error = merge_and_count(version, &count);
            left = allocations_left;
            allocations_left = 0;
            if (error && !left) {
                assert_error(error, PK_NO_MEMORY, "out of memory");
            } else {
                assert_ok(error);
                assert_int_equal(count, 2);
            }
        }
    }
}

static void damage_gives_an_error_or_all_allocations(void **state)
{
    for (uint32_t version = 2; version <= 4; version++) {
        pk_output *indexed;
        assert_ok(pk_output_open_memory(&indexed));
        assert_ok(write_early_result(version, indexed));
        pk_input whole = input_of(indexed);
        uint8_t *bytes = (uint8_t *)whole.data;
        for (size_t bit = 0; bit < 8 * whole.size; bit++) {
            pk_input input = whole;
            uint8_t flip = (uint8_t)(bit % 8 ? 1U << bit % 8 : 0);
            input.size = flip ? whole.size : bit / 8;
            bytes[bit / 8] ^= flip;
            size_t count = 2;
            pk_error_free(count_allocations(&input, &count));
            assert_int_equal(count, 2);
            bytes[bit / 8] ^= flip;
        }
        pk_output_free(indexed);
    }
}

static void a_loaded_profile_joins_a_merge_with_the_full_schema(void **state)
{
    SCOPED(output_release) pk_output *indexed = NULL;
    assert_ok(pk_output_open_memory(&indexed));
    assert_ok(write_early_result(4, indexed));
    pk_input input = input_of(indexed);
    pk_memprof_options memprof = PK_OPTIONS(pk_memprof_options, .full_schema = true);
    pk_instr_merge_options options = PK_OPTIONS(pk_instr_merge_options, .memprof = &memprof);
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *brief = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *sum = NULL;
    assert_ok(pk_instr_load(&env, &input, &brief));
    assert_ok(pk_instr_merge_new(&env, &options, &merge));
    assert_ok(pk_instr_merge_add_profile(merge, brief, 1));
    assert_ok(pk_instr_merge_add(merge, &input, 1));
    assert_ok(pk_instr_merge_result(merge, &sum));
    assert_int_equal(sum->memprof->context_stacks.count, 4);
    for (size_t i = 0; i < 4; i++) {
        struct memprof_block block;
        memprof_stats(sum->memprof, i, &block);
        assert_int_equal(memprof_get(&block, MEMPROF_TOTAL_SIZE), 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blake3_matches_its_test_vectors),
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(a_loaded_profile_joins_a_merge_with_the_full_schema),
        cmocka_unit_test(damage_gives_an_error_or_all_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
