#include "formats/sample/rope.h"

#include "base/per_worker.h"

static pk_error *keep_bytes(struct arena *arena, struct buffer *buffer, struct str *kept)
{
    TRY(buffer_check(buffer));
    kept->size = buffer->size;
    buffer->size = 0;
    TRY_ALLOC(kept->data = arena_copy(arena, buffer->data, kept->size));
    return NULL;
}

pk_error *rope_append(struct rope *rope, struct buffer *buffer)
{
    struct str strand;
    TRY(keep_bytes(&rope->arena, buffer, &strand));
    TRY_ALLOC(vec_push(&rope->strands, strand));
    rope->size += strand.size;
    return NULL;
}

struct rope_worker {
    struct buffer buffer;
    struct arena arena;
};

struct rope_job {
    struct str *strands;
    size_t grain;
    output_renderer *render;
    void *context;
    PER_WORKER(struct rope_worker) workers;
};

static pk_error *render_strand(void *context, size_t begin, size_t end, unsigned worker)
{
    struct rope_job *job = context;
    struct rope_worker *own = per_worker_at(&job->workers, worker);
    TRY(job->render(job->context, begin, end, worker, &own->buffer));
    return keep_bytes(&own->arena, &own->buffer, &job->strands[begin / job->grain]);
}

pk_error *rope_render(const pk_env *env, struct rope *rope, size_t count, size_t grain,
                      output_renderer *render, void *context)
{
    size_t strands = (count + grain - 1) / grain;
    if (!strands)
        return NULL;
    TRY_ALLOC(vec_reserve(&rope->strands, strands));
    struct rope_job job = {.strands = rope->strands.items + rope->strands.count,
                           .grain = grain,
                           .render = render,
                           .context = context};
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    pk_error *error = parallel_ranges(env, count, grain, render_strand, &job);
    FOR_EACH_WORKER (own, &job.workers) {
        buffer_free(&own->buffer);
        arena_adopt(&rope->arena, &own->arena);
    }
    per_worker_free(&job.workers, (void));
    TRY(error);
    for (size_t i = 0; i < strands; i++)
        rope->size += rope->strands.items[rope->strands.count++].size;
    return NULL;
}

pk_error *rope_write(const struct rope *rope, pk_output *output)
{
    for (size_t i = 0; i < rope->strands.count; i++)
        TRY(pk_output_write(output, rope->strands.items[i].data, rope->strands.items[i].size));
    return NULL;
}

void rope_free(struct rope *rope)
{
    vec_free(&rope->strands);
    arena_free(&rope->arena);
    rope->size = 0;
}
