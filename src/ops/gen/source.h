/* Instructions in a profile's terms: a function or an inlined copy of one, and a place in it. */
#ifndef OPS_GEN_SOURCE_H
#define OPS_GEN_SOURCE_H

#include "base/u64_map.h"
#include "model/sample/node.h"
#include "ops/gen/binary.h"

struct gen;

/* Locations here still have the discriminators of the DWARF. */
struct inline_scope {
    name_id name;
    uint32_t parent; /* an earlier scope, or NO_INDEX */
    sample_loc site;
    uint64_t callers; /* a hash of the names and sites above it */
};

struct place {
    code_pos start; /* it lasts until the next place */
    uint32_t scope;
    sample_loc loc;
};

/* Empty for a part that was not loaded or has no DWARF. */
struct part_source {
    const struct inline_scope *scopes;
    const struct place *places;
    uint32_t scope_count, place_count;
};

struct source_worker {
    struct u64_map name_ids; /* by the address of the DWARF's string */
    struct arena arena;
    char cache_line_gap[64];
};

/* Into the worker's arena. For a binary with probes, a site is the probe of the call. */
MUST_USE pk_error *source_load(struct gen *gen, unsigned worker, const struct part *part,
                               struct part_source *source);
/* Does on all cores what the loading of the profiled and the sampled parts would wait for. */
MUST_USE pk_error *source_prepare(struct gen *gen);
/* Fills gen->source for those parts, unless that is done. */
MUST_USE pk_error *source_load_profiled(struct gen *gen);

/* The source is not empty, and its part has the byte. */
static inline const struct place *source_place(const struct part_source *source, code_pos pos)
{
    return &source->places[COUNT_UP_TO(source->places, source->place_count, start, pos) - 1];
}

/* The same, and quicker if the byte is in or just after a known place of the part. */
static inline const struct place *source_advance(const struct part_source *source,
                                                 const struct place *place, code_pos pos)
{
    const struct place *last = source->places + source->place_count - 1;
    for (int step = 0; step < 4 && place->start <= pos; step++, place++)
        if (place == last || pos < place[1].start)
            return place;
    return source_place(source, pos);
}

/* The location as profiles have it. */
sample_loc source_base_loc(const struct binary *binary, sample_loc loc);
/* How many copies of the line an unrolled or vectorised loop runs for each of its own turns. */
uint32_t source_duplication(const struct binary *binary, sample_loc loc);

/* Marks gen->is_profiled and gen->is_sampled from the counts and stacks. */
MUST_USE pk_error *source_mark_profiled(struct gen *gen);
/* Fills gen->probes and gen->probe_scopes for the profiled functions. */
MUST_USE pk_error *source_load_probes(struct gen *gen);

/* The name of the function that a branch to `pos` calls, or NO_NAME. */
MUST_USE pk_error *source_callee(struct gen *gen, unsigned worker, code_pos pos, name_id *name);

#endif
