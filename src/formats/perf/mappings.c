/*
 * Which mapped file is which target, and at what bias.
 *
 * A build id decides where both sides have one, and otherwise the file's name. But the ids in the
 * header of perf.data are by path, and perf reads them when the recording ends. So where one path
 * led to several files, as when a program is rebuilt meanwhile, their inodes tell them apart.
 */
#include "base/u64_map.h"
#include "formats/perf/address_map.h"

enum { PAGE = 4096, NAMES_SHOWN_SIZE = 160 };

static struct str without_deleted(struct str path)
{
    if (str_ends_with(path, STR(" (deleted)")))
        path.size -= strlen(" (deleted)");
    return path;
}

static struct str base_name(struct str path)
{
    path = without_deleted(path);
    size_t slash = str_find_last(path, '/');
    return slash < path.size ? str_from(path, slash + 1) : path;
}

static bool has_name_of(const struct perf_target *target, struct str path)
{
    struct str name = base_name(path);
    return target->is_kernel ? str_starts_with(name, STR("[kernel.kallsyms]"))
                             : str_equal(name, target->name) || str_equal(name, target->real_name);
}

/* In rising order of certainty. */
enum match { NO_MATCH, OTHER_BUILD, SAME_NAME, SAME_BUILD };

/* Old versions of perf pad an id to 20 bytes with zeros, and none keeps more. */
static enum match match_of(const struct perf_target *target, struct str path, struct str id)
{
    size_t shared = MIN(id.size, target->build_id.size);
    bool is_same = shared && memcmp(id.data, target->build_id.data, shared) == 0;
    for (size_t i = shared; i < id.size; i++)
        is_same &= !id.data[i];
    if (is_same)
        return SAME_BUILD;
    if (!has_name_of(target, path))
        return NO_MATCH;
    return shared ? OTHER_BUILD : SAME_NAME;
}

