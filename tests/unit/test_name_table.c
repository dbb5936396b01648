#include "support.h"

#include "base/find_bytes.h"
#include "formats/sample/name_table.h"

struct table {
    struct buffer bytes;
    VEC(struct str) names;
    struct arena arena;
    bool *visited;
};

static void table_free(struct table *table)
{
    buffer_free(&table->bytes);
    vec_free(&table->names);
    arena_free(&table->arena);
}

/* Names of a power of two less one end exactly on the borders of reads and chunks. */
static void make_table(struct table *table, uint64_t seed)
{
    static const size_t longest[] = {0, 9, 400, 400, 5000, 1200000};
    size_t fixed = seed % 2 ? 0 : (64U << seed) - 1;
    for (size_t total = 0; total < 1600000;) {
        size_t limit = longest[next_random(&seed) % 2000 ? next_random(&seed) % 5 : 5];
        size_t size = fixed ? fixed : next_random(&seed) % (limit + 1);
        char *text = ARENA_ARRAY(&table->arena, char, size);
        for (size_t i = 0; i < size; i++)
            text[i] = (char)('a' + (next_random(&seed) % 26));
        assert_true(vec_push(&table->names, (struct str){text, size}));
        total += size + 1;
    }
    buffer_uleb(&table->bytes, table->names.count);
    for (size_t i = 0; i < table->names.count; i++) {
        buffer_str(&table->bytes, table->names.items[i]);
        buffer_char(&table->bytes, '\0');
    }
    table->visited = ARENA_ZEROED(&table->arena, bool, table->names.count);
}

static pk_error *open_table(struct table *table, struct name_table *opened)
{
    opened->bytes = buffer_text(&table->bytes);
    return name_table_open(&(pk_env){.threads = 3}, &table->arena, opened);
}

static pk_error *check_name(void *context, size_t index, struct str text, unsigned worker)
{
    struct table *table = context;
    table->visited[index] = str_equal(text, table->names.items[index]);
    return NULL;
}

static void every_name_is_found_whatever_the_lengths(void **state)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        SCOPED(table_free) struct table table = {0};
        struct name_table opened = {0};
        make_table(&table, seed);
        assert_ok(open_table(&table, &opened));
        size_t count = table.names.count;
        bool *which = memset(ARENA_ARRAY(&table.arena, bool, count), true, count);
        assert_ok(name_table_visit(NULL, &opened, which, check_name, &table));
        assert_memory_equal(table.visited, which, count);

        memset(table.visited, false, count);
        assert_ok(name_table_sift(&opened, table.names.items + count - 5, 5, which));
        assert_null(memchr(which + count - 5, false, 5));
        assert_non_null(memchr(which, false, count));
        assert_ok(name_table_visit(NULL, &opened, which, check_name, &table));
        assert_memory_equal(table.visited, which, count);
    }
}

static void a_table_with_another_number_of_names_is_refused(void **state)
{
    const struct str tables[] = {STR("\2x\0"), STR("\1x\0y\0"), STR("\1x\0y"), STR("\x80")};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        SCOPED(table_free) struct table table = {0};
        struct name_table opened = {0};
        buffer_str(&table.bytes, tables[i]);
        assert_error(open_table(&table, &opened), PK_MALFORMED, "does not hold");
    }
}

static void both_forms_of_the_mask_see_just_their_byte(void **state)
{
    uint64_t seed = 9;
    for (int round = 0; round < 1000; round++) {
        char block[MASK_BLOCK], byte = (char)(round % 2);
        uint64_t expected = 0;
        for (unsigned i = 0; i < MASK_BLOCK; i++) {
            block[i] = "\0\1\x7f\x80\xff"[next_random(&seed) % 5];
            expected |= (uint64_t)(block[i] == byte) << i;
        }
        assert_int_equal(byte_mask(block, byte), expected);
        assert_int_equal(byte_mask_portable(block, byte), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_is_found_whatever_the_lengths),
        cmocka_unit_test(both_forms_of_the_mask_see_just_their_byte),
        cmocka_unit_test(a_table_with_another_number_of_names_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
