#include "ops/coverage/catalog.h"

#include "base/cursor.h"
#include "base/per_worker.h"
#include "formats/coverage/sections.h"
#include "object/container.h"

/* One thread takes the records in order, and would otherwise wait for each slot of an index. */
enum { LOOK_AHEAD = 12 };

struct found_record {
    uint64_t key, hash, digest;
    struct str bytes;
    const struct unit_paths *unit; /* NULL if the program lacks it */
};

/* What a worker has read of one program. */
struct reading {
    struct catalog *catalog;
    struct cov_program program;
    bool has_mapping;
    VEC(struct found_record) records;
    VEC(struct unit_paths *) units; /* one for each of `lists` */
    VEC(struct record_run) runs;
    path_lists lists;
    str_list name_chunks, texts;
    path_ids paths;
    struct arena arena;
};

struct adding {
    struct catalog *catalog;
    const pk_input *programs;
    const char *const *architectures;
    size_t architecture_count;
    PER_WORKER(struct reading) workers;
};

void catalog_free(struct catalog *catalog)
{
    vec_free(&catalog->records);
    vec_free(&catalog->bodies);
    vec_free(&catalog->units);
    hash_index_free(&catalog->record_index);
    hash_index_free(&catalog->body_index);
    hash_index_free(&catalog->unit_index);
    hash_index_free(&catalog->path_index);
    u64_map_free(&catalog->known_chunks);
    arena_free(&catalog->arena);
    arena_free(&catalog->paths_arena);
}

static void reading_free(struct reading *reading)
{
    vec_free(&reading->records);
    vec_free(&reading->units);
    vec_free(&reading->runs);
    vec_free(&reading->lists);
    vec_free(&reading->name_chunks);
    vec_free(&reading->texts);
    vec_free(&reading->paths);
    arena_free(&reading->arena);
}

static pk_error *intern_path(struct catalog *catalog, struct str text, uint32_t *id)
{
    __typeof__(catalog->map->paths) *paths = &catalog->map->paths;
    uint64_t hash = hash_bytes(text.data, text.size);
    if (HASH_FIND(&catalog->path_index, hash, *id, strcmp(paths->items[*id].text, text.data) == 0))
        return NULL;
    struct cov_path path = {arena_string(&catalog->paths_arena, text.data, text.size), NO_INDEX};
    TRY_ALLOC(path.text && hash_index_reserve(&catalog->path_index, 1) && vec_push(paths, path));
    hash_index_add(&catalog->path_index, hash, *id = (uint32_t)paths->count - 1);
    return NULL;
}

/* The caller holds the lock. Without `texts`, a list that is new gives NULL. */
static pk_error *intern_unit(struct catalog *catalog, uint64_t key, const str_list *texts,
                             struct unit_paths **unit)
{
    uint32_t at;
    bool is_known = HASH_FIND(&catalog->unit_index, key, at, catalog->units.items[at]->key == key);
    *unit = is_known ? catalog->units.items[at] : NULL;
    if (is_known || !texts)
        return NULL;
    TRY_ALLOC(*unit = arena_zeroed(&catalog->paths_arena, 1,
                                   sizeof **unit + (texts->count * sizeof(uint32_t))));
    (*unit)->key = key;
    (*unit)->count = texts->count;
    for (size_t i = 0; i < texts->count; i++)
        TRY(intern_path(catalog, texts->items[i], &(*unit)->ids[i]));
    TRY_ALLOC(hash_index_reserve(&catalog->unit_index, 1) && vec_push(&catalog->units, *unit));
    hash_index_add(&catalog->unit_index, key, (uint32_t)catalog->units.count - 1);
    return NULL;
}

static pk_error *find_unit(struct catalog *catalog, uint64_t key, const str_list *texts,
                           struct unit_paths **unit)
{
    os_lock(&catalog->paths_lock);
    pk_error *error = intern_unit(catalog, key, texts, unit);
    os_unlock(&catalog->paths_lock);
    return error;
}

