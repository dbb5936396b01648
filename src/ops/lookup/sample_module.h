/* The part of a sample profile that one module uses, and how its names are found. */
#ifndef OPS_LOOKUP_SAMPLE_MODULE_H
#define OPS_LOOKUP_SAMPLE_MODULE_H

#include "model/sample/profile.h"
#include "ops/lookup/symbol.h"
#include "ops/remap/equivalents.h"

#include <stdatomic.h>

/* The MD5 of a name that was asked for. Threads may tear it, which the check then shows. */
struct remembered_key {
    _Atomic uint64_t key, check; /* the check is the key ^ hash_bytes() of the name */
};

struct pk_sample_module {
    pk_sample_profile *profile;
    uint64_t hot_total; /* the least total of a hot callee */
    struct suffix_rules suffixes;
    struct hash_index names_by_text; /* without those that are known only by their MD5 */
    struct hash_index names_by_key;
    struct remembered_key *remembered; /* only if some names are known only by their MD5 */
    size_t remembered_count;           /* a power of two */
    struct equivalents renamed;
};

/* Fills the three indices from the loaded profile. `remapper` may be NULL. */
MUST_USE pk_error *module_index_names(const pk_env *env, pk_sample_module *module,
                                      const pk_remapper *remapper);

/* What the place being searched has under a name of the profile, or NULL. */
typedef void *name_probe(const void *place, name_id name);

/* Probes the symbol's own name and then its equivalents, and gives the first result. */
void *module_search(const pk_sample_module *module, pk_symbol symbol, name_probe *probe,
                    const void *place);

/* NULL if there is none, or no node. */
static inline const struct sample_record *line_at(const pk_sample_node *node,
                                                  pk_sample_location location)
{
    return node ? sample_find_record(node, sample_loc_from_public(location), PK_SAMPLE_LINE, 0)
                : NULL;
}

#endif
