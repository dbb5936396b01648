/*
 * From recorded paths to files. A header that one unit includes through a symbolic link, or from a
 * copy of the tree that a path pair maps, has two paths and is one file. Its reported path is the
 * shortest of the chosen ones, never the target of a link.
 */
#include "ops/coverage/catalog.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/sort.h"
#include "os/file.h"

#include <errno.h>

struct place {
    struct str text;
    const char *local_path;
    struct os_status status; /* its kind is OS_UNKNOWN if the file is not there */
    const char *unique;      /* the same for all paths of one file */
    uint64_t built;
    uint32_t file; /* the place that stands for its file */
    bool is_used, is_chosen;
};

struct joining {
    struct cov_map *map;
    const pk_coverage_options *options;
    struct place *places; /* for each of the map's paths */
    uint32_t *order;      /* the used ones, bytewise */
    size_t count;
    struct buffer normal, from, local;
    struct u64_map by_inode;
    struct hash_index by_unique;
};

/* The rest of a normalized path beneath a normalized directory, if it is there. */
static bool take_directory(struct str *path, struct str directory)
{
    if (!directory.size)
        return true;
    struct str rest = *path;
    if (!str_skip(&rest, directory) ||
        !(str_equal(directory, STR("/")) || str_skip(&rest, STR("/"))))
        return false;
    *path = rest;
    return true;
}

static void use_slashes(struct buffer *to, struct str path)
{
    SCOPED(buffer_free) struct buffer copy = {0};
    buffer_str(&copy, path);
    for (size_t i = 0; i < copy.size; i++)
        copy.data[i] = copy.data[i] == '\\' ? '/' : copy.data[i];
    path_join_normalized(to, STR(""), buffer_text(&copy));
    to->failed |= copy.failed;
}

static pk_error *locate(struct joining *job, struct place *place)
{
    place->local_path = place->text.data;
    for (size_t i = 0; i < job->options->path_pair_count; i++) {
        pk_path_pair pair = job->options->path_pairs[i];
        use_slashes(&job->normal, place->text);
        use_slashes(&job->from, str_of(pair.from));
        struct str rest = buffer_text(&job->normal);
        if (!take_directory(&rest, buffer_text(&job->from)))
            continue;
        path_join_normalized(&job->local, str_of(pair.to), rest);
        TRY_ALLOC(place->local_path =
                      arena_string(&job->map->arena, job->local.data, job->local.size));
        break;
    }
    path_join_normalized(&job->normal, STR(""), str_of(place->local_path));
    TRY_ALLOC(!job->normal.failed && !job->from.failed && !job->local.failed &&
              (place->unique = arena_string(&job->map->arena, job->normal.data, job->normal.size)));
    place->is_chosen =
        !job->options->keeps_file ||
        job->options->keeps_file(job->options->user, place->text.data, place->local_path);
    if (os_stat(place->local_path, &place->status))
        place->status = (struct os_status){0};
    return NULL;
}

/* Hard links share an inode too, and build caches make them of different files with equal text. */
static pk_error *resolve_links(struct joining *job, struct place *place)
{
    AUTO_FREE char *real = NULL;
    int failure = os_real_path(place->local_path, &real);
    if (!failure)
        TRY_ALLOC(place->unique = arena_string(&job->map->arena, real, strlen(real)));
    return failure == ENOMEM ? error_no_memory() : NULL;
}

static pk_error *locate_all(struct joining *job)
{
    for (size_t i = 0; i < job->count; i++) {
        struct place *place = &job->places[job->order[i]];
        TRY(locate(job, place));
        if (place->status.kind == OS_UNKNOWN)
            continue;
        struct os_identity identity = place->status.identity;
        const uint64_t *first = u64_map_insert(
            &job->by_inode, hash_pair(identity.device, identity.inode), job->order[i]);
        TRY_ALLOC(first);
        if (*first != job->order[i]) {
            TRY(resolve_links(job, &job->places[*first]));
            TRY(resolve_links(job, place));
        }
    }
    return NULL;
}

