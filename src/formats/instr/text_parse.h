/* The grammar of a text profile, for one chunk of a file. */
#ifndef FORMATS_INSTR_TEXT_PARSE_H
#define FORMATS_INSTR_TEXT_PARSE_H

#include "formats/name_blob.h"
#include "model/instr/profile.h"

/*
 * Names are hashed together afterwards. Until then a record's name and a trace's key are indices
 * into `names`, and a named value is one more than its index. {0} with `arena` set is ready.
 */
struct text_parser {
    struct arena *arena; /* for what the records point to */
    VEC(struct instr_record) records;
    str_list names;
    struct lines lines; /* its number counts from the start of the chunk */

    struct str line; /* the next one to use; empty at the end */
    uint64_t bytes_after;
    VEC(pk_value) values;
};

/*
 * Replaces the records and names by those of a chunk. If the file goes on for `bytes_after`, the
 * chunk ends with the first line of the next one. The first chunk's directives go to `header`,
 * which is NULL for the others.
 */
MUST_USE pk_error *text_parse(struct text_parser *parser, struct str chunk, uint64_t bytes_after,
                              pk_instr_profile *header);
void text_parser_free(struct text_parser *parser);

/* Whether a chunk can start at this line of content, given that the file has no traces. */
bool text_must_be_function_name(struct str line);
bool text_starts_with_traces(struct str text);

#endif
