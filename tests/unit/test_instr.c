#include "support.h"

#include "base/output.h"
#include "base/wordwise.h"
#include "formats/chained_table.h"
#include "ops/instr/merge.h"

#include <errno.h>

static bool threads_fail;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    return threads_fail ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}
// NOLINTEND(bugprone-reserved-identifier)

static void vector_loops_equal_scalar_ones(void **state)
{
    enum { COUNT = 72, PERIOD = 24 };
    uint64_t seed = 1;
    for (enum cpu_level level = CPU_BASELINE; level <= cpu_level(); level++) {
        for (size_t count = 0; count < COUNT; count++) {
            uint64_t words[COUNT];
            uint64_t before[COUNT];
            uint64_t sums[COUNT];
            uint64_t bits = 0;
            for (size_t i = 0; i < COUNT; i++) {
                words[i] = next_random(&seed);
                words[i] &= next_random(&seed);
                sums[i] = before[i] = next_random(&seed);
                bits |= i < count ? words[i] : 0;
            }
            words_add(level, sums, words, count);
            for (size_t i = 0; i < COUNT; i++)
                assert_int_equal(sums[i],
                                 i < count ? saturating_add(before[i], words[i]) : before[i]);
            assert_int_equal(words_or(level, words, count), bits);

            memcpy(sums, before, sizeof sums);
            uint64_t bit = UINT64_C(1) << next_random(&seed) % 64;
            sums[count] ^= bit;
            assert_int_equal(words_match(level, sums, before, COUNT, words, PERIOD),
                             !(words[count % PERIOD] & bit));
        }
    }
}

static void assert_first_record(const pk_instr_profile *profile, const char *name, uint64_t count)
{
    pk_instr_record record = {0};
    assert_true(pk_instr_get(profile, 0, &record));
    assert_true(str_equal((struct str){record.name, record.name_size}, str_of(name)));
    assert_memory_equal(record.counters, &count, sizeof count);
}

static void a_built_profile_round_trips(void **state)
{
    SCOPED(instr_profile_release) pk_instr_profile *built = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *loaded = NULL;
    assert_ok(pk_instr_new(PK_INSTR_IR, &built));
    pk_value call = {pk_name_key("jit", 3), 4, PK_VALUE_CALL_TARGET, 1};
    pk_instr_record record = {.name = "jit",
                              .name_size = 3,
                              .counters = (uint64_t[]){5},
                              .counter_count = 1,
                              .values = &call,
                              .value_count = 1};
    assert_error(pk_instr_add(built, &record), PK_INVALID_ARGUMENT, "site_counts");
    record.site_counts[PK_VALUE_CALL_TARGET] = 2;
    assert_ok(pk_instr_add(built, &record));
    assert_ok(pk_instr_add(built, &record));

    pk_output *output;
    pk_input input = {0};
    assert_ok(pk_output_open_memory(&output));
    assert_ok(pk_instr_write(NULL, built, NULL, output));
    input.data = pk_output_data(output, &input.size);
    assert_ok(pk_instr_load(NULL, &input, &loaded));
    pk_output_free(output);
    assert_first_record(loaded, "jit", 10);
    assert_true(pk_instr_get(loaded, 0, &record) && !pk_instr_get(loaded, 1, &record));
    call.count = 8;
    assert_memory_equal(record.values, &call, sizeof call);
    size_t size;
    assert_memory_equal(pk_instr_name_of(loaded, call.value, &size), "jit", 3);
}

static void a_merge_goes_on_after_a_result_and_without_threads(void **state)
{
    pk_input inputs[] = {text_input("f\n1\n1\n2\n"), text_input("f\n1\n1\n3\n")};
    SCOPED(instr_profile_release) pk_instr_profile *first = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *second = NULL;
    pk_instr_merge *merge;
    threads_fail = true;
    assert_ok(pk_instr_merge_new(&(pk_env){.threads = 4}, NULL, &merge));
    assert_ok(pk_instr_merge_add(merge, inputs, 2));
    assert_ok(pk_instr_merge_result(merge, &first));
    threads_fail = false;
    assert_ok(pk_instr_merge_add_profile(merge, first, 10));
    assert_ok(pk_instr_merge_result(merge, &second));
    assert_error(pk_instr_merge_add(merge, &(pk_input){.path = "/absent/file"}, 1), PK_NOT_FOUND,
                 "/absent/file");
    assert_error(pk_instr_merge_add(merge, inputs, 1), PK_INVALID_ARGUMENT, "has failed");
    pk_instr_merge_free(merge);
    assert_first_record(first, "f", 5);
    assert_first_record(second, "f", 55);
}

