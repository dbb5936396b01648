/*
 * WebAssembly modules, as the core specification and the tool conventions give them. Numbers are
 * ULEB128, and a name is a size and so many bytes.
 *
 *   module         "\0asm", version in 4 bytes, then sections: id in 1 byte, size, content
 *   custom (0)     name, bytes. "name" and "linking" hold subsections, framed as sections are
 *   data (11)      count, then segments: flags, [memory], [address expression], size, bytes
 *
 * What other formats keep in loaded sections lies in data segments. A linked module names those in
 * its "name" section, and a compiler's output in "linking". There is no table of contents, so each
 * header is read by itself, through a small window.
 */
#include "object/reader.h"

enum { CUSTOM_SECTION = 0, MEMORY_SECTION = 5, DATA_SECTION = 11 };
enum { LINKING_SEGMENT_INFO = 5, NAMES_OF_SEGMENTS = 9 };

struct extent {
    uint64_t start, end;
};

struct module {
    struct object *object;
    struct arena *scratch;
    char window[256];
    size_t first_segment, segment_count; /* among the object's sections */
    struct extent names, linking;
};

static bool is_wasm(struct str start)
{
    return str_starts_with(start, STR("\0asm\1\0\0\0"));
}

/* A cursor over the first bytes of an extent, valid until the next call. */
static pk_error *peek(struct module *module, struct extent extent, struct cursor *in)
{
    const struct object *object = module->object;
    *in = cursor_over(module->window, MIN(extent.end - extent.start, sizeof module->window));
    return input_file_read(object->file, object->start + extent.start, module->window, in->size);
}

/* After peek() at *rest and some reading: takes a size, and so many bytes off *rest. */
static pk_error *take_sized(const struct module *module, struct cursor *in, struct extent *rest,
                            struct extent *taken)
{
    uint64_t size = cursor_uleb(in);
    *taken = (struct extent){rest->start + in->pos, saturating_add(rest->start + in->pos, size)};
    TRY(object_check_range(module->object, "sections", taken->start, size));
    if (in->failed || taken->end > rest->end)
        return object_damaged(module->object, "sections");
    rest->start = taken->end;
    return NULL;
}

static pk_error *take_section(struct module *module, struct extent *rest, uint8_t *id,
                              struct extent *content)
{
    struct cursor in;
    TRY(peek(module, *rest, &in));
    *id = cursor_u8(&in);
    return take_sized(module, &in, rest, content);
}

static struct object_section section_over(struct extent bytes, const char *name)
{
    uint64_t size = bytes.end - bytes.start;
    return (struct object_section){name, .size = size, .offset = bytes.start, .file_size = size};
}

static pk_error *read_custom_section(struct module *module, struct extent content)
{
    struct object *object = module->object;
    struct cursor in;
    struct extent place;
    TRY(peek(module, content, &in));
    TRY(take_sized(module, &in, &content, &place));
    struct str text = cursor_str(&in, place.end - place.start); /* empty if it is absurdly long */
    const char *name = arena_string(&object->arena, text.data, text.size);
    TRY_ALLOC(name && vec_push(&object->sections, section_over(content, name)));
    if (strcmp(name, "name") == 0)
        module->names = content;
    if (strcmp(name, "linking") == 0)
        module->linking = content;
    if (strcmp(name, "build_id") != 0)
        return NULL;
    TRY(peek(module, content, &in));
    return object_set_build_id(object, cursor_str(&in, cursor_uleb(&in)));
}

/* The constant in a segment's address. Position-independent code adds a global to it. */
static uint64_t take_address(struct object *object, struct cursor *in)
{
    enum { END = 0x0b, GLOBAL_GET = 0x23, I32_CONST = 0x41, I64_CONST = 0x42 };
    uint64_t address = 0;
    for (uint8_t operation; (operation = cursor_u8(in)) != END && !in->failed;) {
        object->is_64_bit |= operation == I64_CONST;
        if (operation == I32_CONST)
            address = (uint32_t)cursor_sleb(in);
        else if (operation == I64_CONST)
            address = (uint64_t)cursor_sleb(in);
        else if (operation == GLOBAL_GET)
            cursor_uleb(in);
    }
    return address;
}

