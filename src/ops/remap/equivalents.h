/* Finding, among many names, the one that is equivalent to another under remapping rules. */
#ifndef OPS_REMAP_EQUIVALENTS_H
#define OPS_REMAP_EQUIVALENTS_H

#include "symbol/mangling/rules.h"

#include "profkit/remap.h"

struct pk_remapper {
    struct mangling_rules rules;
};

/* {0} finds nothing. It borrows the remapper and keeps no names. */
struct equivalents {
    const pk_remapper *remapper;
    struct shape_map indices;
    uint32_t *next; /* links the indices of equivalent names in a ring */
};

/* With a NULL remapper it stays empty. */
MUST_USE pk_error *equivalents_build(struct equivalents *equivalents, const pk_env *env,
                                     const pk_remapper *remapper, const struct str *names,
                                     size_t count);
/* The index of the closest equivalent, the first if there are several, or NO_INDEX. */
uint32_t equivalents_find(const struct equivalents *equivalents, struct str name);

/* Steps from what equivalents_find() gave to each other equivalent, and then to NO_INDEX. */
static inline uint32_t equivalents_next(const struct equivalents *equivalents, uint32_t found,
                                        uint32_t current)
{
    return equivalents->next[current] == found ? NO_INDEX : equivalents->next[current];
}

void equivalents_free(struct equivalents *equivalents);

/* The error, or warning, for a profile that has only the MD5 of its names. */
ERROR_MAKER pk_error *remap_needs_names(pk_code code);

#endif
