/* Reading the bytes of sections: in chunks on all cores, and decompressing those of ELF. */
#include "base/compress.h"
#include "base/parallel.h"
#include "object/reader.h"

#include <zstd.h>

enum { COMPRESSED_WITH_ZLIB = 1, COMPRESSED_WITH_ZSTD = 2, CHUNK_SIZE = 2 << 20 };

static char *padded_block(struct arena *arena, uint64_t size)
{
    char *block = ARENA_ARRAY(arena, char, size + SECTION_PADDING);
    if (block)
        memset(block + size, 0, SECTION_PADDING);
    return block;
}

/*
 * The stream follows a header: method 4, [reserved 4 in 64-bit files], size and alignment as words.
 * GNU's older .zdebug sections have "ZLIB" and a big-endian size of 8 bytes.
 */
static pk_error *decompress(const struct object *object, const char *name, struct str stored,
                            struct arena *arena, struct str *bytes)
{
    struct cursor in = cursor_over(stored.data, stored.size);
    bool is_gnu = str_starts_with(stored, STR("ZLIB"));
    in.big_endian = object->big_endian || is_gnu;
    uint32_t method = cursor_u32(&in);
    uint64_t size;
    if (is_gnu) {
        method = COMPRESSED_WITH_ZLIB;
        size = cursor_u64(&in);
    } else {
        cursor_skip(&in, object->is_64_bit ? 4 : 0);
        size = cursor_word(&in, object);
        cursor_word(&in, object);
    }
    struct str stream = cursor_str(&in, cursor_left(&in));
    if (method != COMPRESSED_WITH_ZLIB && method != COMPRESSED_WITH_ZSTD)
        return error_new(PK_UNSUPPORTED, "%s is compressed with neither zlib nor zstd", name);
    TRY(method == COMPRESSED_WITH_ZLIB ? zlib_check_size(stream.size, size)
                                       : decompress_check_size(stream.size, size));
    char *plain = padded_block(arena, size);
    TRY_ALLOC(plain);
    *bytes = (struct str){plain, size};
    if (method == COMPRESSED_WITH_ZLIB)
        return zlib_decompress(stream, plain, size);
    if (ZSTD_decompress(plain, size, stream.data, stream.size) != size)
        return error_new(PK_MALFORMED, "the zstd stream of %s is damaged", name);
    return NULL;
}

/* Part of a plain section, or all of a compressed one. */
struct section_chunk {
    const struct object_section *section;
    struct str *bytes; /* of the whole section */
    uint64_t start;
    struct arena decompressed;
};

struct section_reading {
    const struct object *object;
    VEC(struct section_chunk) chunks;
    uint64_t file_size; /* of all sections so far */
};

static pk_error *read_chunk(void *context, size_t index, unsigned worker)
{
    const struct section_reading *job = context;
    const struct object *object = job->object;
    struct section_chunk *chunk = &job->chunks.items[index];
    const struct object_section *section = chunk->section;
    uint64_t offset = object->start + section->offset + chunk->start;
    if (!(section->flags & SECTION_COMPRESSED))
        return input_file_read(object->file, offset, (char *)chunk->bytes->data + chunk->start,
                               MIN(section->file_size - chunk->start, CHUNK_SIZE));
    AUTO_FREE char *stored = NEW_ARRAY(char, section->file_size);
    TRY_ALLOC(stored);
    TRY(input_file_read(object->file, offset, stored, section->file_size));
    return decompress(object, section->name, (struct str){stored, section->file_size},
                      &chunk->decompressed, chunk->bytes);
}

static pk_error *add_chunks(struct section_reading *job, const struct object_section *section,
                            struct arena *arena, struct str *bytes)
{
    *bytes = STR("");
    if (!section || !section->file_size)
        return NULL;
    uint64_t size = section->file_size;
    TRY(object_check_range(job->object, section->name, section->offset, size));
    job->file_size += size;
    if (job->file_size > job->object->size)
        return error_new(PK_MALFORMED, "%s overlaps other sections", section->name);
    bool is_compressed = section->flags & SECTION_COMPRESSED;
    if (!is_compressed) {
        *bytes = (struct str){padded_block(arena, size), size};
        TRY_ALLOC(bytes->data);
    }
    for (uint64_t start = 0; start < size; start += is_compressed ? size : CHUNK_SIZE)
        TRY_ALLOC(vec_push(&job->chunks, (struct section_chunk){section, bytes, .start = start}));
    return NULL;
}

pk_error *object_read_sections(const pk_env *env, const struct object *object,
                               const struct object_section *const *sections, size_t count,
                               struct arena *arena, struct str *bytes)
{
    struct section_reading job = {.object = object};
    pk_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = add_chunks(&job, sections[i], arena, &bytes[i]);
    if (!error)
        error = parallel_for(threads_if(job.file_size > CHUNK_SIZE / 2, env), job.chunks.count,
                             read_chunk, &job);
    for (size_t i = 0; i < job.chunks.count; i++)
        arena_adopt(arena, &job.chunks.items[i].decompressed);
    free(job.chunks.items);
    return error ? error_in_file(error, object->path) : input_file_check_unchanged(object->file);
}

pk_error *object_read_section(const struct object *object, const struct object_section *section,
                              struct arena *arena, struct str *bytes)
{
    return object_read_sections(&ONE_THREAD, object, &section, 1, arena, bytes);
}

pk_error *object_read_variable(const struct object *object, const object_symbols *symbols,
                               const char *name, uint64_t size, struct arena *arena,
                               struct str *bytes)
{
    *bytes = STR("");
    for (size_t i = 0; i < symbols->count; i++) {
        const struct object_symbol *symbol = &symbols->items[i];
        if (strcmp(symbol->name, name) != 0)
            continue;
        const struct object_section *section = &object->sections.items[symbol->section];
        uint64_t within = symbol->address - section->address, wanted = size ? size : symbol->size;
        if (!wanted || saturating_add(within, wanted) > section->file_size)
            continue;
        const struct object_section part = {
            .name = name, .offset = section->offset + within, .file_size = wanted};
        return object_read_section(object, &part, arena, bytes);
    }
    return NULL;
}
