/* The grammar of one line of a text sample profile. */
#ifndef FORMATS_SAMPLE_TEXT_LINE_H
#define FORMATS_SAMPLE_TEXT_LINE_H

#include "model/sample/node.h"

enum text_line_kind {
    TEXT_COUNT,      /* LOCATION: NUMBER, and perhaps calls in `text` */
    TEXT_INLINEE,    /* LOCATION: TEXT:NUMBER */
    TEXT_VTABLES,    /* LOCATION: vtables TEXT */
    TEXT_CHECKSUM,   /* !CFGChecksum: NUMBER */
    TEXT_ATTRIBUTES, /* !Attributes: NUMBER */
    TEXT_FLAT,       /* !Flat */
};

struct text_line {
    enum text_line_kind kind;
    sample_loc loc;
    uint64_t number;
    struct str text;
};

/* Each gives false if the text, which has no blanks at its ends, is something else. */

/* NAME:TOTAL:HEAD */
bool text_parse_header(struct str line, struct str *name, uint64_t *total, uint64_t *head);
/* A line inside a function that starts with "!". */
bool text_parse_metadata(struct str line, enum text_line_kind *kind, uint64_t *number);
/* Any other line inside a function. */
bool text_parse_body(struct str line, struct text_line *parsed);
/* Takes NAME:COUNT off a list. A name may hold spaces and colons. */
bool text_take_target(struct str *list, struct str *name, uint64_t *count);
/* Takes NAME:LOCATION, or the leaf's NAME, off a context without its brackets. */
bool text_take_frame(struct str *context, struct str *name, sample_loc *site);

/* Whether the name is a context, whose brackets it then drops. */
static inline bool text_strip_brackets(struct str *name)
{
    if (name->size < 2 || *name->data != '[' || name->data[name->size - 1] != ']')
        return false;
    *name = (struct str){name->data + 1, name->size - 2};
    return true;
}

/* ---- The two forms that nearly all lines have, without a branch for each digit ---- */

/* The top bit of each byte that is no digit. */
static inline uint64_t non_digits(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    word ^= '0' * ones;
    return (((word & (0x7f * ones)) + (0x76 * ones)) | word) & (0x80 * ones);
}

/* The number that the word's highest 1 to 8 bytes spell. */
static inline uint64_t value_of_digits(uint64_t word, unsigned digits)
{
    word &= UINT64_C(0x0f0f0f0f0f0f0f0f) << (64 - (8 * digits));
    word = (word * ((10 << 8) + 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * ((100 << 16) + 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
    return (word * ((UINT64_C(10000) << 32) + 1)) >> 32;
}

/* Takes 1 to 7 digits. */
static ALWAYS_INLINE bool take_short_number(const char **at, uint64_t *value)
{
    uint64_t word = load_u64(*at), stops = non_digits(word);
    unsigned digits = stops ? (unsigned)__builtin_ctzll(stops) / 8 : 0;
    if (UNLIKELY(!digits))
        return false;
    *value = value_of_digits(word << (64 - (8 * digits)), digits);
    *at += digits;
    return true;
}

/*
 * text_parse_body() for "LOCATION: COUNT" and "LOCATION: _NAME:TOTAL", and false for all else. A
 * blank must follow the line, and eight more bytes must be readable.
 */
static ALWAYS_INLINE bool text_parse_usual_body(struct str line, struct text_line *parsed)
{
    const char *at = line.data, *end = line.data + line.size;
    uint64_t offset = 0, discriminator = 0;
    if (!take_short_number(&at, &offset) || offset > SAMPLE_MAX_LINE ||
        (*at == '.' && (at++, !take_short_number(&at, &discriminator))) || end - at < 3 ||
        memcmp(at, ": ", 2) != 0)
        return false;
    parsed->loc = sample_loc_of((uint32_t)offset, (uint32_t)discriminator);
    at += 2;
    if (*at != '_') {
        parsed->kind = TEXT_COUNT;
        parsed->text = (struct str){end, 0};
        return take_short_number(&at, &parsed->number) && at == end;
    }
    if (end - at < (ptrdiff_t)sizeof(uint64_t))
        return false;
    uint64_t word = load_u64(end - sizeof word), stops = non_digits(word);
    unsigned digits = stops ? (unsigned)__builtin_clzll(stops) / 8 : 0;
    const char *colon = end - digits - 1;
    if (!digits || *colon != ':' || (int8_t)colon[-1] <= ' ')
        return false;
    *parsed = (struct text_line){
        TEXT_INLINEE, parsed->loc, value_of_digits(word, digits), {at, (size_t)(colon - at)}};
    return true;
}

#endif