static void options_from_a_newer_caller_are_refused_only_if_set(void **state)
{
    struct {
        pk_instr_merge_options known;
        uint64_t added;
    } newer = {.known.size = sizeof newer};
    pk_instr_merge *merge;
    assert_ok(pk_instr_merge_new(NULL, &newer.known, &merge));
    pk_instr_merge_free(merge);
    newer.added = 1;
    assert_error(pk_instr_merge_new(NULL, &newer.known, &merge), PK_UNSUPPORTED, "newer");
}

static void write_and_load(const pk_instr_profile *profile, uint32_t target_llvm,
                           pk_instr_profile **loaded)
{
    SCOPED(output_release) pk_output *output = NULL;
    assert_ok(pk_output_open_memory(&output));
    assert_ok(pk_instr_write(
        NULL, profile,
        &(pk_instr_write_options)PK_OPTIONS(pk_instr_write_options, .target_llvm = target_llvm),
        output));
    pk_input input = {0};
    input.data = pk_output_data(output, &input.size);
    assert_ok(pk_instr_load(NULL, &input, loaded));
}

static void a_bitmap_added_to_an_old_profile_is_written(void **state)
{
    SCOPED(instr_profile_release) pk_instr_profile *old = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *loaded = NULL;
    SCOPED(instr_profile_release) pk_instr_profile *extended = NULL;
    pk_instr_record record = {
        .name = "b", .name_size = 1, .counters = (uint64_t[]){5}, .counter_count = 1};
    assert_ok(pk_instr_new(PK_INSTR_IR, &old));
    assert_ok(pk_instr_add(old, &record));
    write_and_load(old, 14, &loaded);
    record.name = "a";
    record.bitmap = (const uint8_t *)"xyz";
    record.bitmap_size = 3;
    assert_ok(pk_instr_add(loaded, &record));
    write_and_load(loaded, 0, &extended);
    size_t bitmap_bytes = 0;
    for (size_t i = 0; pk_instr_get(extended, i, &record); i++)
        bitmap_bytes += record.bitmap_size;
    assert_int_equal(bitmap_bytes, 3);
}

static void a_bucket_too_full_for_its_count_is_refused(void **state)
{
    enum { COUNT = UINT16_MAX + 1 };
    static uint64_t keys[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        keys[i] = i << 32;
    SCOPED(chained_table_free) struct chained_table table = {0};
    assert_error(chained_table_plan(NULL, &table, keys, COUNT), PK_LIMIT, "one bucket");
}

static void flags_come_from_the_caller_or_the_file(void **state)
{
    pk_instr_profile *profile;
    assert_ok(pk_instr_new(PK_INSTR_IR | PK_INSTR_TEMPORAL, &profile));
    assert_true(pk_instr_flags(profile) == (PK_INSTR_IR | PK_INSTR_TEMPORAL));
    pk_instr_free(profile);
    const pk_input input = text_input(":csir\n:entry_first\nf\n1\n1\n5\n");
    assert_ok(pk_instr_load(NULL, &input, &profile));
    assert_true(pk_instr_flags(profile) ==
                (PK_INSTR_IR | PK_INSTR_CONTEXT_SENSITIVE | PK_INSTR_ENTRY_FIRST));
    pk_instr_free(profile);
    assert_error(pk_instr_new(1, &profile), PK_INVALID_ARGUMENT, "flags");
}

static void added_records_have_their_names_beside_loaded_ones(void **state)
{
    pk_instr_profile *profile;
    const pk_input input = text_input("loaded\n1\n1\n5\n");
    assert_ok(pk_instr_load(NULL, &input, &profile));
    const char *const names[] = {"loaded", "first", "second"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t size = strlen(names[i]);
        uint64_t key = pk_name_key(names[i], size);
        pk_instr_record record = {names[i], size, .counters = &key, .counter_count = 1};
        if (i) {
            assert_null(pk_instr_name_of(profile, key, &size));
            assert_ok(pk_instr_add(profile, &record));
        }
        assert_memory_equal(pk_instr_name_of(profile, key, &size), names[i], strlen(names[i]));
        assert_true(pk_instr_get(profile, i, &record));
        assert_int_equal(record.name_size, size);
        assert_memory_equal(record.name, names[i], size);
    }
    pk_instr_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_loops_equal_scalar_ones),
        cmocka_unit_test(a_built_profile_round_trips),
        cmocka_unit_test(added_records_have_their_names_beside_loaded_ones),
        cmocka_unit_test(flags_come_from_the_caller_or_the_file),
        cmocka_unit_test(a_bitmap_added_to_an_old_profile_is_written),
        cmocka_unit_test(a_bucket_too_full_for_its_count_is_refused),
        cmocka_unit_test(a_merge_goes_on_after_a_result_and_without_threads),
        cmocka_unit_test(options_from_a_newer_caller_are_refused_only_if_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
