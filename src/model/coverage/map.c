#include "model/coverage/map.h"

void cov_map_free(struct cov_map *map)
{
    vec_free(&map->functions);
    hash_index_free(&map->by_key);
    vec_free(&map->paths);
    vec_free(&map->programs);
    vec_free(&map->name_chunks);
    arena_free(&map->arena);
    per_worker_free(&map->worker_arenas, arena_free);
    *map = (struct cov_map){0};
}

void cov_map_find_all(const struct cov_map *map, const uint64_t *keys, size_t count,
                      uint32_t *firsts)
{
    enum { AHEAD = 16 };
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            hash_index_prefetch(&map->by_key, keys[i + AHEAD]);
        struct hash_probe probe = hash_index_probe(&map->by_key, keys[i]);
        firsts[i] = hash_probe_next(&probe);
        if (firsts[i] != NO_INDEX)
            __builtin_prefetch(&map->functions.items[firsts[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (firsts[i] != NO_INDEX && map->functions.items[firsts[i]].key != keys[i])
            firsts[i] = cov_map_find(map, keys[i]);
}

void cov_program_visit(const struct cov_map *map, size_t program,
                       void (*visit)(void *context, uint32_t function), void *context)
{
    const struct cov_program *entry = &map->programs.items[program];
    for (size_t run = 0; run < entry->run_count; run++) {
        for (uint32_t record = entry->runs[run].first; record < entry->runs[run].end; record++) {
            uint32_t function = map->function_of_record[record];
            if (function != NO_INDEX)
                visit(context, function);
        }
    }
}
