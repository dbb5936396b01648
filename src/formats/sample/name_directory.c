#include "formats/sample/name_directory.h"

#include "base/find_nuls.h"
#include "base/parallel.h"

#include <inttypes.h>

enum {
    CHUNK_SIZE = 256 << 10,
    READ_SIZE = 32 << 10,
    SCAN_SIZE = 2 << 10,
    /* Copying a gap of this size costs about as much as one more read. */
    LARGEST_GAP = 6 << 10,
    NAMES_PER_TASK = 4096,
    NAMES_WORTH_A_THREAD = 512,
    PRINT_BITS = 24,
};

/* A fingerprint from five places of the name, which costs the same at any length. */
static inline uint32_t name_print(struct str name)
{
    if (name.size < sizeof(uint64_t))
        return (uint32_t)hash_bytes(name.data, name.size) >> (32 - PRINT_BITS);
    uint64_t print = name.size;
#pragma GCC unroll 5
    for (size_t quarter = 0; quarter <= 4; quarter++) {
        uint64_t word = load_u64(name.data + ((name.size - sizeof word) * quarter / 4));
        print = (print << 13 | print >> 51) + word;
    }
    return (uint32_t)hash_u64(print) >> (32 - PRINT_BITS);
}

static uint64_t texts_size(const struct name_directory *directory)
{
    return ext_content_size(directory->section) - directory->texts_offset;
}

static pk_error *fetch(const struct name_directory *directory, uint64_t begin, uint64_t end,
                       struct buffer *storage, struct str *bytes)
{
    const struct ext_section *section = directory->section;
    uint64_t offset = directory->texts_offset + begin;
    bytes->size = end - begin;
    if (section->content.data) {
        bytes->data = section->content.data + offset;
        return NULL;
    }
    TRY_ALLOC(bytes->data = buffer_space(storage, bytes->size));
    return input_file_read(directory->infile, section->offset + offset, storage->data, bytes->size);
}

/* ---- Finding the names ---- */

/* One worker's. Offsets count from the first text. */
struct scanner {
    struct buffer storage;
    VEC(uint64_t) ends; /* of the names that start in its present chunk */
    char apart[72];     /* from the cache lines that another thread is writing */
};

struct scanning {
    struct name_directory *directory;
    size_t found;
    struct scanner *scanners;
};

/* Notes the whole names in bytes that lie at *at, and moves *at past them. */
static pk_error *find_names(struct scanner *scanner, struct str bytes, uint64_t end, uint64_t *at)
{
    uint64_t base = *at;
    size_t start = 0;
    for (size_t done = 0; done < bytes.size; done += SCAN_SIZE) {
        uint32_t nuls[SCAN_SIZE + 2];
        struct str part = {bytes.data + done, MIN(bytes.size - done, SCAN_SIZE)};
        size_t count = find_nuls(part, nuls);
        TRY_ALLOC(vec_reserve(&scanner->ends, count));
        size_t found = scanner->ends.count;
        for (size_t i = 0; i < count && base + start < end; i++) {
            size_t nul = done + nuls[i];
            uint32_t print = name_print((struct str){bytes.data + start, nul - start});
            scanner->ends.items[found++] = (base + nul) << PRINT_BITS | print;
            start = nul + 1;
        }
        scanner->ends.count = found;
    }
    *at = base + start;
    return NULL;
}

static pk_error *scan_chunk(void *context, size_t index, unsigned worker)
{
    const struct scanning *job = context;
    const struct name_directory *directory = job->directory;
    uint64_t size = texts_size(directory);
    uint64_t end = MIN((index + 1) * CHUNK_SIZE, size);
    struct scanner *scanner = &job->scanners[worker];
    scanner->ends.count = 0;
    /* A chunk starts inside the last name of the one before, if only at its NUL. */
    bool inside_name = index > 0;
    uint64_t at = (index * CHUNK_SIZE) - inside_name;
    for (uint64_t step = READ_SIZE; at < end;) {
        struct str bytes = {0};
        TRY(fetch(directory, at, MIN(at + step, size), &scanner->storage, &bytes));
        if (inside_name) {
            size_t rest = str_find(bytes, '\0');
            inside_name = rest == bytes.size;
            bytes = str_from(bytes, rest + !inside_name);
            at += rest + !inside_name;
        }
        uint64_t before = at;
        TRY(find_names(scanner, bytes, end, &at));
        if (at > before || bytes.size < step)
            continue;
        TRY(name_check_size(bytes));
        step *= 2;
    }
    return NULL;
}

static pk_error *wrong_count(uint64_t count)
{
    return error_new(PK_MALFORMED, "the name table does not hold its %" PRIu64 " names", count);
}

static pk_error *keep_ends(void *context, size_t index, unsigned worker)
{
    struct scanning *job = context;
    const struct scanner *scanner = &job->scanners[worker];
    if (scanner->ends.count > job->directory->count - job->found)
        return wrong_count(job->directory->count);
    copy_bytes(job->directory->ends + job->found, scanner->ends.items,
               scanner->ends.count * sizeof(uint64_t));
    job->found += scanner->ends.count;
    return NULL;
}

static pk_error *scan_chunks(const pk_env *env, struct name_directory *directory)
{
    const pk_env fixed = {.threads = parallel_workers(env)};
    AUTO_FREE struct scanner *scanners = NEW_ZEROED(struct scanner, fixed.threads);
    TRY_ALLOC(scanners);
    struct scanning job = {.directory = directory, .scanners = scanners};
    pk_error *error = parallel_pipeline(
        &fixed, (texts_size(directory) + CHUNK_SIZE - 1) / CHUNK_SIZE, scan_chunk, keep_ends, &job);
    for (size_t i = 0; i < fixed.threads; i++) {
        buffer_free(&scanners[i].storage);
        vec_free(&scanners[i].ends);
    }
    TRY(error);
    return job.found == directory->count ? NULL : wrong_count(directory->count);
}

