/* Where an instruction is in the source, for parts that are loaded in gen->source. */
#ifndef OPS_GEN_SOURCE_CURSOR_H
#define OPS_GEN_SOURCE_CURSOR_H

#include "ops/gen/gen.h"

/* {0} is nowhere. */
struct source_cursor {
    const struct part *part; /* NULL, as is `place`, for code without DWARF */
    const struct part_source *source;
    const struct place *place;
};

/* Quickest for a short step upwards. */
static inline void source_cursor_move(const struct gen *gen, struct source_cursor *cursor,
                                      code_pos pos)
{
    if (cursor->part && pos >= cursor->part->start && pos < cursor->part->end) {
        cursor->place = source_advance(cursor->source, cursor->place, pos);
        return;
    }
    *cursor = (struct source_cursor){.part = binary_part_at(&gen->binary, pos)};
    if (cursor->part) {
        cursor->source = &gen->source[cursor->part - gen->binary.parts.items];
        cursor->place = source_place(cursor->source, pos);
    }
}

static inline const struct inline_scope *source_cursor_scope(const struct source_cursor *cursor)
{
    return &cursor->source->scopes[cursor->place->scope];
}

#endif