static pk_error *read_data_section(struct module *module, struct extent rest)
{
    enum { IS_PASSIVE = 1, NAMES_ITS_MEMORY = 2 };
    struct object *object = module->object;
    struct cursor in;
    TRY(peek(module, rest, &in));
    uint64_t count = cursor_uleb(&in);
    rest.start += in.pos;
    module->first_segment = object->sections.count;
    for (module->segment_count = 0; module->segment_count < count; module->segment_count++) {
        TRY(peek(module, rest, &in));
        uint64_t flags = cursor_uleb(&in);
        if (flags & NAMES_ITS_MEMORY)
            cursor_uleb(&in);
        uint64_t address = flags & IS_PASSIVE ? 0 : take_address(object, &in);
        struct extent bytes;
        TRY(take_sized(module, &in, &rest, &bytes));
        struct object_section segment = section_over(bytes, "");
        segment.address = address;
        segment.flags = SECTION_LOADED;
        TRY_ALLOC(vec_push(&object->sections, segment));
    }
    return NULL;
}

/* "name" lists pairs of index and name. "linking" lists name, alignment and flags in order. */
static pk_error *name_segments(struct module *module, struct extent list)
{
    struct object *object = module->object;
    struct cursor in;
    TRY(object_read_table(object, "segment names", list.start, list.end - list.start, 1,
                          module->scratch, &in));
    for (uint64_t i = 0, count = cursor_uleb(&in); i < count; i++) {
        uint64_t index = object->is_linked ? cursor_uleb(&in) : i;
        struct str name = cursor_str(&in, cursor_uleb(&in));
        if (!object->is_linked) {
            cursor_uleb(&in);
            cursor_uleb(&in);
        }
        if (in.failed)
            return object_damaged(object, "segment names");
        if (index < module->segment_count)
            TRY_ALLOC(object->sections.items[module->first_segment + index].name =
                          arena_string(&object->arena, name.data, name.size));
    }
    return NULL;
}

static pk_error *find_segment_names(struct module *module)
{
    bool is_linked = module->object->is_linked;
    struct extent rest = is_linked ? module->names : module->linking;
    rest.start += !is_linked; /* the version */
    while (rest.start < rest.end) {
        uint8_t id;
        struct extent content;
        TRY(take_section(module, &rest, &id, &content));
        if (id == (is_linked ? NAMES_OF_SEGMENTS : LINKING_SEGMENT_INFO))
            return name_segments(module, content);
    }
    return NULL;
}

static pk_error *read_memory_section(struct module *module, struct extent content)
{
    enum { IS_MEMORY_64 = 4 };
    struct cursor in;
    TRY(peek(module, content, &in));
    module->object->is_64_bit |= cursor_uleb(&in) && cursor_uleb(&in) & IS_MEMORY_64;
    return NULL;
}

static pk_error *read_wasm_headers(struct object *object, struct arena *scratch)
{
    struct module module = {.object = object, .scratch = scratch};
    object->architecture = ARCH_WASM;
    for (struct extent rest = {8, object->size}; rest.start < rest.end;) {
        uint8_t id;
        struct extent content;
        TRY(take_section(&module, &rest, &id, &content));
        if (id == CUSTOM_SECTION)
            TRY(read_custom_section(&module, content));
        else if (id == MEMORY_SECTION)
            TRY(read_memory_section(&module, content));
        else if (id == DATA_SECTION)
            TRY(read_data_section(&module, content));
    }
    object->is_linked = !module.linking.end;
    return find_segment_names(&module);
}

const struct object_reader wasm_reader = {"Wasm", is_wasm, is_wasm, read_wasm_headers, NULL};