static pk_error *open_texts(const pk_env *env, struct arena *arena,
                            struct name_directory *directory)
{
    SCOPED(buffer_free) struct buffer storage = {0};
    struct str bytes = {0};
    TRY(fetch(directory, 0, MIN(texts_size(directory), MAX_ULEB_SIZE), &storage, &bytes));
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    directory->count = cursor_uleb(&cursor);
    directory->texts_offset = cursor.pos;
    uint64_t size = texts_size(directory);
    if (cursor.failed || directory->count > MIN(size, NO_NAME - 1) || size >> (64 - PRINT_BITS))
        return wrong_count(directory->count);
    TRY(fetch(directory, size - (size > 0), size, &storage, &bytes));
    if (bytes.size && *bytes.data)
        return wrong_count(directory->count);

    TRY_ALLOC(directory->ends = ARENA_ARRAY(arena, uint64_t, directory->count));
    return scan_chunks(env, directory);
}

pk_error *name_directory_open(const pk_env *env, const struct input_file *infile,
                              const struct ext_section *section, struct arena *arena,
                              struct name_directory *directory)
{
    *directory = (struct name_directory){.infile = infile, .section = section};
    if (section && !(section->flags & (EXT_NAMES_MD5 | EXT_NAMES_FIXED_MD5)))
        return ext_fault_in(section, open_texts(env, arena, directory));
    TRY(ext_read_names(section, &directory->keys));
    directory->count = directory->keys.count;
    return NULL;
}

void name_directory_free(struct name_directory *directory)
{

    name_table_free(&directory->keys);
}

/* ---- Using them ---- */

pk_error *name_directory_sift(const struct name_directory *directory, const struct str *texts,
                              size_t count, bool *which)
{
    size_t bits = MIN(power_of_two_at_least((count + 1) * 256), UINT64_C(1) << PRINT_BITS);
    AUTO_FREE uint8_t *prints = NEW_ZEROED(uint8_t, bits / 8);
    TRY_ALLOC(prints);
    for (size_t i = 0; i < count; i++) {
        uint64_t print = name_print(texts[i]);
        if (!directory->keys.has_keys || str_to_u64(texts[i], &print))
            prints[(print & (bits - 1)) / 8] |= (uint8_t)(1 << print % 8);
    }
    const char *words =
        directory->ends ? (const char *)directory->ends : directory->keys.bytes.data;
    for (size_t i = 0, end = directory->count; i < end; i++) {
        uint64_t print = load_u64(words + (i * sizeof print)) & (bits - 1);
        which[i] &= prints[print / 8] >> print % 8;
    }
    return NULL;
}

struct visiting {
    const struct name_directory *directory;
    const bool *which;
    name_visitor *visit;
    void *context;
};

static size_t next_chosen(const bool *which, size_t from, size_t end)
{
    const bool *found = from < end ? memchr(which + from, true, end - from) : NULL;
    return found ? (size_t)(found - which) : end;
}

static uint64_t name_end(const uint64_t *ends, size_t i)
{
    return ends[i] >> PRINT_BITS;
}

static uint64_t name_start(const uint64_t *ends, size_t i)
{
    return i ? name_end(ends, i - 1) + 1 : 0;
}

/* The last chosen name that is worth reading together with the first. */
static size_t last_of_run(const uint64_t *ends, const bool *which, size_t first, size_t end)
{
    size_t last = first;
    for (size_t next; (next = next_chosen(which, last + 1, end)) < end; last = next)
        if (name_start(ends, next) - name_end(ends, last) > LARGEST_GAP ||
            name_end(ends, next) - name_start(ends, first) >= READ_SIZE)
            break;
    return last;
}

static pk_error *visit_texts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct visiting *job = context;
    const uint64_t *ends = job->directory->ends;
    SCOPED(buffer_free) struct buffer storage = {0};
    for (size_t i = next_chosen(job->which, begin, end); i < end;) {
        size_t last = last_of_run(ends, job->which, i, end);
        uint64_t start = name_start(ends, i);
        struct str bytes = {0};
        TRY(fetch(job->directory, start, name_end(ends, last), &storage, &bytes));
        for (; i <= last; i = next_chosen(job->which, i + 1, end)) {
            struct str text = str_before(bytes, name_end(ends, i) - start);
            TRY(job->visit(job->context, i, str_from(text, name_start(ends, i) - start), worker));
        }
    }
    return NULL;
}

static pk_error *visit_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct visiting *job = context;
    struct name_walk keys = name_walk_from(&job->directory->keys, begin);
    for (size_t i = next_chosen(job->which, begin, end); i < end;
         i = next_chosen(job->which, i + 1, end))
        TRY(job->visit(job->context, i, name_walk_to(&keys, i), worker));
    return NULL;
}

pk_error *name_directory_visit(const pk_env *env, const struct name_directory *directory,
                               const bool *which, name_visitor *visit, void *context)
{
    size_t count = directory->count;
    size_t at = next_chosen(which, 0, count);
    for (size_t chosen = 0; chosen < NAMES_WORTH_A_THREAD && at < count; chosen++)
        at = next_chosen(which, at + 1, count);
    return parallel_ranges(threads_if(at < count, env), count, NAMES_PER_TASK,
                           directory->ends ? visit_texts : visit_keys,
                           &(struct visiting){directory, which, visit, context});
}
