#include "formats/perf/address_map.h"

#include "base/u64_map.h"

#include <limits.h>
#include <stdio.h>

enum { PAGE = 4096, NAMES_SHOWN_SIZE = 160, FEW_PLACEMENTS = 8 };

enum map_event_kind { MAP_BINARY, MAP_OTHER_FILE, FORK, EXEC };

struct map_event {
    enum map_event_kind kind;
    uint32_t parent;
    struct placement place;
};

static struct str base_name(struct str path)
{
    if (str_ends_with(path, STR(" (deleted)")))
        path.size -= strlen(" (deleted)");
    size_t slash = str_find_last(path, '/');
    return slash < path.size ? str_from(path, slash + 1) : path;
}

/* Old versions of perf pad an id to 20 bytes with zeros, and none keeps more. */
static bool is_same_build(struct str recorded, struct str own)
{
    size_t shared = MIN(recorded.size, own.size);
    for (size_t i = shared; i < recorded.size; i++)
        if (recorded.data[i])
            return false;
    return memcmp(recorded.data, own.data, shared) == 0;
}

static bool is_target(struct address_map *map, const struct perf_mapping *mapping)
{
    const struct perf_target *target = map->target;
    struct str name = base_name(mapping->path);
    bool is_kernel = str_starts_with(name, STR("[kernel.kallsyms]"));
    bool has_name = target->is_kernel
                        ? is_kernel
                        : str_equal(name, target->name) || str_equal(name, target->real_name);
    if (!mapping->build_id.size || !target->build_id.size) {
        map->is_unconfirmed |= has_name;
        return has_name;
    }
    if (is_same_build(mapping->build_id, target->build_id))
        return true;
    if (has_name && !map->other_build_id.size)
        buffer_hex(&map->other_build_id, mapping->build_id.data, mapping->build_id.size);
    return false;
}

/* The kernel's mapping gives the run-time address of a symbol in place of a file offset. */
static void place_kernel(const struct perf_target *target, const struct perf_mapping *mapping,
                         struct placement *place)
{
    bool is_stext = str_ends_with(mapping->path, STR("_stext"));
    uint64_t symbol = MAX(mapping->offset, mapping->start);
    place->bias = (is_stext ? target->kernel_stext : target->kernel_text) - symbol;
}

/* Segments can share a page of the file, so the one that starts in the first page is preferred. */
static const struct perf_segment *mapped_segment(const struct perf_target *target,
                                                 const struct perf_mapping *mapping)
{
    const struct perf_segment *overlapping = NULL;
    for (size_t i = 0; i < target->segment_count; i++) {
        const struct perf_segment *segment = &target->segments[i];
        if (!segment->is_code)
            continue;
        if (segment->offset / PAGE * PAGE == mapping->offset)
            return segment;
        if (!overlapping && segment->offset < saturating_add(mapping->offset, mapping->size) &&
            mapping->offset < saturating_add(segment->offset, segment->size))
            overlapping = segment;
    }
    return overlapping;
}

/* All segments move by the same bias. */
static void cover_all_segments(const struct perf_target *target, struct placement *place)
{
    for (size_t i = 0; i < target->segment_count; i++) {
        uint64_t start = target->segments[i].address - place->bias;
        place->start = MIN(place->start, start);
        place->end = MAX(place->end, saturating_add(start, target->segments[i].size));
    }
}

/* Programs move their own code to huge pages by mapping anonymous memory over it. */
static bool is_anonymous(struct str path)
{
    return !path.size || *path.data == '[' || str_starts_with(path, STR("//anon")) ||
           str_starts_with(path, STR("/anon_hugepage")) || str_starts_with(path, STR("/memfd:"));
}

static void note_other_name(struct address_map *map, struct str name)
{
    struct buffer *names = &map->other_names;
    if (names->size < NAMES_SHOWN_SIZE && !str_ends_with(name, STR(".ko")) &&
        !str_contains(buffer_text(names), name))
        buffer_printf(names, "%s%.*s", names->size ? ", " : "", STR_EXCERPT(name));
}

