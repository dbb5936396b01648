/* Each object format, on files that clang and lld build here. LLVM's own tools are the judge. */
#include "support.h"

#include "base/md5.h"
#include "base/parallel.h"
#include "object/container.h"
#include "object/search.h"

#include <stdio.h>
#include <unistd.h>

#define COMPILE                                                                                    \
    "clang-22 -fprofile-instr-generate -fcoverage-mapping -mllvm -enable-name-compression=false "  \
    "-c "
#define ELF_LINK "ld.lld-22 --build-id=0x0123456789abcdef -e first a.o -o app"
#define ELF_ID "echo 0123456789abcdef"
#define MACHO_LINK(arch, system)                                                                   \
    "ld64.lld-22 -arch " arch " -platform_version " system " 11 11 -e _first a.o -o app"
#define MACHO_ID "llvm-dwarfdump-22 --uuid app | cut -d' ' -f2 | tr -d - | tr A-F a-f"
#define PE_LINK                                                                                    \
    "lld-link-22 /nodefaultlib /entry:first /subsystem:console /debug:symtab /build-id a.o "       \
    "/out:app"
/* The GUID as its bytes lie in the file, which is how the runtime writes it. */
#define PE_ID "od -An -v -tx1 app | tr -d ' \\n' | sed -E 's/.*52534453(.{32}).*/\\1\\n/'"
#define WASM_LINK(flags)                                                                           \
    "wasm-ld-22 " flags " --build-id=0x0123456789abcdef --no-gc-sections -e first a.o -o app"

static char directory[] = "/tmp/profkit-test-XXXXXX";

