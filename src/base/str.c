#include "base/str.h"

static int lower_case(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

bool str_equal_ignoring_case(struct str a, struct str b)
{
    size_t same = 0;
    while (same < MIN(a.size, b.size) && lower_case(a.data[same]) == lower_case(b.data[same]))
        same++;
    return same == a.size && same == b.size;
}

char *str_duplicate(struct str text)
{
    char *copy = malloc(text.size + 1);
    if (copy) {
        copy_bytes(copy, text.data, text.size);
        copy[text.size] = '\0';
    }
    return copy;
}

static unsigned take_radix(struct str *text)
{
    if (str_skip(text, STR("0x")) || str_skip(text, STR("0X")))
        return 16;
    if (str_skip(text, STR("0b")) || str_skip(text, STR("0B")))
        return 2;
    return str_skip(text, STR("0o")) || str_starts_with(*text, STR("0")) ? 8 : 10;
}

/* Without a branch, which random hex digits would mispredict. */
static unsigned digit_value(char digit)
{
    static const uint8_t one_more[256] = {['0'] = 1,  2,  3,          4,  5,  6,  7,  8,
                                          9,          10, ['A'] = 11, 12, 13, 14, 15, 16,
                                          ['a'] = 11, 12, 13,         14, 15, 16};
    return one_more[(uint8_t)digit] - 1U;
}

bool str_to_u64_any_radix(struct str text, uint64_t *value)
{
    unsigned radix = take_radix(&text);
    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = digit_value(text.data[i]);
        if (digit >= radix || __builtin_mul_overflow(*value, radix, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text.size != 0;
}

static const struct {
    const char *bytes;
    unsigned code_point;
} invisibles[] = {{"\u00a0", 0xa0}, {"\u200b", 0x200b}, {"\ufeff", 0xfeff}};

size_t str_invisible_at_start(struct str text, unsigned *code_point)
{
    for (size_t i = 0; i < COUNT_OF(invisibles); i++) {
        *code_point = invisibles[i].code_point;
        if (str_starts_with(text, str_of(invisibles[i].bytes)))
            return strlen(invisibles[i].bytes);
    }
    return 0;
}

struct str str_trim_invisible_start(struct str text)
{
    unsigned code_point;
    for (size_t size = 1; size && text.size; text = str_from(text, size))
        size = is_blank(*text.data) ? 1 : str_invisible_at_start(text, &code_point);
    return text;
}

static size_t invisible_at_end(struct str text)
{
    for (size_t i = 0; i < COUNT_OF(invisibles); i++)
        if (str_ends_with(text, str_of(invisibles[i].bytes)))
            return strlen(invisibles[i].bytes);
    return 0;
}

struct str str_trim_invisible_end(struct str text)
{
    for (size_t size = 1; size && text.size; text.size -= size)
        size = is_blank(text.data[text.size - 1]) ? 1 : invisible_at_end(text);
    return text;
}

size_t str_utf8_size(struct str text)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= lowest[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? size : 0;
}
