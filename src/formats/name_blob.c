#include "formats/name_blob.h"

#include "base/compress.h"
#include "base/cursor.h"
#include "base/parallel.h"

enum { SEPARATOR = 1, WORTH_THREADS = 1 << 20 };

struct piece {
    struct str stored;
    bool is_compressed;
    size_t offset, size;
};

struct unpacking {
    VEC(struct piece) pieces;
    size_t size;
    char *text;
    str_list *names;
    bool allow_empty;
};

static pk_error *list_pieces(struct str blob, struct unpacking *job)
{
    struct cursor cursor = cursor_over(blob.data, blob.size);
    while (cursor_left(&cursor)) {
        uint64_t size = cursor_uleb(&cursor);
        uint64_t compressed_size = cursor_uleb(&cursor);
        struct str stored = cursor_str(&cursor, compressed_size ? compressed_size : size);
        if (cursor.failed)
            return error_new(PK_MALFORMED, "a piece of the names section runs past its end");
        TRY(zlib_check_size(stored.size, size));
        TRY(zlib_check_size(blob.size, job->size + size));
        TRY_ALLOC(
            vec_push(&job->pieces, (struct piece){stored, compressed_size != 0, job->size, size}));
        job->size += size;
        while (cursor_left(&cursor) && !cursor.data[cursor.pos])
            cursor.pos++;
    }
    return NULL;
}

static pk_error *unpack_piece(void *context, size_t index, unsigned worker)
{
    const struct unpacking *job = context;
    const struct piece *piece = &job->pieces.items[index];
    if (!piece->is_compressed) {
        copy_bytes(job->text + piece->offset, piece->stored.data, piece->size);
        return NULL;
    }
    return error_headline(zlib_unpack(piece->stored, job->text + piece->offset, piece->size),
                          "failed to uncompress data (zlib) in the names section");
}

static pk_error *split_piece(void *context, size_t index, unsigned worker)
{
    const struct unpacking *job = context;
    struct str rest = {job->text + job->pieces.items[index].offset, job->pieces.items[index].size};
    for (bool more = true; more;) {
        const char *end = rest.data + rest.size;
        struct str name = str_take_until(&rest, SEPARATOR);
        more = name.data + name.size != end;
        if (!name.size && !job->allow_empty)
            return error_new(PK_MALFORMED,
                             "symbol name is empty: the names section is zero-filled or damaged");
        TRY_ALLOC(vec_push(job->names, name));
    }
    return NULL;
}

pk_error *name_blob_decode(const pk_env *env, struct str blob, bool allow_empty,
                           struct arena *arena, str_list *names)
{
    struct unpacking job = {.names = names, .allow_empty = allow_empty};
    pk_error *error = list_pieces(blob, &job);
    if (!error && !(job.text = ARENA_ARRAY(arena, char, job.size)))
        error = error_no_memory();
    if (!error)
        error = parallel_pipeline(threads_if(job.size >= WORTH_THREADS, env), job.pieces.count,
                                  unpack_piece, split_piece, &job);
    vec_free(&job.pieces);
    return error;
}

pk_error *name_blob_encode(const struct str *names, size_t count, struct buffer *to)
{
    if (!count)
        return NULL;
    SCOPED(buffer_free) struct buffer plain = {0};
    SCOPED(buffer_free) struct buffer packed = {0};
    for (size_t i = 0; i < count; i++) {
        if (str_find(names[i], SEPARATOR) < names[i].size)
            return error_new(
                PK_MALFORMED,
                "the name '%.*s' holds the byte 1, which separates names in this format",
                STR_EXCERPT(names[i]));
        buffer_repeat(&plain, SEPARATOR, i != 0);
        buffer_str(&plain, names[i]);
    }
    TRY(buffer_check(&plain));
    TRY(zlib_pack_as_llvm(buffer_text(&plain), &packed));
    buffer_uleb(to, plain.size);
    buffer_uleb(to, packed.size);
    buffer_str(to, buffer_text(&packed));
    return buffer_check(to);
}
