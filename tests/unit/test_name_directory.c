#include "support.h"

#include "base/find_nuls.h"
#include "formats/sample/name_directory.h"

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

/* Names of a power of two less one end exactly on the borders of reads and pieces. */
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

static pk_error *open_table(struct table *table, struct ext_section *section,
                            struct name_directory *directory)
{
    *section = (struct ext_section){.type = EXT_NAMES, .content = buffer_text(&table->bytes)};
    return name_directory_open(&(pk_env){.threads = 3}, NULL, section, &table->arena, directory);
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
        SCOPED(name_directory_free) struct name_directory directory = {0};
        struct ext_section section;
        make_table(&table, seed);
        assert_ok(open_table(&table, &section, &directory));
        size_t count = table.names.count;
        bool *which = memset(ARENA_ARRAY(&table.arena, bool, count), true, count);
        assert_ok(name_directory_visit(NULL, &directory, which, check_name, &table));
        assert_memory_equal(table.visited, which, count);

        memset(table.visited, false, count);
        assert_ok(name_directory_sift(&directory, table.names.items + count - 5, 5, which));
        assert_null(memchr(which + count - 5, false, 5));
        assert_non_null(memchr(which, false, count));
        assert_ok(name_directory_visit(NULL, &directory, which, check_name, &table));
        assert_memory_equal(table.visited, which, count);
    }
}

static void a_table_with_another_number_of_names_is_refused(void **state)
{
    const struct str tables[] = {STR("\2x\0"), STR("\1x\0y\0"), STR("\1x\0y"), STR("\x80")};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        SCOPED(table_free) struct table table = {0};
        SCOPED(name_directory_free) struct name_directory directory = {0};
        struct ext_section section;
        buffer_str(&table.bytes, tables[i]);
        assert_error(open_table(&table, &section, &directory), PK_MALFORMED, "does not hold");
    }
}

static void both_forms_of_the_mask_see_just_the_nuls(void **state)
{
    uint64_t seed = 9;
    for (int round = 0; round < 1000; round++) {
        char block[NUL_BLOCK];
        uint64_t expected = 0;
        for (unsigned i = 0; i < NUL_BLOCK; i++) {
            block[i] = "\0\1\x7f\x80\xff"[next_random(&seed) % 5];
            expected |= (uint64_t)!block[i] << i;
        }
        assert_int_equal(nul_mask(block), expected);
        assert_int_equal(nul_mask_portable(block), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_is_found_whatever_the_lengths),
        cmocka_unit_test(both_forms_of_the_mask_see_just_the_nuls),
        cmocka_unit_test(a_table_with_another_number_of_names_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
