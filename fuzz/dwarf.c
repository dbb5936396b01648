/* ELF files with DWARF: sections, entries, range lists, line tables and package indexes. */
#include "dwarf/symbolizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const pk_env env = {.threads = 1};

static pk_error *read_package(const struct object *object)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct debug_sections package;
    TRY(debug_sections_read(&env, object, true, &arena, &package));
    struct str index = package.of[DEBUG_CU_INDEX];
    debug_sections_select_unit(&package, index.size >= 24 ? load_u64(index.data + 16) : 0);
    return NULL;
}

static pk_error *symbolize_all(const pk_input *input)
{
    SCOPED(object_close) struct object object = {0};
    SCOPED(debug_info_close) struct debug_info info = {0};
    SCOPED(symbolizer_close) struct symbolizer symbolizer = {0};
    AUTO_FREE object_symbols symbols = {0};
    TRY(object_open(&object, input));
    TRY(object_read_symbols(&object, &symbols));
    if (!object_has_debug_info(&object))
        return read_package(&object);
    TRY(debug_info_open(&env, &info, &object, (struct debug_files){0}));
    TRY(symbolizer_open(&env, &symbolizer, &info));
    for (size_t i = 0; i < symbolizer.ranges.count; i++) {
        struct source_map map;
        TRY(symbolizer_map(&symbolizer, 0, &symbolizer.ranges.items[i], &map));
        for (size_t j = 0; j < map.span_count; j++)
            if (map.spans[j].scope >= map.scope_count ||
                (j && map.spans[j].address <= map.spans[j - 1].address))
                abort();
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!object_format_of((struct str){(const char *)data, size}))
        return -1;
    pk_error_free(symbolize_all(&(pk_input){.data = data, .size = size}));
    return 0;
}
