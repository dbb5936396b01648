#include "model/coverage/map.h"

void cov_map_free(struct cov_map *map)
{
    vec_free(&map->functions);
    hash_index_free(&map->by_key);
    vec_free(&map->paths);
    vec_free(&map->programs);
    vec_free(&map->name_chunks);
    arena_free(&map->arena);
    *map = (struct cov_map){0};
}

void cov_program_visit(const struct cov_map *map, size_t program,
                       void (*visit)(void *context, uint32_t function), void *context)
{
    const struct cov_program *entry = &map->programs.items[program];
    for (size_t word = 0; word < entry->record_words; word++) {
        for (uint64_t bits = entry->records[word]; bits; bits &= bits - 1) {
            uint32_t function =
                map->function_of_record[(word * 64) + (size_t)__builtin_ctzll(bits)];
            if (function != NO_INDEX)
                visit(context, function);
        }
    }
}
