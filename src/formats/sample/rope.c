#include "formats/sample/rope.h"

#include "base/parallel.h"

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

struct rope_job {
    struct str *strands;
    size_t grain;
    output_renderer *render;
    void *context;
    struct {
        _Alignas(64) struct buffer buffer;
        struct arena arena;
    } workers[MAX_WORKERS];
};

static pk_error *render_strand(void *context, size_t begin, size_t end, unsigned worker)
{
    struct rope_job *job = context;
    struct buffer *buffer = &job->workers[worker].buffer;
    TRY(job->render(job->context, begin, end, worker, buffer));
    return keep_bytes(&job->workers[worker].arena, buffer, &job->strands[begin / job->grain]);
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
    pk_error *error = parallel_ranges(env, count, grain, render_strand, &job);
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        buffer_free(&job.workers[i].buffer);
        arena_adopt(&rope->arena, &job.workers[i].arena);
    }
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
