#include "base/utf16.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00 };

/* Past the end, this gives a low surrogate, which is invalid on its own. */
static uint32_t unit_at(struct str text, size_t at)
{
    if (at + 2 > text.size)
        return LOW_SURROGATE;
    uint16_t unit = load_u16(text.data + at);
    return *text.data == '\xff' ? unit : __builtin_bswap16(unit);
}

static char *put_utf8(char *to, uint32_t code_point)
{
    static const uint8_t lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *to++ = (char)(lead_bits[more] | code_point >> (6 * more));
    while (more--)
        *to++ = (char)(0x80 | ((code_point >> (6 * more)) & 0x3f));
    return to;
}

pk_error *utf16_to_utf8(struct str text, struct buffer *to)
{
    char *end = buffer_space(to, 2 * text.size);
    TRY_ALLOC(end);
    for (size_t at = 2; at < text.size; at += 2) {
        uint32_t code_point = unit_at(text, at);
        if ((code_point & SURROGATE_MASK) == HIGH_SURROGATE && at + 4 <= text.size &&
            (unit_at(text, at + 2) & SURROGATE_MASK) == LOW_SURROGATE) {
            at += 2;
            code_point = 0x10000 + ((code_point - HIGH_SURROGATE) << 10) +
                         (unit_at(text, at) - LOW_SURROGATE);
        } else if (code_point >> 11 == HIGH_SURROGATE >> 11) {
            pk_error *error =
                error_new(PK_MALFORMED, "the file starts as UTF-16 but is not valid UTF-16");
            return error_at_byte(error_remedy(error, "save it as UTF-8"), at);
        }
        end = put_utf8(end, code_point);
    }
    buffer_advance(to, end);
    return NULL;
}