/* Runs a shell command, and gives the first line that it prints. */
PRINTF_LIKE(1, 2) static const char *shell(const char *format, ...)
{
    static char line[256];
    char command[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    FILE *pipe = popen(command, "r"); /* NOLINT(bugprone-command-processor): our own words */
    if (!pipe)
        abort();
    if (!fgets(line, sizeof line, pipe))
        line[0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (pclose(pipe))
        fail_msg("failed: %s", command);
    return line;
}

static int enter_directory(void **state)
{
    if (!mkdtemp(directory) || chdir(directory))
        return -1;
    shell("echo 'int __llvm_profile_runtime; static int second(void) { return 2; }"
          "int first(void) { return second(); }' >a.c");
    return 0;
}

static int leave_directory(void **state)
{
    shell("rm -r %s", directory);
    return 0;
}

static bool role_contains(const struct object *object, enum section_role role, struct str part)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct str bytes;
    assert_ok(object_read_role(&ONE_THREAD, object, role, &arena, &bytes));
    return str_contains(bytes, part);
}

static void assert_covers(const struct object *object, const char *function)
{
    uint64_t key = md5_key(str_of(function));
    key = object->big_endian ? __builtin_bswap64(key) : key;
    assert_true(role_contains(object, ROLE_COVFUN, (struct str){(const char *)&key, sizeof key}));
    assert_true(role_contains(object, ROLE_NAMES, str_of(function)));
    assert_true(role_contains(object, ROLE_COVMAP, STR("a.c")));
}

static struct object_symbol symbol_named(struct object *object, const char *name)
{
    AUTO_FREE object_symbols symbols = {0};
    assert_ok(object_read_symbols(object, &symbols));
    for (size_t i = 0; i < symbols.count; i++)
        if (strcmp(symbols.items[i].name, name) == 0)
            return symbols.items[i];
    fail_msg("%s has no symbol %s", object->path, name);
    abort();
}

static bool has_mapping(const char *path)
{
    bool has;
    assert_ok(program_has_role(path, ROLE_COVMAP, &has));
    return has;
}

struct target {
    const char *triple, *link, *print_id;
    enum object_format format;
    bool is_64_bit, big_endian;
};

static void check_file(const struct target *target, const char *path, bool is_linked)
{
    SCOPED(object_close) struct object object = {0};
    assert_ok(object_open(&object, &(pk_input){.path = path}));
    assert_int_equal(object.format, target->format);
    assert_int_equal(object.architecture, architecture_named(target->triple));
    assert_int_equal(object.is_64_bit, target->is_64_bit);
    assert_int_equal(object.big_endian, target->big_endian);
    assert_int_equal(object.is_linked, is_linked);
    assert_int_equal(has_mapping(path), is_linked);
    assert_covers(&object, "first");
    assert_covers(&object, "a.c:second");

    SCOPED(buffer_free) struct buffer id = {0};
    buffer_hex(&id, object.build_id.data, object.build_id.size);
    buffer_char(&id, '\0');
    assert_string_equal(id.data, is_linked ? shell("%s", target->print_id) : "");
    if (target->format == OBJECT_WASM)
        return;
    struct object_symbol symbol = symbol_named(&object, "second");
    assert_int_equal(symbol.kind, SYMBOL_FUNCTION);
    assert_true(section_is_code(&object.sections.items[symbol.section]));
    assert_int_equal(symbol.address,
                     strtoull(shell("llvm-nm-22 %s | grep ' _*second$'", path), NULL, 16));
}

static void test_each_format_width_and_byte_order(void **state)
{
    static const struct target targets[] = {
        {"x86_64-linux-gnu", ELF_LINK, ELF_ID, OBJECT_ELF, true, false},
        {"i686-linux-gnu", ELF_LINK, ELF_ID, OBJECT_ELF, false, false},
        {"powerpc-linux-gnu", ELF_LINK, ELF_ID, OBJECT_ELF, false, true},
        {"s390x-linux-gnu", ELF_LINK, ELF_ID, OBJECT_ELF, true, true},
        {"arm64-apple-macos11", MACHO_LINK("arm64", "macos"), MACHO_ID, OBJECT_MACHO, true, false},
        {"arm64_32-apple-watchos11", MACHO_LINK("arm64_32", "watchos"), MACHO_ID, OBJECT_MACHO,
         false, false},
        {"x86_64-windows-msvc", PE_LINK, PE_ID, OBJECT_COFF, true, false},
        {"i686-windows-msvc", PE_LINK, PE_ID, OBJECT_COFF, false, false},
        {"wasm32-wasip1", WASM_LINK(""), ELF_ID, OBJECT_WASM, false, false},
        {"wasm64-wasip1", WASM_LINK("-mwasm64"), ELF_ID, OBJECT_WASM, true, false},
    };
    for (const struct target *target = targets; target < targets + COUNT_OF(targets); target++) {
        print_message("%s\n", target->triple);
        shell(COMPILE "--target=%s a.c -o a.o && %s", target->triple, target->link);
        check_file(target, "a.o", false);
        check_file(target, "app", true);
    }
}

/* ELF then keeps its counts in section 0, and COFF becomes bigobj. */
static void test_more_sections_than_16_bits_count(void **state)
{
    static const char *const triples[] = {"x86_64-linux-gnu", "x86_64-windows-msvc"};
    shell("{ seq -f '.section .s%%g' 66000; echo '.section .final_one'; echo 'last: .ascii "
          "\"here\"'; } >many.s");
    for (size_t i = 0; i < COUNT_OF(triples); i++) {
        shell("clang-22 --target=%s -c many.s", triples[i]);
        SCOPED(object_close) struct object object = {0};
        SCOPED(arena_free) struct arena arena = {0};
        assert_ok(object_open(&object, &(pk_input){.path = "many.o"}));
        uint32_t index = symbol_named(&object, "last").section;
        assert_true(index > 66000);
        assert_string_equal(object.sections.items[index].name, ".final_one");
        struct str bytes;
        assert_ok(object_read_section(&object, &object.sections.items[index], &arena, &bytes));
        assert_string_equal(bytes.data, "here");
    }
}

static void test_compressed_sections(void **state)
{
    static const char *const triples[] = {"x86_64-linux-gnu", "powerpc-linux-gnu"};
    for (size_t i = 0; i < 2 * COUNT_OF(triples); i++) {
        shell(COMPILE "--target=%s a.c && llvm-objcopy-22 --compress-sections=__llvm_covfun=%s a.o",
              triples[i / 2], i % 2 ? "zstd" : "zlib");
        SCOPED(object_close) struct object object = {0};
        assert_ok(object_open(&object, &(pk_input){.path = "a.o"}));
        assert_true(object_find_role(&object, ROLE_COVFUN)->flags & SECTION_COMPRESSED);
        assert_covers(&object, "a.c:second");
    }
}

static void assert_member(const struct container *container, size_t index, const char *path_end,
                          enum architecture architecture)
{
    SCOPED(object_close) struct object object = {0};
    assert_ok(container_open_member(container, index, &object));
    assert_true(str_ends_with(str_of(object.path), str_of(path_end)));
    assert_int_equal(object.architecture, architecture);
    assert_covers(&object, "first");
}

static void test_each_kind_of_archive(void **state)
{
    static const char *const kinds[] = {"--format=gnu", "--format=bsd", "--format=darwin",
                                        "--format=coff", "--thin"};
    shell(COMPILE "--target=x86_64-linux-gnu a.c && cp a.o a_name_of_over_16_bytes.o && "
                  "mkdir -p lib && printf odd >note");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        shell("rm -f lib/x.a; llvm-ar-22 %s rc lib/x.a a.o note a_name_of_over_16_bytes.o",
              kinds[i]);
        bool is_thin = i + 1 == COUNT_OF(kinds);
        SCOPED(container_close) struct container container = {0};
        assert_ok(container_open(&container, &(pk_input){.path = "lib/x.a"}));
        assert_int_equal(container.members.count, 3);
        assert_member(&container, 0, is_thin ? "lib/../a.o" : "lib/x.a(a.o)", ARCH_X86_64);
        assert_member(&container, 2, is_thin ? "_bytes.o" : "_bytes.o)", ARCH_X86_64);
        SCOPED(object_close) struct object note = {0};
        assert_error(container_open_member(&container, 1, &note), PK_UNRECOGNIZED, "note");
        assert_false(has_mapping("lib/x.a"));
    }
}