static pk_error *look_up_new_lists(struct reading *reading)
{
    struct catalog *catalog = reading->catalog;
    while (reading->units.count < reading->lists.count) {
        const struct path_list *list = &reading->lists.items[reading->units.count];
        struct unit_paths *unit;
        TRY(find_unit(catalog, list->key, NULL, &unit));
        if (!unit) {
            reading->texts.count = 0;
            TRY(path_list_decode(list, catalog->compilation_dir, &reading->arena, &reading->texts));
            TRY(find_unit(catalog, list->key, &reading->texts, &unit));
        }
        TRY_ALLOC(vec_push(&reading->units, unit));
    }
    return NULL;
}

static pk_error *split(struct reading *reading, const struct found_record *record,
                       struct encoded_body *body)
{
    return body_split(record->bytes, record->unit ? record->unit->ids : NULL,
                      record->unit ? record->unit->count : 0, &reading->paths, body);
}

/* Version 1 has no chunks of names, so each name becomes one. */
static pk_error *add_name_as_chunk(struct reading *reading, struct str name)
{
    char *chunk = ARENA_ARRAY(&reading->arena, char, name.size + MAX_ULEB_SIZE + 1);
    TRY_ALLOC(chunk);
    char *end = put_bytes(put_uleb(put_uleb(chunk, name.size), 0), name.data, name.size);
    TRY_ALLOC(vec_push(&reading->name_chunks, (struct str){chunk, (size_t)(end - chunk)}));
    return NULL;
}

static pk_error *take_record(void *context, const struct mapping_record *record)
{
    struct reading *reading = context;
    if (UNLIKELY(reading->units.count < reading->lists.count))
        TRY(look_up_new_lists(reading));
    struct found_record found = {record->key, record->hash, 0, record->bytes,
                                 record->list == NO_INDEX ? NULL
                                                          : reading->units.items[record->list]};
    struct encoded_body body;
    TRY(split(reading, &found, &body));
    found.digest = hash_bytes(body.rest.data, body.rest.size);
    for (uint32_t i = 0; i < body.scope_count; i++)
        found.digest = hash_pair(found.digest, body.paths[i]);
    TRY_ALLOC(vec_push(&reading->records, found));
    return record->name.size ? add_name_as_chunk(reading, record->name) : NULL;
}

static pk_error *take_sections(struct reading *reading, const struct mapping_sections *sections)
{
    size_t chunks_before = reading->name_chunks.count;
    reading->has_mapping = true;
    TRY_ALLOC(vec_reserve(&reading->records, sections->covfun.size / 64));
    TRY(mapping_scan(sections, &reading->lists, take_record, reading));
    if (reading->name_chunks.count > chunks_before)
        return NULL;
    return split_name_chunks(sections->names, &reading->name_chunks);
}

static pk_error *check_architecture(const struct object *object, const char *wanted)
{
    if (!wanted || architecture_named(wanted) == object->architecture)
        return NULL;
    pk_error *error = error_new(PK_INCOMPATIBLE, "it is for %s, not for %s",
                                architecture_name(object->architecture), wanted);
    return error_in_file(error_headline(error, "No object file for requested architecture"),
                         object->path);
}

static pk_error *read_member(struct reading *reading, const struct container *container,
                             size_t index, const char *architecture)
{
    SCOPED(object_close) struct object object = {0};
    pk_error *error = container_open_member(container, index, &object);
    /* Such as the metadata of a Rust library. */
    if (error && container->is_archive && pk_error_code(error) == PK_UNRECOGNIZED) {
        pk_error_free(error);
        return NULL;
    }
    TRY(error);
    TRY(check_architecture(&object, architecture));
    if (object.build_id.size && !container->is_archive) {
        const uint8_t *id = arena_copy(&reading->arena, object.build_id.data, object.build_id.size);
        TRY_ALLOC(id);
        reading->program.binary_id = (pk_bytes){id, object.build_id.size};
    }
    if (!object_find_role(&object, ROLE_COVMAP))
        return NULL;
    struct mapping_sections sections = {.is_64_bit = object.is_64_bit,
                                        .big_endian = object.big_endian};
    const struct object_section *names = object_find_role(&object, ROLE_NAMES);
    sections.names_address = names ? names->address : 0;
    struct str correlated_names;
    TRY(object_read_role(&ONE_THREAD, &object, ROLE_COVMAP, &reading->arena, &sections.covmap));
    TRY(object_read_role(&ONE_THREAD, &object, ROLE_COVFUN, &reading->arena, &sections.covfun));
    TRY(object_read_role(&ONE_THREAD, &object, ROLE_NAMES, &reading->arena, &sections.names));
    TRY(object_read_role(&ONE_THREAD, &object, ROLE_COVNAMES, &reading->arena, &correlated_names));
    TRY(error_in_file(take_sections(reading, &sections), object.path));
    return error_in_file(split_name_chunks(correlated_names, &reading->name_chunks), object.path);
}

