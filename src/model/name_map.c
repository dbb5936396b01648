#include "model/name_map.h"

#include "base/md5.h"

pk_error *pk_name_map_new(pk_name_map **map)
{
    TRY_ALLOC(*map = NEW_ZEROED(pk_name_map, 1));
    return NULL;
}

void pk_name_map_free(pk_name_map *map)
{
    if (!map)
        return;
    names_free(&map->old_names);
    vec_free(&map->new_names);
    arena_free(&map->arena);
    free(map);
}

pk_error *pk_name_map_add(pk_name_map *map, const char *old_name, size_t old_size,
                          const char *new_name, size_t new_size)
{
    struct str old = {old_name, old_size};
    struct str copy = {arena_string(&map->arena, new_name, new_size), new_size};
    TRY_ALLOC(copy.data && vec_reserve(&map->new_names, 1));
    name_id name;
    TRY(names_intern(&map->old_names, old, md5_key(old), &map->arena, &name));
    if (name == map->new_names.count)
        map->new_names.items[map->new_names.count++] = copy;
    return NULL;
}
