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
/* A line inside a function. */
bool text_parse_body(struct str line, struct text_line *parsed);
/* Takes NAME:COUNT off a list. A name may hold spaces and colons. */
bool text_take_target(struct str *list, struct str *name, uint64_t *count);
/* Takes NAME:LOCATION, or the leaf's NAME, off a context without its brackets. */
bool text_take_frame(struct str *context, struct str *name, sample_loc *site);

/* Whether the name is a context, whose brackets it then drops. */
bool text_strip_brackets(struct str *name);

#endif
