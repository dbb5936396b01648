/* Pairing the names of a profile with the symbols of a newer build. */
#ifndef OPS_REMAP_RENAMING_H
#define OPS_REMAP_RENAMING_H

#include "base/input_file.h"
#include "model/name_map.h"
#include "ops/remap/equivalents.h"

/* Start as {0}. It must not be moved. */
struct renaming {
    struct input_file symbol_file;
    VEC(struct str) symbols;
    struct equivalents equivalents;
    struct names rivals; /* the symbols that have an equivalent among the others */

    const struct str *names; /* those last matched */
    struct str *new_names;   /* by name; NULL data if it stays */
    size_t name_count;
    pk_remap_report report; /* of those */
    struct arena arena;
};

MUST_USE pk_error *renaming_start(struct renaming *renaming, const pk_env *env,
                                  const pk_remapper *remapper, const pk_input *symbols);
/* It borrows the names for the two calls below. New names live as long as the renaming. */
MUST_USE pk_error *renaming_match(struct renaming *renaming, const pk_env *env,
                                  const struct str *names, size_t count);
/* "OLD NEW" lines, by old name. */
MUST_USE pk_error *renaming_list(const struct renaming *renaming, const pk_env *env,
                                 pk_output *output);
/* Fills an empty map, which borrows the new names. The old ones all differ, and have these keys. */
MUST_USE pk_error *renaming_fill_map(const struct renaming *renaming, const uint64_t *keys,
                                     pk_name_map *map);
void renaming_free(struct renaming *renaming);

#endif
