/* What the readers of the object formats share. Offsets count from the start of the object. */
#ifndef OBJECT_READER_H
#define OBJECT_READER_H

#include "base/cursor.h"
#include "object/object.h"

/* These two need the first OBJECT_START_SIZE bytes of a file. */
bool object_may_be_linked(struct str start);
bool is_universal_file(struct str start);

/* Reads the headers of the object at object->start in object->file. */
MUST_USE pk_error *object_read_headers(struct object *object);

/*
 * Reads `count` items into the arena, followed by SECTION_PADDING zeros. The cursor has the
 * object's byte order. `what` names the items if the file lacks them.
 */
MUST_USE pk_error *object_read_table(const struct object *object, const char *what, uint64_t offset,
                                     uint64_t count, size_t item_size, struct arena *arena,
                                     struct cursor *table);
MUST_USE pk_error *object_check_range(const struct object *object, const char *what,
                                      uint64_t offset, uint64_t size);
MUST_USE pk_error *object_set_build_id(struct object *object, struct str id);
ERROR_MAKER pk_error *object_damaged(const struct object *object, const char *what);

/* The string at an offset in a table that object_read_table() gave, or NULL. */
static inline const char *table_string(const struct cursor *table, uint64_t offset)
{
    return offset <= table->size ? (const char *)table->data + offset : NULL;
}

/* A number of the object's width. */
static inline uint64_t cursor_word(struct cursor *in, const struct object *object)
{
    return object->is_64_bit ? cursor_u64(in) : cursor_u32(in);
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_take(in, size, 1);
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *in, uint64_t size)
{
    struct str bytes = cursor_str(in, size);
    return (struct cursor){(const uint8_t *)bytes.data, bytes.size, .big_endian = in->big_endian};
}

enum section_role section_role_of(const char *name, enum object_format format);

/* One for each format. The headers may use `scratch` for what they do not keep. */
struct object_reader {
    const char *name;
    bool (*recognizes)(struct str start);
    bool (*may_be_linked)(struct str start); /* false only if the start rules that out */
    pk_error *(*read_headers)(struct object *object, struct arena *scratch);
    pk_error *(*read_symbols)(struct object *object, struct cursor entries,
                              const struct cursor *names, object_symbols *symbols);
};

extern const struct object_reader elf_reader, macho_reader, coff_reader, wasm_reader;

#endif
