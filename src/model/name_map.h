/* Looking a name up in a pk_name_map. */
#ifndef MODEL_NAME_MAP_H
#define MODEL_NAME_MAP_H

#include "base/names.h"

struct pk_name_map {
    struct names old_names;
    VEC(struct str) new_names;
    struct arena arena;
};

/* The new name, or `name` itself. `key` is md5_key(name). Accepts a NULL map. */
static inline struct str name_map_apply(const pk_name_map *map, struct str name, uint64_t key)
{
    name_id found = map ? names_find(&map->old_names, name, key) : NO_NAME;
    return found == NO_NAME ? name : map->new_names.items[found];
}

#endif
