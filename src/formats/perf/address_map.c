/* Replaying the events of a recording, which gives each process its placements at each time. */
#include "formats/perf/address_map.h"

#include "base/search.h"
#include "base/u64_map.h"

/* No process has these ids. Without pids in the samples, all processes share one address space. */
#define KERNEL_PID UINT32_MAX
#define ANY_PID (UINT32_MAX - 1)

struct map_version {
    uint32_t pid;
    placement_set set;
    uint64_t since;
};

pk_error *address_map_fork(struct address_map *map, uint64_t time, uint32_t parent, uint32_t child)
{
    TRY_ALLOC(vec_push(&map->events, (struct map_event){FORK, parent, time, .place.pid = child}));
    return NULL;
}

pk_error *address_map_exec(struct address_map *map, uint64_t time, uint32_t pid)
{
    TRY_ALLOC(vec_push(&map->events, (struct map_event){EXEC, 0, time, .place.pid = pid}));
    return NULL;
}

static bool is_same_load(const struct placement *a, const struct placement *b)
{
    return a->target == b->target && a->bias == b->bias && a->is_other_build == b->is_other_build;
}

/*
 * A mapping unloads all that it overlaps, but it joins other mappings of the same load. Where
 * processes share the space, those of other processes lose only the overlap.
 */
static pk_error *replay_mapping(struct address_map *map, const struct map_event *event,
                                placement_set *set)
{
    struct placement place = event->place;
    const struct placement *first = placements_from(&map->placements, *set, place.start);
    const struct placement *last = placements_from(&map->placements, *set, place.end - 1);
    first = first && first->start < place.end ? first : NULL;
    last = last && last->start < place.end ? last : NULL;
    uint64_t start = first ? MIN(first->start, place.start) : place.start, end = place.end;
    if (event->kind == MAP_OTHER_FILE)
        return first && (!map->ignores_pids || first->pid == place.pid)
                   ? placements_replace(&map->placements, set, start, end, NULL, 0)
                   : NULL;
    struct placement added[3];
    size_t count = 0;
    if (first && is_same_load(first, &place)) {
        place.start = start;
        place.pid = first->pid == place.pid ? place.pid : ANY_PID;
    } else if (first && map->ignores_pids && first->pid != place.pid && start < place.start) {
        added[count] = *first;
        added[count++].end = place.start;
    }
    if (last && is_same_load(last, &place))
        place.end = last->end;
    added[count++] = place;
    if (last && map->ignores_pids && last->pid != event->place.pid && last->end > place.end) {
        added[count] = *last;
        added[count++].start = place.end;
    }
    return placements_replace(&map->placements, set, start, end, added, count);
}

/* `sets` has the present set of each process. */
static pk_error *replay_event(struct address_map *map, const struct map_event *event,
                              struct u64_map *sets)
{
    uint32_t pid = map->ignores_pids ? ANY_PID : event->place.pid;
    if (event->kind == MAP_TARGET && map->wanted->targets[event->place.target].is_kernel)
        pid = KERNEL_PID;
    map->has_kernel |= pid == KERNEL_PID;
    uint64_t *present = u64_map_insert(sets, pid, NO_PLACEMENTS);
    TRY_ALLOC(present);
    placement_set set = (placement_set)*present;
    if (event->kind == MAP_TARGET || event->kind == MAP_OTHER_FILE) {
        TRY(replay_mapping(map, event, &set));
    } else if (!map->ignores_pids) {
        const uint64_t *parent = event->kind == FORK ? u64_map_find(sets, event->parent) : NULL;
        set = parent ? (placement_set)*parent : NO_PLACEMENTS;
    }
    if (set != *present)
        TRY_ALLOC(vec_push(&map->versions, (struct map_version){pid, set, event->time}));
    *present = set;
    return NULL;
}

static pk_error *place_as_linked(struct address_map *map)
{
    const struct perf_target *target = map->wanted->targets;
    struct placement linked = {.start = UINT64_MAX};
    placement_cover_segments(target, &linked);
    if (target->is_kernel || map->statuses->other_build_id.size || linked.start >= linked.end)
        return NULL;
    struct map_version version = {.pid = ANY_PID};
    TRY(placements_replace(&map->placements, &version.set, 0, 0, &linked, 1));
    TRY_ALLOC(vec_push(&map->versions, version));
    return NULL;
}

/* A stable sort of an array by a key of each item. */
#define SORT_BY(vec, key_of_item)                                                                  \
    do {                                                                                           \
        AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, (vec)->count);                     \
        AUTO_FREE __typeof__((vec)->items) old = mem_alloc((vec)->count, sizeof *old);             \
        TRY_ALLOC(order && old);                                                                   \
        for (size_t i = 0; i < (vec)->count; i++) {                                                \
            __typeof__(*old) item = old[i] = (vec)->items[i];                                      \
            order[i] = (struct keyed){key_of_item, i};                                             \
        }                                                                                          \
        TRY_ALLOC(sort_keyed(order, (vec)->count));                                                \
        for (size_t i = 0; i < (vec)->count; i++)                                                  \
            (vec)->items[i] = old[order[i].value];                                                 \
    } while (0)

pk_error *address_map_finish(struct address_map *map)
{
    SORT_BY(&map->events, item.time);
    TRY(address_map_identify(map));
    if (map->ignores_pids && map->wanted->target_count == 1)
        TRY(place_as_linked(map));
    SCOPED(u64_map_free) struct u64_map sets = {0};
    for (size_t i = 0; i < map->events.count; i++)
        TRY(replay_event(map, &map->events.items[i], &sets));
    vec_free(&map->events);
    SORT_BY(&map->versions, item.pid);
    return buffer_check(&map->other_names);
}

void address_map_free(struct address_map *map)
{
    vec_free(&map->events);
    vec_free(&map->versions);
    placements_free(&map->placements);
    buffer_free(&map->other_names);
    arena_free(&map->arena);
}

static placement_set set_at(const struct address_map *map, uint32_t pid, uint64_t time)
{
    const struct map_version *versions = map->versions.items;
    size_t first = pid ? COUNT_UP_TO(versions, map->versions.count, pid, pid - 1) : 0;
    size_t count = COUNT_UP_TO(versions, map->versions.count, pid, pid) - first;
    size_t after = count ? COUNT_UP_TO(versions + first, count, since, time) : 0;
    return after ? versions[first + after - 1].set : NO_PLACEMENTS;
}

struct address_space address_map_space(const struct address_map *map, uint32_t pid, uint64_t time)
{
    static const struct placement nowhere;
    return (struct address_space){
        &map->placements, set_at(map, map->ignores_pids ? ANY_PID : pid, time),
        map->has_kernel ? set_at(map, KERNEL_PID, time) : NO_PLACEMENTS, &nowhere};
}