static pk_error *find_target(const struct perf_selection *wanted,
                             const struct perf_mapping *mapping, uint32_t *found, enum match *best)
{
    *best = NO_MATCH;
    for (uint32_t i = 0; i < wanted->target_count; i++) {
        enum match match = match_of(&wanted->targets[i], mapping->path, mapping->build_id);
        if (match >= SAME_NAME && match == *best)
            return error_remedy(
                error_new(PK_INVALID_ARGUMENT, "the recorded %.*s may be either %.*s or %.*s",
                          STR_EXCERPT(mapping->path), STR_ARG(wanted->targets[*found].name),
                          STR_ARG(wanted->targets[i].name)),
                "give each binary once");
        if (match > *best) {
            *best = match;
            *found = i;
        }
    }
    return NULL;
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

void placement_cover_segments(const struct perf_target *target, struct placement *place)
{
    for (size_t i = 0; i < target->segment_count; i++) {
        uint64_t start = target->segments[i].address - place->bias;
        place->start = MIN(place->start, start);
        place->end = MAX(place->end, saturating_add(start, target->segments[i].size));
    }
}

/* False if the mapping has none of the target's code. */
static bool find_bias(const struct address_map *map, const struct perf_mapping *mapping,
                      struct placement *place)
{
    const struct perf_target *target = &map->wanted->targets[place->target];
    if (target->is_kernel) {
        /* In place of a file offset, the mapping has the run-time address of a symbol. */
        bool is_stext = str_ends_with(mapping->path, STR("_stext"));
        place->bias = (is_stext ? target->kernel_stext : target->kernel_text) -
                      MAX(mapping->offset, mapping->start);
        return true;
    }
    const struct perf_segment *segment = mapped_segment(target, mapping);
    if (!segment)
        return false;
    place->bias = segment->address - segment->offset + mapping->offset - mapping->start;
    if (map->maps_data)
        placement_cover_segments(target, place);
    else if (mapping->offset <= segment->offset)
        place->end = MAX(place->end, segment->address + segment->size - place->bias);
    return true;
}

/* Programs move their own code to huge pages by mapping anonymous memory over it. */
static bool is_anonymous(struct str path)
{
    return !path.size || *path.data == '[' || str_starts_with(path, STR("//anon")) ||
           str_starts_with(path, STR("/anon_hugepage")) || str_starts_with(path, STR("/memfd:"));
}

static void note_other_name(struct buffer *names, struct str name)
{
    if (names->size < NAMES_SHOWN_SIZE && !str_ends_with(name, STR(".ko")) &&
        !str_contains(buffer_text(names), name))
        buffer_printf(names, "%s%.*s", names->size ? ", " : "", STR_EXCERPT(name));
}

static bool keep_text(struct arena *arena, struct str text, struct str *kept)
{
    *kept = (struct str){arena_string(arena, text.data, text.size), text.size};
    return kept->data;
}

pk_error *address_map_add(struct address_map *map, uint64_t time,
                          const struct perf_mapping *mapping)
{
    const struct perf_selection *wanted = map->wanted;
    if (wanted->on_mapping) {
        struct str path;
        TRY_ALLOC(keep_text(&map->arena, mapping->path, &path));
        wanted->on_mapping(wanted->user, path.data, mapping->start);
    }
    struct map_event event = {.time = time,
                              .place = {mapping->start,
                                        saturating_add(mapping->start, mapping->size),
                                        .pid = mapping->pid},
                              .file = mapping->file};
    enum match match = NO_MATCH;
    if (mapping->is_code)
        TRY(find_target(wanted, mapping, &event.place.target, &match));
    bool is_kernel = match && wanted->targets[event.place.target].is_kernel;
    if (!mapping->is_code || (!match && is_anonymous(mapping->path)) ||
        (map->ignores_pids && !is_kernel && !perf_selection_has_pid(wanted, mapping->pid)))
        return NULL;
    if (!match) {
        note_other_name(&map->other_names, base_name(mapping->path));
        event.kind = MAP_OTHER_FILE;
    } else if (find_bias(map, mapping, &event.place) || match == OTHER_BUILD) {
        event.place.is_other_build = match == OTHER_BUILD;
        TRY_ALLOC(keep_text(&map->arena, mapping->path, &event.path) &&
                  keep_text(&map->arena, mapping->build_id, &event.build_id));
    } else {
        return NULL;
    }
    if (event.place.start < event.place.end)
        TRY_ALLOC(vec_push(&map->events, event));
    return NULL;
}

/* The files that one path led to, on one device. Other devices may be other containers. */
struct path_history {
    const struct perf_file *last, *own; /* the second has the target's inode */
    bool has_several;
};

struct histories {
    struct u64_map index;
    VEC(struct path_history) all;
};

static void free_histories(struct histories *histories)
{
    u64_map_free(&histories->index);
    free(histories->all.items);
}

/* NULL when memory runs out. */
static struct path_history *history_of(struct histories *histories, const struct map_event *event)
{
    struct str path = without_deleted(event->path);
    uint64_t key = hash_pair(hash_bytes(path.data, path.size), event->file.device);
    const uint64_t *index = u64_map_insert(&histories->index, key, histories->all.count);
    if (!index ||
        (*index == histories->all.count && !vec_push(&histories->all, (struct path_history){0})))
        return NULL;
    return &histories->all.items[*index];
}

/* The events that perf makes up for running processes have no generation. */
static bool is_same_file(const struct perf_file *a, const struct perf_file *b)
{
    return a->inode == b->inode &&
           (a->generation == b->generation || !a->generation || !b->generation);
}

static pk_error *note_file(const struct address_map *map, struct histories *histories,
                           const struct map_event *event)
{
    const struct perf_target *target = &map->wanted->targets[event->place.target];
    struct path_history *history = history_of(histories, event);
    TRY_ALLOC(history);
    history->has_several |= history->last && !is_same_file(history->last, &event->file);
    history->last = &event->file;
    /* A binary that is newer than the recording may have got the inode of a deleted file. */
    if (event->file.inode == target->inode && target->modified <= map->modified)
        history->own = &event->file;
    return NULL;
}

static pk_error *identify(struct address_map *map, const struct path_history *history,
                          struct map_event *event)
{
    const struct perf_target *target = &map->wanted->targets[event->place.target];
    struct target_status *status = &map->statuses[event->place.target];
    enum match match = match_of(target, event->path, event->build_id);
    if (history && history->has_several) {
        if (match == SAME_NAME && !history->own)
            return error_remedy(
                error_new(PK_INCOMPATIBLE,
                          "%.*s was replaced while it was recorded, and nothing tells which of "
                          "those files the binary is",
                          STR_EXCERPT(without_deleted(event->path))),
                "give the recorded file itself and not a copy, or record with --buildid-mmap");
        const struct perf_file *own = history->own;
        if (match == SAME_BUILD && !own)
            own = history->last;
        if (match == OTHER_BUILD && own && is_same_file(own, history->last))
            own = NULL;
        event->place.is_other_build = !own || !is_same_file(own, &event->file);
    }
    if (event->place.is_other_build) {
        if (match == OTHER_BUILD && !status->other_build_id.size)
            status->other_build_id = event->build_id;
        return NULL;
    }
    if (!status->is_mapped)
        status->mapped_path = event->path;
    status->is_mapped = true;
    status->is_unconfirmed |= match != SAME_BUILD;
    return NULL;
}

pk_error *address_map_identify(struct address_map *map)
{
    TRY_ALLOC(map->statuses =
                  ARENA_ZEROED(&map->arena, struct target_status, map->wanted->target_count));
    SCOPED(free_histories) struct histories histories = {0};
    for (size_t i = 0; i < map->events.count; i++)
        if (map->events.items[i].kind == MAP_TARGET && map->events.items[i].file.inode)
            TRY(note_file(map, &histories, &map->events.items[i]));
    for (size_t i = 0; i < map->events.count; i++) {
        struct map_event *event = &map->events.items[i];
        if (event->kind != MAP_TARGET)
            continue;
        const struct path_history *history = NULL;
        if (event->file.inode)
            TRY_ALLOC(history = history_of(&histories, event));
        TRY(identify(map, history, event));
    }
    return NULL;
}

pk_error *address_map_explain_miss(const struct address_map *map, uint32_t index)
{
    const struct perf_target *target = &map->wanted->targets[index];
    const struct target_status *status = &map->statuses[index];
    if (status->is_mapped)
        return NULL;
    if (status->other_build_id.size) {
        SCOPED(buffer_free) struct buffer ids = {0};
        buffer_hex(&ids, status->other_build_id.data, status->other_build_id.size);
        buffer_printf(&ids, ", but %.*s has ", STR_ARG(target->name));
        buffer_hex(&ids, target->build_id.data, target->build_id.size);
        TRY(buffer_check(&ids));
        return error_remedy(error_new(PK_INCOMPATIBLE, "the recorded program has build id %.*s",
                                      STR_ARG(buffer_text(&ids))),
                            "give the very binary that was recorded, or only recordings of this "
                            "build");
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

uint64_t address_map_at_offset(const struct address_map *map, uint32_t index, struct str path,
                               uint64_t offset)
{
    const struct perf_target *target = &map->wanted->targets[index];
    const struct target_status *status = &map->statuses[index];
    if (status->is_mapped ? !str_equal(path, status->mapped_path)
                          : status->other_build_id.size || !has_name_of(target, path))
        return OUTSIDE_BINARY;
    for (size_t i = 0; i < target->segment_count; i++) {
        const struct perf_segment *segment = &target->segments[i];
        if (segment->is_code && offset - segment->offset < segment->size)
            return segment->address + (offset - segment->offset);
    }
    return OUTSIDE_BINARY;
}