pk_error *address_map_add(struct address_map *map, uint64_t time,
                          const struct perf_mapping *mapping)
{
    const struct perf_target *target = map->target;
    if (target->on_mapping) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s", STR_ARG(mapping->path));
        target->on_mapping(target->user, path, mapping->start);
    }
    bool is_other_process = target->has_pid && mapping->pid != target->pid && !target->is_kernel;
    if (!mapping->is_code || (is_other_process && map->ignores_pids))
        return NULL;
    struct map_event event = {.place = {mapping->start,
                                        saturating_add(mapping->start, mapping->size),
                                        .since = time, .until = UINT64_MAX, .pid = mapping->pid}};
    if (!is_target(map, mapping)) {
        if (target->is_kernel || is_anonymous(mapping->path))
            return NULL;
        note_other_name(map, base_name(mapping->path));
        event.kind = MAP_OTHER_FILE;
    } else if (target->is_kernel) {
        place_kernel(target, mapping, &event.place);
    } else {
        const struct perf_segment *segment = mapped_segment(target, mapping);
        if (!segment)
            return NULL;
        event.place.bias = segment->address - segment->offset + mapping->offset - mapping->start;
        if (map->maps_data)
            cover_all_segments(target, &event.place);
        else if (mapping->offset <= segment->offset)
            event.place.end =
                MAX(event.place.end, segment->address + segment->size - event.place.bias);
    }
    if (event.kind == MAP_BINARY && !map->is_mapped)
        buffer_str(&map->mapped_path, mapping->path);
    map->is_mapped |= event.kind == MAP_BINARY;
    TRY_ALLOC(vec_push(&map->events, event));
    return NULL;
}

pk_error *address_map_fork(struct address_map *map, uint64_t time, uint32_t parent, uint32_t child)
{
    if (!map->target->is_kernel)
        TRY_ALLOC(vec_push(&map->events,
                           (struct map_event){FORK, parent, {.since = time, .pid = child}}));
    return NULL;
}

pk_error *address_map_exec(struct address_map *map, uint64_t time, uint32_t pid)
{
    TRY_ALLOC(vec_push(&map->events, (struct map_event){EXEC, 0, {.since = time, .pid = pid}}));
    return NULL;
}

/* Going through the events in order of time, with a list of each process's live placements. */
struct replay {
    struct address_map *map;
    struct u64_map newest; /* pid -> index of a placement, or NO_INDEX */
    VEC(uint64_t) older;   /* for each placement */
};

static void replay_free(struct replay *replay)
{
    u64_map_free(&replay->newest);
    free(replay->older.items);
}

static pk_error *start_placement(struct replay *replay, uint64_t *newest, struct placement place)
{
    TRY_ALLOC(vec_push(&replay->older, *newest));
    *newest = replay->map->placements.count;
    TRY_ALLOC(vec_push(&replay->map->placements, place));
    return NULL;
}

static bool replaces(const struct map_event *event, const struct placement *old)
{
    const struct placement *new = &event->place;
    if (event->kind == FORK || event->kind == EXEC)
        return true;
    if (event->kind == MAP_BINARY && new->bias == old->bias)
        return new->start <= old->start && new->end >= old->end;
    return new->start < old->end && old->start < new->end;
}

static pk_error *replay_event(struct replay *replay, const struct map_event *event)
{
    struct address_map *map = replay->map;
    uint64_t *newest = u64_map_insert(&replay->newest, event->place.pid, NO_INDEX);
    TRY_ALLOC(newest);
    for (uint64_t *link = newest; *link != NO_INDEX;) {
        if (replaces(event, &map->placements.items[*link])) {
            map->placements.items[*link].until = event->place.since;
            *link = replay->older.items[*link];
        } else {
            link = &replay->older.items[*link];
        }
    }
    if (event->kind == MAP_BINARY)
        return start_placement(replay, newest, event->place);
    const uint64_t *parent =
        event->kind == FORK ? u64_map_find(&replay->newest, event->parent) : NULL;
    for (uint64_t i = parent ? *parent : NO_INDEX; i != NO_INDEX; i = replay->older.items[i]) {
        struct placement inherited = map->placements.items[i];
        inherited.pid = event->place.pid;
        inherited.since = event->place.since;
        TRY(start_placement(replay, newest, inherited));
    }
    return NULL;
}

static pk_error *replay_events(struct address_map *map)
{
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, map->events.count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < map->events.count; i++)
        order[i] = (struct keyed){map->events.items[i].place.since, i};
    TRY_ALLOC(sort_keyed(order, map->events.count));
    SCOPED(replay_free) struct replay replay = {.map = map};
    for (size_t i = 0; i < map->events.count; i++)
        TRY(replay_event(&replay, &map->events.items[order[i].value]));
    return NULL;
}

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->since, b->since);
}

static bool is_shared_by_all(const struct address_map *map)
{
    return map->ignores_pids || map->target->is_kernel;
}

/* Processes that load the binary at one address then need one placement between them. */
static void sort_and_join(struct address_map *map)
{
    struct placement *all = map->placements.items;
    for (size_t i = 0; i < map->placements.count && is_shared_by_all(map); i++)
        all[i].pid = 0;
    qsort(all, map->placements.count, sizeof *all, compare_placements);
    size_t kept = 0;
    for (size_t i = 0; i < map->placements.count; i++) {
        struct placement *last = kept ? &all[kept - 1] : NULL;
        if (last && last->pid == all[i].pid && last->start == all[i].start &&
            last->end == all[i].end && last->bias == all[i].bias && last->until >= all[i].since)
            last->until = MAX(last->until, all[i].until);
        else
            all[kept++] = all[i];
        map->widest = MAX(map->widest, all[i].end - all[i].start);
    }
    map->placements.count = kept;
}

