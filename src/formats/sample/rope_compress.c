#include "base/parallel.h"
#include "base/zlib_join.h"
#include "formats/sample/rope.h"

/* Each starts without the window of the one before, which costs about half a percent. */
enum { SLICE_SIZE = 2 << 20 };

struct slice {
    const struct rope *rope;
    uint64_t start;       /* in the rope */
    size_t piece, offset; /* the same place */
};

struct compression {
    VEC(struct slice) slices;
    struct zlib_part *parts;
    struct buffer plain[MAX_WORKERS];
};

static void free_compression(struct compression *job)
{
    for (size_t i = 0; job->parts && i < job->slices.count; i++)
        buffer_free(&job->parts[i].bytes);
    for (size_t i = 0; i < MAX_WORKERS; i++)
        buffer_free(&job->plain[i]);
    free(job->parts);
    vec_free(&job->slices);
}

static pk_error *add_slices(struct compression *job, const struct rope *rope)
{
    for (struct slice slice = {.rope = rope}; slice.start < rope->size;) {
        while (slice.offset >= rope->pieces.items[slice.piece].size)
            slice.offset -= rope->pieces.items[slice.piece++].size;
        TRY_ALLOC(vec_push(&job->slices, slice));
        slice.start += SLICE_SIZE;
        slice.offset += SLICE_SIZE;
    }
    return NULL;
}

static pk_error *compress_slice(void *context, size_t index, unsigned worker)
{
    struct compression *job = context;
    struct slice slice = job->slices.items[index];
    size_t size = MIN(slice.rope->size - slice.start, SLICE_SIZE);
    char *plain = buffer_space(&job->plain[worker], size);
    TRY_ALLOC(plain);
    for (size_t done = 0, step; done < size; done += step, slice.piece++, slice.offset = 0) {
        struct str bytes = str_from(slice.rope->pieces.items[slice.piece], slice.offset);
        step = MIN(bytes.size, size - done);
        copy_bytes(plain + done, bytes.data, step);
    }
    return zlib_pack_part((struct str){plain, size}, !slice.start,
                          slice.start + size == slice.rope->size, &job->parts[index]);
}

static pk_error *replace_by_parts(struct rope *rope, struct zlib_part *parts, size_t count)
{
    TRY(zlib_finish_parts(parts, count));
    size_t packed_size = 0;
    for (size_t i = 0; i < count; i++)
        packed_size += parts[i].bytes.size;
    SCOPED(buffer_free) struct buffer sizes = {0};
    buffer_uleb(&sizes, rope->size);
    buffer_uleb(&sizes, packed_size);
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
        TRY(add_slices(&job, ropes[i]));
    TRY_ALLOC(job.parts = NEW_ZEROED(struct zlib_part, job.slices.count));
    TRY(parallel_for(env, job.slices.count, compress_slice, &job));
    for (size_t i = 0, first = 0; i < count; i++) {
        size_t slices = (ropes[i]->size + SLICE_SIZE - 1) / SLICE_SIZE;
        if (slices)
            TRY(replace_by_parts(ropes[i], job.parts + first, slices));
        first += slices;
    }
    return NULL;
}
