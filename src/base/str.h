/* Borrowed runs of bytes, and the lines and numbers in them. */
#ifndef BASE_STR_H
#define BASE_STR_H

#include "base/common.h"

/* Not NUL-terminated. */
struct str {
    const char *data;
    size_t size;
};

#define STR(literal) ((struct str){"" literal, sizeof(literal) - 1})
/* The arguments for "%.*s". */
#define STR_ARG(text) (int)MIN((text).size, (size_t)INT32_MAX), (text).data
/* The same, cut short: for quoting input that may be any junk. */
#define STR_EXCERPT(text) (int)MIN((text).size, (size_t)200), (text).data

static inline struct str str_of(const char *text)
{
    return (struct str){text, strlen(text)};
}

static inline struct str str_before(struct str text, size_t end)
{
    return (struct str){text.data, end};
}

static inline struct str str_from(struct str text, size_t start)
{
    return (struct str){text.data + start, text.size - start};
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

/* Bytewise order. */
static inline int str_compare(struct str a, struct str b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

static inline bool str_starts_with(struct str text, struct str prefix)
{
    return text.size >= prefix.size && str_equal(str_before(text, prefix.size), prefix);
}

static inline bool str_ends_with(struct str text, struct str suffix)
{
    return text.size >= suffix.size && str_equal(str_from(text, text.size - suffix.size), suffix);
}

/* The index of the first occurrence of a part that is not empty; text.size if there is none. */
static inline size_t str_search(struct str text, struct str part)
{
    const char *found = text.size ? os_memmem(text.data, text.size, part.data, part.size) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

static inline bool str_contains(struct str text, struct str part)
{
    return !part.size || str_search(text, part) < text.size;
}

/* Only ASCII letters have a case here, whatever the locale. */
bool str_equal_ignoring_case(struct str a, struct str b);
/* A copy that ends in a NUL, to free(). NULL when memory runs out. */
MUST_USE char *str_duplicate(struct str text);

/* Drops the prefix if the text has it. */
static inline bool str_skip(struct str *text, struct str prefix)
{
    bool found = str_starts_with(*text, prefix);
    if (found)
        *text = str_from(*text, prefix.size);
    return found;
}

/* The index of the first, or last, such byte; text.size if there is none. */
static inline size_t str_find(struct str text, char byte)
{
    const char *found = text.size ? memchr(text.data, byte, text.size) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

static inline size_t str_find_last(struct str text, char byte)
{
    const char *found = text.size ? os_memrchr(text.data, byte, text.size) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

/* Takes all up to the separator, or to the end, and leaves *rest after the separator. */
static inline struct str str_take_until(struct str *rest, char separator)
{
    struct str field = str_before(*rest, str_find(*rest, separator));
    if (rest->size)
        *rest = str_from(*rest, MIN(field.size + 1, rest->size));
    return field;
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_ascii(char byte)
{
    return (uint8_t)byte < 0x80;
}

/* The size of the valid multi-byte character that a text, which is not empty, starts with; or 0. */
size_t str_utf8_size(struct str text);

/*
 * Pasting and joining files leave characters that no editor shows: no-break and zero-width spaces,
 * and byte order marks. This gives the size and code point of one that starts the text, or 0.
 */
size_t str_invisible_at_start(struct str text, unsigned *code_point);
struct str str_trim_invisible_start(struct str text);
struct str str_trim_invisible_end(struct str text);

/* Both drop blanks and invisible characters. */
static inline struct str str_trim_end(struct str text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return UNLIKELY(text.size && !is_ascii(text.data[text.size - 1])) ? str_trim_invisible_end(text)
                                                                      : text;
}

static inline struct str str_trim(struct str text)
{
    while (text.size && is_blank(*text.data))
        text = str_from(text, 1);
    return str_trim_end(
        UNLIKELY(text.size && !is_ascii(*text.data)) ? str_trim_invisible_start(text) : text);
}

/* Takes the first word of a trimmed text, and leaves *rest trimmed. Empty at the end. */
static inline struct str str_take_word(struct str *rest)
{
    size_t size = 0;
    while (size < rest->size && !is_blank(rest->data[size]))
        size++;
    struct str word = str_before(*rest, size);
    *rest = str_trim(str_from(*rest, size));
    return str_trim_end(word);
}

/* Takes leading decimal digits. False, with nothing taken, if there are none or they overflow. */
static inline bool str_take_u64(struct str *text, uint64_t *value)
{
    uint64_t number = 0;
    size_t used = 0;
    for (; used < text->size && is_digit(text->data[used]); used++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, (uint64_t)(text->data[used] - '0'), &number))
            return false;
    if (!used)
        return false;
    *text = str_from(*text, used);
    *value = number;
    return true;
}

/* The whole text as a decimal number. */
static inline bool str_to_u64(struct str text, uint64_t *value)
{
    return str_take_u64(&text, value) && !text.size;
}

/* The same, but 0x, 0b, 0o and 0 select another radix, as in LLVM's text formats. */
bool str_to_u64_any_radix(struct str text, uint64_t *value);

/* Start as {.rest = text}. `number` is that of the last line given, from 1. */
struct lines {
    struct str rest;
    uint64_t number;
};

/* The next line, without its ending and trailing blanks. */
static inline bool lines_next(struct lines *lines, struct str *line)
{
    if (!lines->rest.size)
        return false;
    *line = str_trim_end(str_take_until(&lines->rest, '\n'));
    lines->number++;
    return true;
}

/* The next line that is neither blank nor a # comment, trimmed at both ends. */
static inline bool lines_next_content(struct lines *lines, struct str *line)
{
    while (lines_next(lines, line)) {
        *line = str_trim(*line);
        if (line->size && *line->data != '#')
            return true;
    }
    return false;
}

#endif
