/* The branch entries of `perf script`, which are nearly all of its text. */
#ifndef FORMATS_PERF_SCRIPT_BRANCH_H
#define FORMATS_PERF_SCRIPT_BRANCH_H

#include "formats/perf/recording.h"
#include "formats/perf/script_line.h"

/* Takes one 0xFROM/0xTO/FLAGS entry and the blanks after it. */
static inline bool take_branch(struct str *text, struct perf_branch *branch)
{
    if (!take_prefixed_hex(text, &branch->from) || !str_skip(text, STR("/")) ||
        !take_prefixed_hex(text, &branch->to))
        return false;
    if (text->size && *text->data != '/' && !is_blank(*text->data))
        return false;
    size_t used = 0;
    while (used < text->size && (uint8_t)text->data[used] > ' ')
        used++;
    while (used < text->size && (uint8_t)text->data[used] <= ' ')
        used++;
    *text = str_from(*text, used);
    return true;
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The top bit of each byte from `low` to `high`. Both are ASCII. */
static inline uint64_t bytes_between(uint64_t word, uint8_t low, uint8_t high)
{
    uint64_t ascii = word & EACH_BYTE(0x7f);
    return (ascii + EACH_BYTE(0x80U - low)) & ~(ascii + EACH_BYTE(0x7fU - high)) & ~word &
           EACH_BYTE(0x80);
}

/* How many bytes come before the first whose top bit is set. */
static inline unsigned bytes_before(uint64_t flags)
{
    return flags ? (unsigned)__builtin_ctzll(flags) / 8 : 8;
}

/* Appends up to eight lower-case digits to *value, and gives their end. */
static ALWAYS_INLINE const char *append_hex_word(const char *text, uint64_t *value)
{
    uint64_t word = load_u64(text);
    uint64_t letters = bytes_between(word, 'a', 'f');
    unsigned count = bytes_before(~(letters | bytes_between(word, '0', '9')) & EACH_BYTE(0x80));
    word = __builtin_bswap64((word & EACH_BYTE(0x0f)) + (9 * (letters >> 7)));
    word = (word | word >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word | word >> 8) & UINT64_C(0x0000ffff0000ffff);
    word = (word | word >> 16) & UINT32_MAX;
    *value = *value << (4 * count) | word >> (32 - (4 * count));
    return text + count;
}

/* Reads "0xDIGITS/" from up to 19 bytes, and gives its end or NULL. */
static ALWAYS_INLINE const char *read_usual_address(const char *text, uint64_t *address)
{
    if (memcmp(text, "0x", 2) != 0)
        return NULL;
    *address = 0;
    const char *end = append_hex_word(text + 2, address);
    if (*end != '/' && end == text + 10)
        end = append_hex_word(end, address);
    return *end == '/' && end > text + 2 ? end + 1 : NULL;
}

/* take_branch() eight bytes at a time. False, with nothing taken, leaves the entry to that. */
static ALWAYS_INLINE bool take_usual_branch(struct str *text, struct perf_branch *branch)
{
    enum { ADDRESSES_SIZE = 2 * 19, WORD = 8 };
    if (text->size < ADDRESSES_SIZE + WORD)
        return false;
    const char *at = read_usual_address(text->data, &branch->from);
    if (!at || !(at = read_usual_address(at, &branch->to)))
        return false;
    const char *end = text->data + text->size;
    unsigned flags;
    do {
        flags = bytes_before(bytes_between(load_u64(at), 0, ' '));
        at += flags;
    } while (flags == WORD && end - at >= WORD);
    if (flags == WORD)
        return false;
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    *text = (struct str){at, (size_t)(end - at)};
    return true;
}

#endif
