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

/* ---- Inline, as nearly every line of a file passes through them ---- */

/* Names are long and numbers short, so it looks from the end. */
static ALWAYS_INLINE bool take_last_number(struct str *text, uint64_t *number)
{
    size_t start = text->size;
    while (start && is_digit(text->data[start - 1]))
        start--;
    struct str before = str_trim_end(str_before(*text, start));
    if (!before.size || before.data[before.size - 1] != ':' ||
        !str_to_u64(str_from(*text, start), number))
        return false;
    *text = str_trim_end(str_before(before, before.size - 1));
    return true;
}

static ALWAYS_INLINE bool skip_byte(struct str *text, char byte)
{
    bool found = text->size && *text->data == byte;
    *text = str_from(*text, found);
    return found;
}

static ALWAYS_INLINE void skip_blanks(struct str *text)
{
    while (text->size && is_blank(*text->data))
        *text = str_from(*text, 1);
}

static ALWAYS_INLINE bool take_location(struct str *text, sample_loc *loc, bool *has_discriminator)
{
    uint64_t line;
    uint64_t discriminator = 0;
    if (!str_take_u64(text, &line))
        return false;
    *has_discriminator = skip_byte(text, '.');
    if (*has_discriminator && !str_take_u64(text, &discriminator))
        return false;
    *loc = sample_loc_of((uint32_t)line, (uint32_t)discriminator);
    return (line | discriminator) <= UINT32_MAX;
}

/* Any other line inside a function. */
static ALWAYS_INLINE bool text_parse_body(struct str line, struct text_line *parsed)
{
    bool has_discriminator;
    if (!take_location(&line, &parsed->loc, &has_discriminator) || !skip_byte(&line, ':') ||
        (!has_discriminator && sample_loc_line(parsed->loc) > SAMPLE_MAX_LINE))
        return false;
    skip_blanks(&line);
    struct str rest = line;
    bool is_number = str_take_u64(&rest, &parsed->number);
    if (is_number && (!rest.size || is_blank(*rest.data))) {
        skip_blanks(&rest);
        parsed->kind = TEXT_COUNT;
        parsed->text = rest;
        return true;
    }
    parsed->text = line;
    if (str_skip(&parsed->text, STR("vtables "))) {
        skip_blanks(&parsed->text);
        parsed->kind = TEXT_VTABLES;
        return true;
    }
    parsed->kind = TEXT_INLINEE;
    /* The only name that starts with a digit is an MD5. */
    return take_last_number(&parsed->text, &parsed->number) && parsed->text.size &&
           (!is_digit(*line.data) || (is_number && parsed->text.size == line.size - rest.size));
}

#endif