static pk_error *place_as_linked(struct address_map *map)
{
    struct placement linked = {.start = UINT64_MAX, .until = UINT64_MAX};
    for (size_t i = 0; i < map->placements.count; i++)
        linked.until = MIN(linked.until, map->placements.items[i].since);
    cover_all_segments(map->target, &linked);
    if (linked.until && linked.start < linked.end)
        TRY_ALLOC(vec_push(&map->placements, linked));
    return NULL;
}

pk_error *address_map_finish(struct address_map *map)
{
    TRY(replay_events(map));
    vec_free(&map->events);
    if (map->ignores_pids && !map->other_build_id.size && !map->target->is_kernel)
        TRY(place_as_linked(map));
    if (map->placements.count)
        sort_and_join(map);
    TRY(buffer_check(&map->mapped_path));
    TRY(buffer_check(&map->other_build_id));
    return buffer_check(&map->other_names);
}

void address_map_free(struct address_map *map)
{
    vec_free(&map->events);
    vec_free(&map->placements);
    buffer_free(&map->mapped_path);
    buffer_free(&map->other_build_id);
    buffer_free(&map->other_names);
}

pk_error *address_map_explain_miss(const struct address_map *map)
{
    const struct perf_target *target = map->target;
    if (map->is_mapped)
        return NULL;
    if (map->other_build_id.size) {
        SCOPED(buffer_free) struct buffer own = {0};
        buffer_hex(&own, target->build_id.data, target->build_id.size);
        TRY(buffer_check(&own));
        return error_remedy(error_new(PK_INCOMPATIBLE,
                                      "the recorded program has build id %.*s, but %.*s has %.*s",
                                      STR_ARG(buffer_text(&map->other_build_id)),
                                      STR_ARG(target->name), STR_ARG(buffer_text(&own))),
                            "give the very binary that was recorded, or record this one");
    }
    if (target->is_kernel)
        return error_remedy(
            error_new(PK_NOT_FOUND, "Kernel is requested, but no kernel is found in mmap events"),
            "record as root, and give perf script --show-mmap-events");
    if (!map->other_names.size)
        return error_remedy(error_new(PK_NOT_FOUND, "no mmap event says where %.*s was loaded",
                                      STR_ARG(target->name)),
                            "give the perf.data file, or run perf script with --show-mmap-events");
    return error_remedy(error_new(PK_NOT_FOUND,
                                  "No relevant mmap event is found for %.*s, only for others: %.*s",
                                  STR_ARG(target->name), STR_ARG(buffer_text(&map->other_names))),
                        "give the binary that was recorded, under the name that it had");
}

uint64_t address_map_at_offset(const struct address_map *map, struct str path, uint64_t offset)
{
    const struct perf_target *target = map->target;
    if (map->is_mapped ? !str_equal(path, buffer_text(&map->mapped_path))
                       : map->other_build_id.size || !str_equal(base_name(path), target->name))
        return OUTSIDE_BINARY;
    for (size_t i = 0; i < target->segment_count; i++) {
        const struct perf_segment *segment = &target->segments[i];
        if (segment->is_code && offset - segment->offset < segment->size)
            return segment->address + (offset - segment->offset);
    }
    return OUTSIDE_BINARY;
}

struct address_space address_map_space(const struct address_map *map, uint32_t pid, uint64_t time)
{
    const struct placement *all = map->placements.items;
    struct address_space space = {all, map->placements.count, time, map->widest};
    if (space.count && !is_shared_by_all(map)) {
        size_t first = pid ? COUNT_UP_TO(all, space.count, pid, pid - 1) : 0;
        space.count = COUNT_UP_TO(all, space.count, pid, pid) - first;
        space.placements += first;
    }
    /* Mostly one placement is live, and translating with one needs no search. */
    if (space.count > FEW_PLACEMENTS)
        return space;
    struct address_space live = {.time = time};
    for (size_t i = 0; i < space.count; i++) {
        if (space.placements[i].since <= time && time < space.placements[i].until) {
            live.placements = &space.placements[i];
            live.count++;
        }
    }
    return live.count > 1 ? space : live;
}

uint64_t address_space_search(const struct address_space *space, uint64_t address)
{
    const struct placement *newest = NULL;
    for (size_t i = COUNT_UP_TO(space->placements, space->count, start, address); i--;) {
        const struct placement *place = &space->placements[i];
        if (address - place->start >= space->widest)
            break;
        if (address < place->end && place->since <= space->time && space->time < place->until &&
            (!newest || place->since > newest->since))
            newest = place;
    }
    return newest ? address + newest->bias : OUTSIDE_BINARY;
}
