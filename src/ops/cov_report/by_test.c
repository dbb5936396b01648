#include "ops/cov_report/by_test.h"

#include "base/search.h"
#include "ops/coverage/lcov/records.h"

void test_scratch_free(struct test_scratch *scratch)
{
    vec_free(&scratch->runs);
    vec_free(&scratch->bounds);
    vec_free(&scratch->starts);
    vec_free(&scratch->members);
    vec_free(&scratch->tested);
    hash_index_free(&scratch->set_index);
}

static const struct test_lines *first_test(struct tested_file file)
{
    return file.tests->lines.items + file.tests->file_starts[file.listing->file];
}

static const struct test_lines *end_of_tests(struct tested_file file)
{
    return file.tests->lines.items + file.tests->file_starts[file.listing->file + 1];
}

/* Excluded lines are no test's. */
static pk_error *decode(struct tested_file file, const struct test_lines *lines)
{
    const pk_listing *listing = &file.listing->data;
    return test_lines_decode(lines, listing->lines, listing->line_run_count, &file.scratch->runs);
}

pk_error *name_tests_for_lcov(const struct tests *tests, struct arena *arena, struct str **names)
{
    SCOPED(u64_map_free) struct u64_map uses = {0};
    SCOPED(buffer_free) struct buffer name = {0};
    TRY_ALLOC(*names = ARENA_ARRAY(arena, struct str, tests->names.count));
    for (size_t i = 0; i < tests->names.count; i++) {
        name.size = 0;
        for (const char *at = tests->names.items[i]; *at; at++)
            buffer_char(&name,
                        is_digit(*at) || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') ? *at : '_');
        for (uint64_t earlier = 1; earlier;) {
            uint64_t *times = u64_map_insert(&uses, hash_bytes(name.data, name.size), 0);
            TRY_ALLOC(times && !name.failed);
            if ((earlier = (*times)++))
                buffer_printf(&name, "_%u", (unsigned)earlier + 1);
        }
        (*names)[i] = (struct str){arena_copy(arena, name.data, name.size), name.size};
        TRY_ALLOC((*names)[i].data);
    }
    return NULL;
}

pk_error *write_lcov_tests(struct buffer *to, struct tested_file file, struct str path,
                           const struct str *names)
{
    const line_runs *runs = &file.scratch->runs;
    for (const struct test_lines *lines = first_test(file); lines < end_of_tests(file); lines++) {
        TRY(decode(file, lines));
        if (!runs->count)
            continue;
        pk_tally tally = {0};
        for (size_t i = 0; i < runs->count; i++)
            tally_add(&tally, runs->items[i].last - runs->items[i].first + 1, true);
        lcov_put_line(to, STR("TN:"), names[lines->test]);
        lcov_put_line(to, STR("SF:"), path);
        lcov_put_lines(to, runs->items, runs->count);
        lcov_put_tally(to, STR("LF:"), STR("LH:"), tally);
        buffer_c_str(to, "end_of_record\n");
    }
    return NULL;
}

/* Equal sets share their array, and neighbouring lines with one set are joined. */
static pk_error *add_set(struct test_scratch *scratch, struct tested_lines lines)
{
    __typeof__(scratch->tested) *tested = &scratch->tested;
    size_t size = lines.test_count * sizeof *lines.tests;
    uint64_t hash = hash_bytes(lines.tests, size);
    uint32_t at;
    TRY_ALLOC(hash_index_reserve(&scratch->set_index, 1));
    if (HASH_FIND(&scratch->set_index, hash, at,
                  tested->items[at].test_count == lines.test_count &&
                      memcmp(tested->items[at].tests, lines.tests, size) == 0)) {
        struct tested_lines *last = &tested->items[tested->count - 1];
        lines.tests = tested->items[at].tests;
        if (last->tests == lines.tests && last->last + 1 == lines.first) {
            last->last = lines.last;
            return NULL;
        }
    } else {
        hash_index_add(&scratch->set_index, hash, (uint32_t)tested->count);
    }
    TRY_ALLOC(vec_push(tested, lines));
    return NULL;
}

/*
 * A counting sort of the tests by stretch, where a stretch of lines ends wherever a run of any test
 * starts or ends. `bounds` has each line's stretch.
 */
pk_error *find_tests_of_lines(struct tested_file file)
{
    struct test_scratch *scratch = file.scratch;
    const pk_listing *listing = &file.listing->data;
    scratch->tested.count = 0;
    hash_index_clear(&scratch->set_index);
    size_t line_count =
        listing->line_run_count ? listing->lines[listing->line_run_count - 1].last + 2 : 1;
    TRY_ALLOC(vec_reserve(&scratch->bounds, line_count) &&
              vec_reserve(&scratch->starts, line_count + 2));
    uint32_t *stretch = memset(scratch->bounds.items, 0, line_count * sizeof *stretch);
    uint32_t *starts = memset(scratch->starts.items, 0, (line_count + 2) * sizeof *starts);
    enum { FIND_BOUNDS, COUNT, FILL } pass;
    for (pass = FIND_BOUNDS; pass <= FILL; pass++) {
        for (const struct test_lines *lines = first_test(file); lines < end_of_tests(file);
             lines++) {
            TRY(decode(file, lines));
            for (size_t i = 0; i < scratch->runs.count; i++) {
                pk_line_run run = scratch->runs.items[i];
                if (pass == FIND_BOUNDS)
                    stretch[run.first] = stretch[run.last + 1] = 1;
                for (uint32_t at = stretch[run.first]; pass && at <= stretch[run.last]; at++) {
                    if (pass == COUNT)
                        starts[at + 2]++;
                    else
                        scratch->members.items[starts[at + 1]++] = lines->test;
                }
            }
        }
        for (size_t line = 1; pass == FIND_BOUNDS && line < line_count; line++)
            stretch[line] += stretch[line - 1];
        for (size_t at = 1; pass == COUNT && at < line_count + 2; at++)
            TRY_ALLOC(!__builtin_add_overflow(starts[at], starts[at - 1], &starts[at]));
        TRY_ALLOC(pass != COUNT || vec_reserve(&scratch->members, starts[line_count + 1]));
    }
    for (uint32_t first = 0, end = 0; first < line_count; first = end) {
        uint32_t at = stretch[first];
        while (end < line_count && stretch[end] == at)
            end++;
        if (starts[at + 1] > starts[at])
            TRY(add_set(scratch,
                        (struct tested_lines){first, end - 1, scratch->members.items + starts[at],
                                              starts[at + 1] - starts[at]}));
    }
    return NULL;
}

void write_json_tests(struct json *json, const struct test_scratch *scratch)
{
    json_array(json, "tests");
    for (size_t i = 0; i < scratch->tested.count; i++) {
        const struct tested_lines *lines = &scratch->tested.items[i];
        json_array(json, NULL);
        JSON_NUMBERS(json, lines->first, lines->last);
        json_array(json, NULL);
        for (size_t j = 0; j < lines->test_count; j++)
            JSON_NUMBERS(json, lines->tests[j]);
        json_end_array(json);
        json_end_array(json);
    }
    json_end_array(json);
}

pk_error *choose_tests(struct tested_file file, const line_runs *wanted, atomic_bool *chosen)
{
    const line_runs *runs = &file.scratch->runs;
    for (const struct test_lines *lines = first_test(file); lines < end_of_tests(file); lines++) {
        TRY(decode(file, lines));
        for (size_t i = 0; i < runs->count && !chosen[lines->test]; i++) {
            size_t after = COUNT_UP_TO(wanted->items, wanted->count, first, runs->items[i].last);
            if (after && wanted->items[after - 1].last >= runs->items[i].first)
                chosen[lines->test] = true;
        }
    }
    return NULL;
}
