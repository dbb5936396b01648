#include "formats/name_blob.h"

#include "base/compress.h"
#include "base/cursor.h"
#include "base/parallel.h"

enum { SEPARATOR = 1, WORTH_THREADS = 1 << 20 };

pk_error *name_blob_list(struct str blob, name_chunk_list *chunks)
{
    struct cursor cursor = cursor_over(blob.data, blob.size);
    for (uint64_t total = 0; cursor_left(&cursor);) {
        size_t start = cursor.pos;
        uint64_t size = cursor_uleb(&cursor);
        uint64_t compressed_size = cursor_uleb(&cursor);
        struct str stored = cursor_str(&cursor, compressed_size ? compressed_size : size);
        if (cursor.failed)
            return error_new(PK_MALFORMED, "a chunk of the names section runs past its end");
        TRY(zlib_check_size(stored.size, size));
        TRY(zlib_check_size(blob.size, total += size));
        while (cursor_left(&cursor) && !cursor.data[cursor.pos])
            cursor.pos++;
        struct str whole = {blob.data + start, cursor.pos - start};
        TRY_ALLOC(vec_push(chunks, (struct name_chunk){whole, stored, size, compressed_size != 0}));
    }
    return NULL;
}

static pk_error *inflate_chunk(const struct name_chunk *chunk, char *text)
{
    if (chunk->is_compressed)
        return error_headline(zlib_decompress(chunk->stored, text, chunk->size),
                              "failed to uncompress data (zlib) in the names section");
    copy_bytes(text, chunk->stored.data, chunk->size);
    return NULL;
}

static pk_error *split_names(struct str rest, bool allow_empty, str_list *names)
{
    const char *end = rest.data + rest.size;
    for (bool more = true; more;) {
        struct str name = str_take_until(&rest, SEPARATOR);
        more = name.data + name.size != end;
        if (!name.size && !allow_empty)
            return error_new(PK_MALFORMED,
                             "symbol name is empty: the names section is zero-filled or damaged");
        TRY_ALLOC(vec_push(names, name));
    }
    return NULL;
}

pk_error *name_chunk_decode(const struct name_chunk *chunk, char *text, str_list *names)
{
    TRY(inflate_chunk(chunk, text));
    return split_names((struct str){text, chunk->size}, false, names);
}

struct decoding {
    const struct name_chunk *chunks;
    char **texts;
    str_list *names;
    bool allow_empty;
};

static pk_error *inflate_task(void *context, size_t index, unsigned worker)
{
    const struct decoding *job = context;
    return inflate_chunk(&job->chunks[index], job->texts[index]);
}

static pk_error *split_task(void *context, size_t index, unsigned worker)
{
    const struct decoding *job = context;
    return split_names((struct str){job->texts[index], job->chunks[index].size}, job->allow_empty,
                       job->names);
}

pk_error *name_blob_decode(const pk_env *env, struct str blob, bool allow_empty,
                           struct arena *arena, str_list *names)
{
    AUTO_FREE name_chunk_list chunks = {0};
    TRY(name_blob_list(blob, &chunks));
    size_t size = 0;
    for (size_t i = 0; i < chunks.count; i++)
        size += chunks.items[i].size;
    char *text = ARENA_ARRAY(arena, char, size);
    AUTO_FREE char **texts = NEW_ARRAY(char *, chunks.count);
    TRY_ALLOC(text && texts);
    for (size_t i = 0; i < chunks.count; text += chunks.items[i++].size)
        texts[i] = text;
    return parallel_pipeline(threads_if(size >= WORTH_THREADS, env), chunks.count, inflate_task,
                             split_task,
                             &(struct decoding){chunks.items, texts, names, allow_empty});
}

pk_error *name_blob_encode(const struct str *names, size_t count, struct buffer *to)
{
    if (!count)
        return NULL;
    SCOPED(buffer_free) struct buffer plain = {0};
    SCOPED(buffer_free) struct buffer compressed = {0};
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
    TRY(zlib_compress_as_llvm(buffer_text(&plain), &compressed));
    buffer_uleb(to, plain.size);
    buffer_uleb(to, compressed.size);
    buffer_str(to, buffer_text(&compressed));
    return buffer_check(to);
}
