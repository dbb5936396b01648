/* Reading and unpacking the sections of an ELF file. */
#include "base/compress.h"
#include "base/cursor.h"
#include "base/parallel.h"
#include "object/object.h"

#include <zstd.h>

enum { COMPRESSED_WITH_ZSTD = 2, PIECE_SIZE = 2 << 20 };

static char *padded_block(struct arena *arena, uint64_t size)
{
    char *block = ARENA_ARRAY(arena, char, size + SECTION_PADDING);
    if (block)
        memset(block + size, 0, SECTION_PADDING);
    return block;
}

struct packed_section {
    uint32_t method;
    uint64_t size;
    struct str stream;
};

static bool is_gnu_packed(const struct object_section *section)
{
    return str_starts_with(str_of(section->name), STR(".zdebug"));
}

static pk_error *read_packing(const struct object *object, const struct object_section *section,
                              struct str bytes, struct packed_section *packed)
{
    struct cursor in = cursor_over(bytes.data, bytes.size);
    in.big_endian = object->big_endian || is_gnu_packed(section);
    packed->method = cursor_u32(&in);
    if (is_gnu_packed(section)) {
        packed->method = ELFCOMPRESS_ZLIB;
        packed->size = cursor_u64(&in);
    } else if (object->is_64_bit) {
        cursor_seek(&in, offsetof(Elf64_Chdr, ch_size));
        packed->size = cursor_u64(&in);
        cursor_seek(&in, sizeof(Elf64_Chdr));
    } else {
        packed->size = cursor_u32(&in);
        cursor_seek(&in, sizeof(Elf32_Chdr));
    }
    packed->stream = cursor_str(&in, cursor_left(&in));
    if (packed->method == ELFCOMPRESS_ZLIB)
        return zlib_check_size(packed->stream.size, packed->size);
    if (packed->method != COMPRESSED_WITH_ZSTD)
        return error_new(PK_UNSUPPORTED, "%s is packed with neither zlib nor zstd", section->name);
    return unpack_check_size(packed->stream.size, packed->size);
}

/* libelf 0.188 knows no zstd, and its zlib is a third as fast as ours. */
static pk_error *unpack_section(const struct object *object, const struct object_section *section,
                                struct str stored, struct arena *arena, struct str *bytes)
{
    struct packed_section packed;
    TRY(read_packing(object, section, stored, &packed));
    char *plain = padded_block(arena, packed.size);
    TRY_ALLOC(plain);
    *bytes = (struct str){plain, packed.size};
    if (packed.method == ELFCOMPRESS_ZLIB)
        return zlib_unpack(packed.stream, plain, packed.size);
    if (ZSTD_decompress(plain, packed.size, packed.stream.data, packed.stream.size) != packed.size)
        return error_new(PK_MALFORMED, "the zstd stream of %s is damaged", section->name);
    return NULL;
}

/* Part of a plain section, or all of a packed one. */
struct section_piece {
    const struct object_section *section;
    struct str *bytes; /* of the whole section */
    uint64_t start;
    struct arena unpacked;
};

struct section_reading {
    const struct object *object;
    VEC(struct section_piece) pieces;
};

static bool is_packed(const struct object_section *section)
{
    return section->header.sh_flags & SHF_COMPRESSED || is_gnu_packed(section);
}

static pk_error *read_piece(void *context, size_t index, unsigned worker)
{
    const struct section_reading *job = context;
    struct section_piece *piece = &job->pieces.items[index];
    const struct input_file *infile = &job->object->infile;
    const GElf_Shdr *header = &piece->section->header;
    if (!is_packed(piece->section))
        return input_file_read(infile, header->sh_offset + piece->start,
                               (char *)piece->bytes->data + piece->start,
                               MIN(header->sh_size - piece->start, PIECE_SIZE));
    AUTO_FREE char *packed = NEW_ARRAY(char, header->sh_size);
    TRY_ALLOC(packed);
    TRY(input_file_read(infile, header->sh_offset, packed, header->sh_size));
    return unpack_section(job->object, piece->section, (struct str){packed, header->sh_size},
                          &piece->unpacked, piece->bytes);
}

static pk_error *add_pieces(struct section_reading *job, const struct object_section *section,
                            struct arena *arena, struct str *bytes)
{
    *bytes = STR("");
    if (!section || section->header.sh_type == SHT_NOBITS || !section->header.sh_size)
        return NULL;
    uint64_t size = section->header.sh_size;
    if (saturating_add(section->header.sh_offset, size) > job->object->infile.size)
        return error_new(PK_TRUNCATED, "the file is cut short in %s", section->name);
    if (!is_packed(section)) {
        *bytes = (struct str){padded_block(arena, size), size};
        TRY_ALLOC(bytes->data);
    }
    for (uint64_t start = 0; start < size; start += is_packed(section) ? size : PIECE_SIZE)
        TRY_ALLOC(vec_push(&job->pieces, (struct section_piece){section, bytes, .start = start}));
    return NULL;
}

pk_error *object_read_sections(const pk_env *env, const struct object *object,
                               const struct object_section *const *sections, size_t count,
                               struct arena *arena, struct str *bytes)
{
    struct section_reading job = {.object = object};
    pk_error *error = NULL;
    uint64_t size = 0;
    for (size_t i = 0; i < count && !error; i++) {
        error = add_pieces(&job, sections[i], arena, &bytes[i]);
        size += sections[i] ? sections[i]->header.sh_size : 0;
    }
    if (!error)
        error = parallel_for(threads_if(size > PIECE_SIZE / 2, env), job.pieces.count, read_piece,
                             &job);
    for (size_t i = 0; i < job.pieces.count; i++)
        arena_adopt(arena, &job.pieces.items[i].unpacked);
    free(job.pieces.items);
    return error ? error_in_file(error, object->infile.path)
                 : input_file_check_unchanged(&object->infile);
}

pk_error *object_read_section(const struct object *object, const struct object_section *section,
                              struct arena *arena, struct str *bytes)
{
    return object_read_sections(&ONE_THREAD, object, &section, 1, arena, bytes);
}
