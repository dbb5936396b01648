/* Cutting perf's text into pieces of whole samples that can be read in any order. */
#ifndef FORMATS_PERF_TEXT_PIECES_H
#define FORMATS_PERF_TEXT_PIECES_H

#include "base/input_file.h"

struct text_piece {
    struct str text;
    uint64_t offset;
};

size_t text_piece_count(const struct input_file *infile);

/* The text lies in `room`, which it replaces. */
MUST_USE pk_error *text_piece_read(const struct input_file *infile, size_t index,
                                   struct buffer *room, struct text_piece *piece);

/* The offset in the file of a byte of the piece. */
static inline uint64_t text_piece_offset(const struct text_piece *piece, const char *byte)
{
    return piece->offset + (uint64_t)(byte - piece->text.data);
}

/* Adds to an error the number of the line that holds an offset. This reads all before it. */
MUST_USE pk_error *error_at_line_of(pk_error *error, const struct input_file *infile,
                                    uint64_t offset);

#endif
