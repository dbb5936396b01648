/*
 * The covmap section has one entry for each translation unit, aligned to 8:
 *
 *     u32 record count, u32 size of the paths, u32 size of the bodies, u32 version - 1
 *     records           versions 1 to 3 only
 *     paths             uleb count, then strings of a uleb size and bytes. From version 4 the
 * strings follow a uleb size and a uleb compressed size (0: they are not compressed). From version
 * 6 the first is the directory that the others are relative to. bodies            versions 1 to 3
 * only, in the order of the records
 *
 *     record, version 1     pointer to the name, u32 size of the name, u32 size of the body, u64
 * hash record, 2 and 3       u64 MD5 of the name, u32 size of the body, u64 hash
 *
 * From version 4 the records are in the covfun section, each aligned to 8:
 *
 *     u64 MD5 of the name, u32 size of the body, u64 hash, u64 MD5 of the unit's paths, body
 *
 * Version 5 adds branches and version 7 MC/DC; body.c reads the bodies of all versions.
 */
#include "formats/coverage/sections.h"

#include "base/compress.h"
#include "base/cursor.h"
#include "base/md5.h"
#include "base/path.h"
#include "base/u64_map.h"

#include <inttypes.h>

enum {
    NAME_KEYS_VERSION = 2,
    COVFUN_VERSION = 4,
    RELATIVE_PATHS_VERSION = 6,
    NEWEST_VERSION = 7,
    UNIT_HEADER_SIZE = 16,
};

struct scanning {
    const struct mapping_sections *sections;
    path_lists *lists;
    struct u64_map list_of_key;
    mapping_visitor *visit;
    void *context;
};

static pk_error *malformed(const char *what, size_t offset)
{
    pk_error *error = error_new(PK_MALFORMED, "%s, at byte %zu of its section", what, offset);
    return error_remedy(error_headline(error, "malformed coverage data"),
                        "build the program again");
}

/* Steps to the next entry, over the zeros with which linkers pad. */
static bool next_entry(struct cursor *cursor, size_t header_size)
{
    cursor->pos = MIN(align_up(cursor->pos, 8), cursor->size);
    for (; cursor_left(cursor); cursor->pos += MIN(cursor_left(cursor), 8))
        for (size_t i = 0; i < MIN(cursor_left(cursor), header_size); i++)
            if (cursor->data[cursor->pos + i])
                return true;
    return false;
}

static void read_old_name(const struct mapping_sections *sections, struct cursor *records,
                          struct mapping_record *record)
{
    uint64_t address = sections->is_64_bit ? cursor_u64(records) : cursor_u32(records);
    struct cursor names = cursor_over(sections->names.data, sections->names.size);
    cursor_seek(&names, address - sections->names_address);
    record->name = cursor_str(&names, cursor_u32(records));
    record->key = md5_key(record->name);
    records->failed |= !record->name.size;
}

static pk_error *scan_unit(struct scanning *job, struct cursor *cursor)
{
    size_t start = cursor->pos;
    uint32_t record_count = cursor_u32(cursor);
    uint32_t paths_size = cursor_u32(cursor);
    uint32_t bodies_size = cursor_u32(cursor);
    uint64_t version = (uint64_t)cursor_u32(cursor) + 1;
    if (version > NEWEST_VERSION)
        return error_headline(error_new(PK_UNSUPPORTED,
                                        "it has version %" PRIu64 ", and %d is the newest known",
                                        version, NEWEST_VERSION),
                              "unsupported coverage format version");
    size_t record_size = version < NAME_KEYS_VERSION && job->sections->is_64_bit ? 24 : 20;
    struct cursor records = *cursor;
    cursor_take(cursor, record_count, record_size);
    struct str paths = cursor_str(cursor, paths_size);
    struct cursor bodies = cursor_over(cursor_take(cursor, bodies_size, 1), bodies_size);
    if (cursor->failed || (version >= COVFUN_VERSION && (record_count || bodies_size)))
        return malformed("a translation unit's header has impossible sizes", start);
    uint64_t key = md5_key(paths);
    uint32_t list = (uint32_t)job->lists->count;
    TRY_ALLOC(vec_push(job->lists,
                       (struct path_list){hash_pair(key, version), paths, (uint32_t)version}) &&
              u64_map_insert(&job->list_of_key, key, list));
    for (uint32_t i = 0; i < record_count; i++) {
        struct mapping_record record = {.list = list};
        if (version < NAME_KEYS_VERSION)
            read_old_name(job->sections, &records, &record);
        else
            record.key = cursor_u64(&records);
        record.bytes = cursor_str(&bodies, cursor_u32(&records));
        record.hash = cursor_u64(&records);
        if (records.failed || bodies.failed)
            return malformed("a function record points outside its data", records.pos);
        TRY(job->visit(job->context, &record));
    }
    return NULL;
}