static bool is_better_name(const struct place *place, const struct place *other)
{
    return place->is_chosen != other->is_chosen ? place->is_chosen
                                                : place->text.size < other->text.size;
}

/* The first place of each file learns which is the best, and then all others ask it. */
static pk_error *join_places(struct joining *job)
{
    struct place *places = job->places;
    TRY_ALLOC(hash_index_reserve(&job->by_unique, job->count));
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < job->count; i++) {
            uint32_t id = job->order[i];
            uint64_t hash = hash_bytes(places[id].unique, strlen(places[id].unique));
            uint32_t first;
            if (!HASH_FIND(&job->by_unique, hash, first,
                           strcmp(places[first].unique, places[id].unique) == 0)) {
                hash_index_add(&job->by_unique, hash, places[id].file = id);
            } else if (pass) {
                places[id].file = places[first].file;
                places[places[id].file].built =
                    MAX(places[places[id].file].built, places[id].built);
            } else if (is_better_name(&places[id], &places[places[first].file])) {
                places[first].file = id;
            }
        }
    }
    return NULL;
}

static pk_error *list_used_paths(struct joining *job, const struct catalog *catalog)
{
    size_t count = job->map->paths.count;
    AUTO_FREE struct str *texts = NEW_ARRAY(struct str, count);
    TRY_ALLOC(texts && (job->places = NEW_ZEROED(struct place, count)) &&
              (job->order = NEW_ARRAY(uint32_t, count)));
    for (size_t i = 0; i < catalog->bodies.count; i++) {
        const struct encoded_body *body = &catalog->bodies.items[i].encoded;
        for (uint32_t scope = 0; scope < body->scope_count; scope++)
            job->places[body->paths[scope]].is_used = true;
    }
    for (size_t i = 0; i < catalog->units.count; i++) {
        const struct unit_paths *unit = catalog->units.items[i];
        for (size_t path = 0; path < unit->count; path++)
            job->places[unit->ids[path]].built =
                MAX(job->places[unit->ids[path]].built, unit->built);
    }
    for (uint32_t i = 0; i < count; i++) {
        job->places[i].text = texts[i] = str_of(job->map->paths.items[i].text);
        if (job->places[i].is_used)
            job->order[job->count++] = i;
    }
    return sort_by_text(&ONE_THREAD, job->order, job->count, texts);
}

static pk_error *make_files(struct joining *job, struct catalog *catalog)
{
    struct cov_map *map = job->map;
    TRY(list_used_paths(job, catalog));
    TRY(locate_all(job));
    TRY(join_places(job));
    TRY_ALLOC(map->files = ARENA_ARRAY(&map->arena, struct cov_file, job->count));
    for (size_t i = 0; i < job->count; i++) {
        const struct place *place = &job->places[job->order[i]];
        if (place->file != job->order[i])
            continue;
        map->paths.items[place->file].file = (uint32_t)map->file_count;
        map->files[map->file_count++] = (struct cov_file){.path = place->text,
                                                          .local_path = place->local_path,
                                                          .is_chosen = place->is_chosen,
                                                          .built = place->built,
                                                          .modified = place->status.modified};
    }
    for (size_t i = 0; i < job->count; i++)
        map->paths.items[job->order[i]].file =
            map->paths.items[job->places[job->order[i]].file].file;
    return NULL;
}

pk_error *catalog_make_files(struct catalog *catalog, const pk_coverage_options *options)
{
    struct joining job = {.map = catalog->map, .options = options};
    pk_error *error = make_files(&job, catalog);
    arena_adopt(&catalog->map->arena, &catalog->paths_arena);
    free(job.places);
    free(job.order);
    buffer_free(&job.normal);
    buffer_free(&job.from);
    buffer_free(&job.local);
    u64_map_free(&job.by_inode);
    hash_index_free(&job.by_unique);
    return error;
}
