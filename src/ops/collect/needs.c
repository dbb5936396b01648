#include "ops/collect/needs.h"

#include "object/object.h"
#include "object/search.h"
#include "ops/instr/producers.h"
#include "profkit/instr.h"

enum {
    LAST_RAW_VERSION_OF_CLANG_16 = 8,
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_BRANCH_SIZE = 5,
    AARCH64_BRANCH_MASK = 0x7c000000, /* B and BL */
    AARCH64_BRANCH = 0x14000000,
};

struct program {
    struct object object;
    object_symbols symbols;
    struct arena arena;
};

static void program_close(struct program *program)
{
    vec_free(&program->symbols);
    arena_free(&program->arena);
    object_close(&program->object);
}

/* -fprofile-continuous puts %c at the start of the program's own pattern. */
static pk_error *is_continuous(struct program *program, bool *found)
{
    struct str text;
    if (!program->object.is_stripped) {
        TRY(object_read_variable(&program->object, &program->symbols, "__llvm_profile_filename", 0,
                                 &program->arena, &text));
        *found = str_contains(text, STR("%c"));
        return NULL;
    }
    TRY(object_read_section(&program->object, object_find_section(&program->object, ".rodata"),
                            &program->arena, &text));
    while (text.size && !*found) {
        struct str string = str_take_until(&text, '\0');
        *found = str_ends_with(string, STR(".profraw")) && str_contains(string, STR("%c"));
    }
    return NULL;
}

/* Any bytes that read as a direct call or jump count; a false match is about one in 2^39. */
static size_t count_branches(enum architecture architecture, struct str code, uint64_t target)
{
    const uint8_t *bytes = (const uint8_t *)code.data;
    size_t count = 0;
    if (architecture == ARCH_X86_64 || architecture == ARCH_X86) {
        for (size_t end = X86_BRANCH_SIZE; end <= code.size; end++)
            count += load_u32(bytes + end - 4) == (uint32_t)(target - end) &&
                     (bytes[end - X86_BRANCH_SIZE] | 1) == (X86_CALL | X86_JUMP);
    } else if (architecture == ARCH_AARCH64) {
        for (size_t at = 0; at + 4 <= code.size; at += 4) {
            uint32_t word = load_u32(bytes + at);
            count += (word & AARCH64_BRANCH_MASK) == AARCH64_BRANCH &&
                     (uint64_t)((int64_t)(int32_t)(word << 6) >> 4) == target - at;
        }
    }
    return count;
}

static pk_error *calls_write_file(struct program *program, bool *found)
{
    const struct object_symbol *symbol =
        object_find_symbol(&program->symbols, "__llvm_profile_write_file");
    if (!symbol)
        return NULL;
    const struct object_section *section = &program->object.sections.items[symbol->section];
    struct str code;
    TRY(object_read_section(&program->object, section, &program->arena, &code));
    /* The runtime calls it at exit, and in __llvm_profile_dump(), which a linker may drop. */
    size_t own_calls = object_find_symbol(&program->symbols, "__llvm_profile_dump") ? 2 : 1;
    *found = count_branches(program->object.architecture, code,
                            symbol->address - section->address) > own_calls;
    return NULL;
}

static pk_error *examine(const char *path, struct needs *needs)
{
    TRY(program_has_role(path, ROLE_COUNTERS, &needs->is_instrumented));
    if (!needs->is_instrumented)
        return NULL;
    SCOPED(program_close) struct program program = {0};
    TRY(object_open(&program.object, &(const pk_input){.path = path}));
    TRY(object_read_symbols(&program.object, &program.symbols));
    struct producers producers;
    TRY(read_producers(&program.object, &producers));
    needs->clang = producers.clang;
    needs->is_stripped = program.object.is_stripped;
    TRY(is_continuous(&program, &needs->continuous));
    uint64_t version;
    TRY(read_version_word(&program.object, &program.symbols, &version));
    bool is_correlated = !object_find_role(&program.object, ROLE_DATA);
    needs->cannot_merge =
        version & PK_INSTR_TEMPORAL ||
        (is_correlated && version && (uint32_t)version <= LAST_RAW_VERSION_OF_CLANG_16);
    TRY(calls_write_file(&program, &needs->writes_early));
    struct str bytes;
    TRY(object_read_section(&program.object, object_find_section(&program.object, ".dynstr"),
                            &program.arena, &bytes));
    needs->forks = str_contains(bytes, STR("fork\0")) || str_contains(bytes, STR("daemon\0")) ||
                   object_find_symbol(&program.symbols, "fork");
    return NULL;
}

pk_error *find_needs(const char *path, struct needs *needs)
{
    *needs = (struct needs){0};
    pk_error *error = examine(path, needs);
    if (error && pk_error_code(error) == PK_NO_MEMORY)
        return error;
    pk_error_free(error);
    return NULL;
}
