#include "base/per_worker.h"
#include "base/zlib_join.h"
#include "formats/sample/rope.h"

/* Each starts without the window of the one before, which costs about half a percent. */
enum { CHUNK_SIZE = 2 << 20 };

struct chunk {
    const struct rope *rope;
    uint64_t start;        /* in the rope */
    size_t strand, offset; /* the same place */
};

struct compression {
    VEC(struct chunk) chunks;
    struct zlib_part *parts;
    PER_WORKER(struct buffer) plain;
};

static void free_compression(struct compression *job)
{
    for (size_t i = 0; job->parts && i < job->chunks.count; i++)
        buffer_free(&job->parts[i].bytes);
    per_worker_free(&job->plain, buffer_free);
    free(job->parts);
    vec_free(&job->chunks);
}

static pk_error *add_chunks(struct compression *job, const struct rope *rope)
{
    for (struct chunk chunk = {.rope = rope}; chunk.start < rope->size;) {
        while (chunk.offset >= rope->strands.items[chunk.strand].size)
            chunk.offset -= rope->strands.items[chunk.strand++].size;
        TRY_ALLOC(vec_push(&job->chunks, chunk));
        chunk.start += CHUNK_SIZE;
        chunk.offset += CHUNK_SIZE;
    }
    return NULL;
}

static pk_error *compress_chunk(void *context, size_t index, unsigned worker)
{
    struct compression *job = context;
    struct chunk chunk = job->chunks.items[index];
    size_t size = MIN(chunk.rope->size - chunk.start, CHUNK_SIZE);
    char *plain = buffer_space(per_worker_at(&job->plain, worker), size);
    TRY_ALLOC(plain);
    for (size_t done = 0, step; done < size; done += step, chunk.strand++, chunk.offset = 0) {
        struct str bytes = str_from(chunk.rope->strands.items[chunk.strand], chunk.offset);
        step = MIN(bytes.size, size - done);
        copy_bytes(plain + done, bytes.data, step);
    }
    return zlib_pack_part((struct str){plain, size}, !chunk.start,
                          chunk.start + size == chunk.rope->size, &job->parts[index]);
}

static pk_error *replace_by_parts(struct rope *rope, struct zlib_part *parts, size_t count)
{
    TRY(zlib_finish_parts(parts, count));
    size_t compressed_size = 0;
    for (size_t i = 0; i < count; i++)
        compressed_size += parts[i].bytes.size;
    SCOPED(buffer_free) struct buffer sizes = {0};
    buffer_uleb(&sizes, rope->size);
    buffer_uleb(&sizes, compressed_size);
    rope_free(rope);
    TRY(rope_append(rope, &sizes));
    for (size_t i = 0; i < count; i++)
        TRY(rope_append(rope, &parts[i].bytes));
    return NULL;
}

pk_error *ropes_compress(const pk_env *env, struct rope *const *ropes, size_t count)
{
    SCOPED(free_compression) struct compression job = {0};
    for (size_t i = 0; i < count; i++)
        TRY(add_chunks(&job, ropes[i]));
    TRY_ALLOC(per_worker_reserve(&job.plain, env) &&
              (job.parts = NEW_ZEROED(struct zlib_part, job.chunks.count)));
    TRY(parallel_for(env, job.chunks.count, compress_chunk, &job));
    for (size_t i = 0, first = 0; i < count; i++) {
        size_t chunks = (ropes[i]->size + CHUNK_SIZE - 1) / CHUNK_SIZE;
        if (chunks)
            TRY(replace_by_parts(ropes[i], job.parts + first, chunks));
        first += chunks;
    }
    return NULL;
}