static pk_error *read_test_mapping(struct reading *reading, const struct input_file *infile)
{
    char *bytes = ARENA_ARRAY(&reading->arena, char, infile->size);
    TRY_ALLOC(bytes);
    TRY(input_file_read(infile, 0, bytes, infile->size));
    struct mapping_sections sections;
    TRY(test_mapping_split((struct str){bytes, infile->size}, &sections));
    return take_sections(reading, &sections);
}

static pk_error *read_program(void *context, size_t index, unsigned worker)
{
    struct adding *job = context;
    struct reading *reading = per_worker_at(&job->workers, worker);
    reading->catalog = job->catalog;
    reading->has_mapping = false;
    reading->records.count = reading->units.count = reading->lists.count = 0;
    reading->name_chunks.count = 0;
    arena_reset(&reading->arena);
    SCOPED(container_close) struct container container = {0};
    TRY(container_open(&container, &job->programs[index]));
    const struct input_file *infile = &container.infile;
    reading->program = (struct cov_program){
        .path = arena_string(&reading->arena, infile->path, strlen(infile->path)),
        .modified = infile->opened.modified};
    TRY_ALLOC(reading->program.path);
    if (is_test_mapping(input_file_head(infile)))
        return error_in_file(read_test_mapping(reading, infile), infile->path);
    const char *architecture = job->architecture_count
                                   ? job->architectures[job->architecture_count > 1 ? index : 0]
                                   : NULL;
    pk_error *error = container_select_slice(&container, architecture);
    if (!error && container.is_universal && !architecture)
        error = error_in_file(error_remedy(error_new(PK_INVALID_ARGUMENT, "it is a universal file"),
                                           "choose its slice with " SETTING(architectures)),
                              infile->path);
    TRY(error_headline(error, "`-arch` specifier is invalid or missing for universal binary"));
    for (size_t i = 0; i < container.members.count; i++)
        TRY(read_member(reading, &container, i, container.is_universal ? NULL : architecture));
    return input_file_check_unchanged(infile);
}

static pk_error *intern_body(struct reading *reading, const struct found_record *found,
                             uint32_t *at)
{
    struct catalog *catalog = reading->catalog;
    size_t known = catalog->bodies.count;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&catalog->body_index, &catalog->bodies, found->digest, *at,
                                catalog->bodies.items[*at].digest == found->digest,
                                (struct catalog_body){.digest = found->digest}));
    if (*at < known)
        return NULL;
    struct encoded_body *body = &catalog->bodies.items[*at].encoded;
    TRY(split(reading, found, body));
    body->paths = arena_copy(&catalog->arena, body->paths, body->scope_count * sizeof(uint32_t));
    body->rest.data = arena_copy(&catalog->arena, body->rest.data, body->rest.size);
    TRY_ALLOC(body->paths && body->rest.data);
    return NULL;
}

static uint64_t record_hash(const struct found_record *found)
{
    return found->key ^ found->digest ^ found->hash;
}

static bool is_record(const struct catalog_record *record, const struct found_record *found)
{
    return record->key == found->key && record->hash == found->hash &&
           record->digest == found->digest;
}