static void test_universal_files(void **state)
{
    static const char *const slices[] = {"x86_64", "arm64"};
    for (size_t i = 0; i < COUNT_OF(slices); i++)
        shell("A=%s; " COMPILE
              "--target=$A-apple-macos11 a.c && llvm-ar-22 rc $A.a a.o && " MACHO_LINK(
                  "$A", "macos") " && mv app $A",
              slices[i]);
    shell("llvm-lipo-22 -create x86_64 arm64 -output app && "
          "llvm-lipo-22 -create -fat64 x86_64.a arm64.a -output app.a");
    assert_true(has_mapping("app"));
    for (size_t i = 0; i < 2 * COUNT_OF(slices); i++) {
        SCOPED(container_close) struct container container = {0};
        assert_ok(container_open(&container, &(pk_input){.path = i / 2 ? "app.a" : "app"}));
        assert_error(container_select_slice(&container, NULL), PK_INVALID_ARGUMENT, "arm64");
        assert_error(container_select_slice(&container, "i386"), PK_INVALID_ARGUMENT,
                     "not for i386");
        assert_ok(container_select_slice(&container, slices[i % 2]));
        assert_int_equal(container.members.count, 1);
        assert_member(&container, 0, i / 2 ? "app.a(a.o)" : "app",
                      architecture_named(slices[i % 2]));
    }
}

static void test_other_files_are_no_programs(void **state)
{
    shell(": >empty; gzip -c a.c >a.gz; printf 'MZ is how this note starts %%070d' 0 >note; "
          "printf '\\312\\376\\272\\276\\0\\0\\0\\100%%070d' 0 >A.class");
    static const char *const paths[] = {"empty", "a.c", "a.gz", "note", "A.class", "/bin/sh"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_false(has_mapping(paths[i]));
}

static void test_programs_by_build_id(void **state)
{
    shell("mkdir -p ids/.build-id/01 && touch ids/.build-id/01/23.debug ids/.build-id/01/45");
    SCOPED(buffer_free) struct buffer path = {0};
    assert_true(find_by_build_id("ids", STR("\x01\x23"), &path));
    assert_string_equal(path.data, "ids/.build-id/01/23.debug");
    assert_true(find_by_build_id("ids", STR("\x01\x45"), &path));
    assert_string_equal(path.data, "ids/.build-id/01/45");
    assert_false(find_by_build_id("ids", STR("\x01"), &path));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_format_width_and_byte_order),
                                       cmocka_unit_test(test_more_sections_than_16_bits_count),
                                       cmocka_unit_test(test_compressed_sections),
                                       cmocka_unit_test(test_each_kind_of_archive),
                                       cmocka_unit_test(test_universal_files),
                                       cmocka_unit_test(test_other_files_are_no_programs),
                                       cmocka_unit_test(test_programs_by_build_id)};
    return cmocka_run_group_tests(tests, enter_directory, leave_directory);
}
