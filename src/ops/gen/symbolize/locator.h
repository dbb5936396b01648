/*
 * Instructions in a profile's terms: a function or an inlined copy of one, and a place in it. Only
 * the functions that were hit are looked up, in the DWARF or among the pseudo-probes.
 */
#ifndef OPS_GEN_SYMBOLIZE_LOCATOR_H
#define OPS_GEN_SYMBOLIZE_LOCATOR_H

#include "base/name_pool.h"
#include "base/per_worker.h"
#include "base/u64_map.h"
#include "model/sample/node.h"
#include "object/probes.h"
#include "ops/gen/counts/address_counts.h"
#include "ops/gen/symbolize/discriminator.h"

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

/* Empty for a fragment that was not loaded or has no DWARF. */
struct line_map {
    const struct inline_scope *scopes;
    const struct place *places;
    uint32_t scope_count, place_count;
};

struct locator_worker {
    struct u64_map name_ids; /* by the address of the DWARF's string */
    struct arena arena;
};

/* Start with the first three fields set. */
struct locator {
    const pk_env *env;
    struct binary *binary;
    struct name_pool *names;

    atomic_bool *is_profiled; /* for each function */
    atomic_bool *is_sampled;  /* for each fragment: a range or a stack has some of it */
    struct line_map *maps;    /* for each fragment; loaded only for contexts */
    struct probes probes;
    struct inline_scope *probe_scopes; /* for each of the probes' scopes */
    PER_WORKER(struct locator_worker) workers;
};

/* Finds what the counts and stacks touch. locator_free() is needed even if this fails. */
MUST_USE pk_error *locator_start(struct locator *locator, const struct address_counts *counts);
void locator_free(struct locator *locator);

/* Into the worker's arena. For a binary with probes, a site is the probe of the call. */
MUST_USE pk_error *line_map_load(struct locator *locator, unsigned worker,
                                 const struct fragment *fragment, struct line_map *map);
/* Does on all cores what the loading of the profiled and the sampled fragments would wait for. */
MUST_USE pk_error *locator_prepare(struct locator *locator);
/* Fills the maps of those fragments, unless that is done. */
MUST_USE pk_error *locator_load_maps(struct locator *locator);

/* The map is not empty, and its fragment has the byte. */
static inline const struct place *line_map_place(const struct line_map *map, code_pos pos)
{
    return &map->places[COUNT_UP_TO(map->places, map->place_count, start, pos) - 1];
}

/* The same, and quicker if the byte is in or just after a known place of the fragment. */
static inline const struct place *line_map_advance(const struct line_map *map,
                                                   const struct place *place, code_pos pos)
{
    const struct place *last = map->places + map->place_count - 1;
    for (int step = 0; step < 4 && place->start <= pos; step++, place++)
        if (place == last || pos < place[1].start)
            return place;
    return line_map_place(map, pos);
}

/* Fills the probes and their scopes for the profiled functions. */
MUST_USE pk_error *locator_load_probes(struct locator *locator);

/* The name of the function that a branch to `pos` calls, or NO_NAME. */
MUST_USE pk_error *locator_callee(struct locator *locator, unsigned worker, code_pos pos,
                                  name_id *name);

/* Where an instruction is, once the maps are loaded. {0} is nowhere. */
struct line_cursor {
    const struct fragment *fragment; /* NULL, as is `place`, for code without DWARF */
    const struct line_map *map;
    const struct place *place;
};

/* Quickest for a short step upwards. */
static inline void line_cursor_move(const struct locator *locator, struct line_cursor *cursor,
                                    code_pos pos)
{
    if (cursor->fragment && pos >= cursor->fragment->start && pos < cursor->fragment->end) {
        cursor->place = line_map_advance(cursor->map, cursor->place, pos);
        return;
    }
    *cursor = (struct line_cursor){.fragment = binary_fragment_at(locator->binary, pos)};
    if (cursor->fragment) {
        cursor->map = &locator->maps[cursor->fragment - locator->binary->fragments.items];
        cursor->place = line_map_place(cursor->map, pos);
    }
}

static inline const struct inline_scope *line_cursor_scope(const struct line_cursor *cursor)
{
    return &cursor->map->scopes[cursor->place->scope];
}

#endif