static pk_error *scan_sections(struct scanning *job)
{
    const struct mapping_sections *sections = job->sections;
    struct cursor units = cursor_over(sections->covmap.data, sections->covmap.size);
    struct cursor cursor = cursor_over(sections->covfun.data, sections->covfun.size);
    units.big_endian = cursor.big_endian = sections->big_endian;
    while (next_entry(&units, 8))
        TRY(scan_unit(job, &units));
    while (next_entry(&cursor, 8)) {
        size_t start = cursor.pos;
        struct mapping_record record = {.key = cursor_u64(&cursor)};
        uint32_t size = cursor_u32(&cursor);
        record.hash = cursor_u64(&cursor);
        const uint64_t *list = u64_map_find(&job->list_of_key, cursor_u64(&cursor));
        record.list = list ? (uint32_t)*list : NO_INDEX;
        record.bytes = cursor_str(&cursor, size);
        if (cursor.failed)
            return malformed("a function record runs past the end", start);
        TRY(job->visit(job->context, &record));
    }
    return NULL;
}

pk_error *mapping_scan(const struct mapping_sections *sections, path_lists *lists,
                       mapping_visitor *visit, void *context)
{
    struct scanning job = {sections, lists, .visit = visit, .context = context};
    pk_error *error = scan_sections(&job);
    u64_map_free(&job.list_of_key);
    return error;
}

static pk_error *decompress_paths(struct cursor *cursor, struct arena *arena)
{
    uint64_t size = cursor_uleb(cursor);
    struct str compressed = cursor_str(cursor, cursor_uleb(cursor));
    if (!compressed.size)
        return NULL;
    TRY(zlib_check_size(compressed.size, size));
    char *plain = ARENA_ARRAY(arena, char, size);
    TRY_ALLOC(plain);
    *cursor = cursor_over(plain, size);
    return zlib_decompress(compressed, plain, size);
}

pk_error *path_list_decode(const struct path_list *list, const char *compilation_dir,
                           struct arena *arena, str_list *paths)
{
    struct cursor cursor = cursor_over(list->bytes.data, list->bytes.size);
    uint64_t count = cursor_uleb(&cursor);
    if (list->version >= COVFUN_VERSION)
        TRY(error_headline(decompress_paths(&cursor, arena),
                           "failed to decompress coverage data (zlib)"));
    SCOPED(buffer_free) struct buffer joined = {0};
    struct str directory = compilation_dir ? str_of(compilation_dir) : STR("");
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        struct str path = cursor_str(&cursor, cursor_uleb(&cursor));
        if (list->version >= RELATIVE_PATHS_VERSION && !i && !directory.size)
            directory = path;
        if (list->version >= RELATIVE_PATHS_VERSION && i && !path_is_absolute(path)) {
            path_join_normalized(&joined, directory, path);
            TRY(buffer_check(&joined));
            path = buffer_text(&joined);
        }
        path = str_before(path, str_find(path, '\0'));
        path.data = arena_string(arena, path.data, path.size);
        TRY_ALLOC(path.data && vec_push(paths, path));
    }
    return cursor.failed ? malformed("a list of source paths runs past its end", 0) : NULL;
}

pk_error *split_name_chunks(struct str names, str_list *chunks)
{
    struct cursor cursor = cursor_over(names.data, names.size);
    while (cursor_left(&cursor)) {
        size_t start = cursor.pos;
        uint64_t size = cursor_uleb(&cursor);
        uint64_t compressed_size = size ? cursor_uleb(&cursor) : 0;
        if (!cursor_take(&cursor, compressed_size ? compressed_size : size, 1))
            break;
        if (size)
            TRY_ALLOC(vec_push(chunks, (struct str){names.data + start, cursor.pos - start}));
    }
    return NULL;
}

/*
 * "llvmcovm", u64 version, uleb size and uleb address of the names, the names, in version 2 the
 * uleb size of covmap, and then covmap and covfun, each aligned to 8. Version 1 is spelled
 * "testdata".
 */
bool is_test_mapping(struct str head)
{
    return str_starts_with(head, STR("llvmcovm"));
}

pk_error *test_mapping_split(struct str file, struct mapping_sections *sections)
{
    struct cursor cursor = cursor_over(file.data, file.size);
    cursor_seek(&cursor, 8);
    uint64_t version = cursor_u64(&cursor);
    bool is_first = version == load_u64("testdata");
    uint64_t names_size = cursor_uleb(&cursor);
    *sections = (struct mapping_sections){.names_address = cursor_uleb(&cursor), .is_64_bit = true};
    sections->names = cursor_str(&cursor, names_size);
    uint64_t covmap_size = is_first ? 0 : cursor_uleb(&cursor);
    cursor_seek(&cursor, align_up(cursor.pos, 8));
    if (is_first && cursor_has(&cursor, 1, UNIT_HEADER_SIZE)) {
        const uint8_t *header = cursor.data + cursor.pos;
        covmap_size = load_u32(header + 12) < COVFUN_VERSION - 1
                          ? cursor_left(&cursor)
                          : UNIT_HEADER_SIZE + (uint64_t)load_u32(header + 4);
    }
    sections->covmap = cursor_str(&cursor, covmap_size);
    if (cursor.failed || (!is_first && version != 1))
        return malformed("the test mapping is cut short or has an unknown version", cursor.pos);
    sections->covfun = str_from(file, MIN(align_up(cursor.pos, 8), file.size));
    return NULL;
}
