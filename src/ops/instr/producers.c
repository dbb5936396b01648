#include "ops/instr/producers.h"

/* Each compiler leaves a line such as "Debian clang version 19.1.7" in an ELF file's .comment. */
pk_error *read_producers(const struct object *object, struct producers *producers)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct str lines, marker = STR("clang version ");
    TRY(object_read_section(object, object_find_section(object, ".comment"), &scratch, &lines));
    bool has_rust = str_contains(lines, STR("rustc version "));
    *producers =
        (struct producers){.is_all_gcc = lines.size && !has_rust && !str_contains(lines, marker)};
    while (lines.size && !has_rust) {
        struct str line = str_take_until(&lines, '\0');
        uint64_t release;
        while (line.size && !str_skip(&line, marker))
            line = str_from(line, 1);
        if (str_take_u64(&line, &release) && release <= UINT32_MAX)
            producers->clang = MAX(producers->clang, (uint32_t)release);
    }
    return NULL;
}

pk_error *read_version_word(const struct object *object, const object_symbols *symbols,
                            uint64_t *word)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct str bytes;
    TRY(object_read_variable(object, symbols, "__llvm_profile_raw_version", sizeof *word, &scratch,
                             &bytes));
    *word = bytes.size ? load_u64(bytes.data) : 0;
    *word = object->big_endian ? __builtin_bswap64(*word) : *word;
    return NULL;
}
