/* pk_gen() with each of its allocations failing in turn. */
#include "support.h"

#include "base/buffer.h"
#include "dwarf/entries.h"
#include "ops/gen/binary/binary.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static long until_failure = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size);

void *__wrap_malloc(size_t size)
{
    return until_failure-- ? __real_malloc(size) : NULL;
}

void *__wrap_realloc(void *block, size_t size)
{
    return until_failure-- ? __real_realloc(block, size) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const pk_env env = {.threads = 1};

static void compile(const char *path, const char *flags)
{
    char command[256];
    (void)snprintf(command, sizeof command, "clang-22 -O2 -g -nostdlib -Wl,-e,main %s -x c - -o %s",
                   flags, path);
    FILE *compiler = popen(command, "w"); /* NOLINT(bugprone-command-processor): our own words */
    if (!compiler)
        abort();
    (void)fputs("volatile int sink;\n"
                "__attribute__((noinline)) void leaf(void) { sink++; }\n"
                "static inline void twice(void) { leaf(); leaf(); }\n"
                "int main(void) { twice(); return sink; }\n",
                compiler);
    assert_int_equal(pclose(compiler), 0);
}

/* One sample for each call: it is reached from the start of its function, and taken. */
static void record(const char *path, struct buffer *with_branches, struct buffer *plain)
{
    SCOPED(binary_close) struct binary binary = {0};
    assert_ok(binary_open(&env, &binary, &(const pk_gen_binary){.path = path},
                          &(const pk_gen_options){0}));
    const struct code *code = &binary.code;
    for (code_pos pos = 1; pos < code->end; pos++) {
        if (code_kind(code, pos) != INSTRUCTION_CALL)
            continue;
        uint64_t call = code_address(code, pos);
        buffer_printf(with_branches,
                      "\t1\n\t%" PRIx64 "\n %#" PRIx64 "/%#" PRIx64 " 0x1/%#" PRIx64 "\n",
                      call + code_size(code, pos), call, code_address(code, code_target(code, pos)),
                      code_address(code, binary_fragment_at(&binary, pos)->start));
        buffer_printf(plain, " %" PRIx64 "\n", call);
    }
}

static void fail_each_allocation(const char *path, const struct buffer *text,
                                 pk_gen_options options)
{
    const pk_input input = {.data = text->data, .size = text->size};
    options.size = sizeof options;
    long cue = 0;
    for (long unused = -1; unused < 0; cue++) {
        pk_sample_profile *profile;
        until_failure = cue;
        pk_error *error = pk_gen(&env, path, &input, 1, &options, &profile, NULL);
        unused = until_failure;
        until_failure = -1;
        if (error)
            assert_error(error, PK_NO_MEMORY, "memory");
        else
            assert_true(pk_sample_function_count(profile) > 0);
        pk_sample_free(profile);
    }
    assert_true(cue > 50);
}

static void test_every_mode_survives(void **state)
{
    const char *const flags[] = {"", "-fpseudo-probe-for-profiling"};
    char path[] = "/tmp/profkit-test-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        SCOPED(buffer_free) struct buffer with_branches = {0};
        SCOPED(buffer_free) struct buffer plain = {0};
        compile(path, flags[i]);
        record(path, &with_branches, &plain);
        fail_each_allocation(path, &with_branches, (pk_gen_options){.symbol_list = true});
        fail_each_allocation(path, &with_branches, (pk_gen_options){.inliner.disabled = true});
        fail_each_allocation(path, &with_branches, (pk_gen_options){.ignore_stacks = true});
        fail_each_allocation(path, &plain, (pk_gen_options){0});
    }
    unlink(path);
}

static pk_error *run_out_in_libdw(void *context, size_t unit, unsigned worker)
{
    Dwarf_Die root;
    TRY(debug_info_entry(context, worker, unit, 0, &root));
    Dwarf_OOM handler = dwarf_new_oom_handler(dwarf_cu_getdwarf(root.cu), NULL);
    handler();
}

static void test_libdw_does_not_end_the_process(void **state)
{
    char path[] = "/tmp/profkit-test-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    compile(path, "");
    SCOPED(binary_close) struct binary binary = {0};
    assert_ok(binary_open(&env, &binary, &(const pk_gen_binary){.path = path},
                          &(const pk_gen_options){0}));
    unlink(path);
    struct debug_info *info = &binary.debug_info;
    assert_error(debug_info_run(info, run_out_in_libdw, info, 0, 0), PK_NO_MEMORY, "memory");
    struct source_map map;
    assert_error(symbolizer_map(&binary.symbolizer, 0, binary.symbolizer.ranges.items, &map),
                 PK_NO_MEMORY, "memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_mode_survives),
                                       cmocka_unit_test(test_libdw_does_not_end_the_process)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
