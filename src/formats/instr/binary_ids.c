#include "formats/instr/binary_ids.h"

#include "base/cursor.h"
#include "formats/instr_errors.h"

pk_error *binary_ids_read(const struct input_file *infile, struct binary_ids_place place,
                          pk_instr_profile *profile)
{
    uint64_t offset = place.offset;
    uint64_t size = place.size;
    if (size % 8 && place.is_padded)
        return error_at_byte(
            error_headline(error_new(PK_MALFORMED,
                                     "the binary ids' size, %" PRIu64 ", is not a multiple of 8",
                                     size),
                           HEADLINE_BAD_HEADER),
            offset);
    if (saturating_add(offset, size) > infile->size)
        return cut_short(HEADLINE_BAD_HEADER, "binary ids", infile->size,
                         saturating_add(offset, size));
    uint8_t *section = ARENA_ARRAY(&profile->arena, uint8_t, size);
    TRY_ALLOC(section);
    TRY(input_file_read(infile, offset, section, size));
    struct cursor cursor = {.data = section, .size = size, .big_endian = place.big_endian};
    while (cursor_left(&cursor)) {
        uint64_t start = offset + cursor.pos;
        pk_bytes id = {.size = cursor_u64(&cursor)};
        if (!id.size)
            return error_at_byte(
                MALFORMED_BECAUSE("binary id length is 0", "the binary ids are damaged"), start);
        if (!cursor_has(&cursor, id.size, 1))
            return error_at_byte(MALFORMED_BECAUSE("not enough data to read binary id data",
                                                   "an id claims %zu bytes", id.size),
                                 start);
        id.data = cursor_take(&cursor, MIN(align_up(id.size, 8), cursor_left(&cursor)), 1);
        TRY_ALLOC(vec_push(&profile->binary_ids, id));
    }
    return NULL;
}

void binary_ids_write(const pk_instr_profile *profile, struct buffer *to)
{
    uint64_t size = 0;
    for (size_t i = 0; i < profile->binary_ids.count; i++)
        size += sizeof size + align_up(profile->binary_ids.items[i].size, 8);
    buffer_u64(to, size);
    for (size_t i = 0; i < profile->binary_ids.count; i++) {
        pk_bytes id = profile->binary_ids.items[i];
        buffer_u64(to, id.size);
        buffer_bytes(to, id.data, id.size);
        buffer_repeat(to, 0, align_up(id.size, 8) - id.size);
    }
}