/* *at is a guess: a program mostly lists a library's records in the order of the one before. */
static pk_error *intern_record(struct reading *reading, const struct found_record *found,
                               uint32_t *at)
{
    struct catalog *catalog = reading->catalog;
    __typeof__(catalog->records) *records = &catalog->records;
    size_t known = records->count;
    if (*at < known && is_record(&records->items[*at], found))
        return NULL;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&catalog->record_index, records, record_hash(found), *at,
                                is_record(&records->items[*at], found),
                                (struct catalog_record){found->key, found->hash, found->digest, 0,
                                                        (uint32_t)catalog->map->programs.count,
                                                        NO_INDEX}));
    return *at == known ? intern_body(reading, found, &records->items[*at].body) : NULL;
}

static pk_error *keep_records(struct reading *reading, struct cov_program *program)
{
    struct catalog *catalog = reading->catalog;
    __typeof__(reading->runs) *runs = &reading->runs;
    uint32_t number = (uint32_t)catalog->map->programs.count;
    runs->count = 0;
    if (!catalog->records.count)
        TRY_ALLOC(vec_reserve(&catalog->records, reading->records.count) &&
                  hash_index_reserve(&catalog->record_index, reading->records.count) &&
                  vec_reserve(&catalog->bodies, reading->records.count / 4) &&
                  hash_index_reserve(&catalog->body_index, reading->records.count / 4));
    uint32_t at = 0;
    for (size_t i = 0; i < reading->records.count; i++, at++) {
        if (i + LOOK_AHEAD < reading->records.count) {
            hash_index_prefetch(&catalog->record_index,
                                record_hash(&reading->records.items[i + LOOK_AHEAD]));
            hash_index_prefetch(&catalog->body_index,
                                reading->records.items[i + LOOK_AHEAD].digest);
        }
        TRY(intern_record(reading, &reading->records.items[i], &at));
        if (catalog->records.items[at].latest_program == number)
            continue;
        catalog->records.items[at].latest_program = number;
        if (runs->count && runs->items[runs->count - 1].end == at)
            runs->items[runs->count - 1].end++;
        else
            TRY_ALLOC(vec_push(runs, (struct record_run){at, at + 1}));
    }
    program->run_count = runs->count;
    TRY_ALLOC(program->runs =
                  arena_copy(&catalog->map->arena, runs->items, runs->count * sizeof *runs->items));
    return NULL;
}

static pk_error *keep_name_chunks(struct reading *reading)
{
    struct catalog *catalog = reading->catalog;
    for (size_t i = 0; i < reading->name_chunks.count; i++) {
        struct str chunk = reading->name_chunks.items[i];
        uint64_t *seen =
            u64_map_insert(&catalog->known_chunks, hash_bytes(chunk.data, chunk.size), 0);
        TRY_ALLOC(seen);
        if (!(*seen)++) {
            chunk.data = arena_copy(&catalog->map->arena, chunk.data, chunk.size);
            TRY_ALLOC(chunk.data && vec_push(&catalog->map->name_chunks, chunk));
        }
    }
    return NULL;
}

static pk_error *keep_program(void *context, size_t index, unsigned worker)
{
    struct adding *job = context;
    struct reading *reading = per_worker_at(&job->workers, worker);
    struct cov_map *map = job->catalog->map;
    struct cov_program program = reading->program;
    size_t known = job->catalog->records.count;
    job->catalog->has_mapping |= reading->has_mapping;
    for (size_t i = 0; i < reading->units.count; i++)
        reading->units.items[i]->built = MAX(reading->units.items[i]->built, program.modified);
    TRY(keep_records(reading, &program));
    if (job->catalog->records.count > known)
        TRY(keep_name_chunks(reading));
    program.path = arena_string(&map->arena, program.path, strlen(program.path));
    program.binary_id.data =
        arena_copy(&map->arena, program.binary_id.data, program.binary_id.size);
    TRY_ALLOC(program.path && program.binary_id.data && vec_push(&map->programs, program));
    return NULL;
}

pk_error *catalog_add(const pk_env *env, struct catalog *catalog, const pk_input *programs,
                      size_t count, const char *const *architectures, size_t architecture_count)
{
    struct adding job = {catalog, programs, architectures, architecture_count, {0}};
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    pk_error *error = parallel_pipeline(env, count, read_program, keep_program, &job);
    per_worker_free(&job.workers, reading_free);
    return error;
}
