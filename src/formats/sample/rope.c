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
    struct str piece;
    TRY(keep_bytes(&rope->arena, buffer, &piece));
    TRY_ALLOC(vec_push(&rope->pieces, piece));
    rope->size += piece.size;
    return NULL;
}

struct rope_job {
    struct str *pieces;
    size_t grain;
    output_renderer *render;
    void *context;
    struct {
        _Alignas(64) struct buffer buffer;
        struct arena arena;
    } workers[MAX_WORKERS];
};

static pk_error *render_piece(void *context, size_t begin, size_t end, unsigned worker)
{
    struct rope_job *job = context;
    struct buffer *buffer = &job->workers[worker].buffer;
    TRY(job->render(job->context, begin, end, worker, buffer));
    return keep_bytes(&job->workers[worker].arena, buffer, &job->pieces[begin / job->grain]);
}

pk_error *rope_render(const pk_env *env, struct rope *rope, size_t count, size_t grain,
                      output_renderer *render, void *context)
{
    size_t pieces = (count + grain - 1) / grain;
    if (!pieces)
        return NULL;
    TRY_ALLOC(vec_reserve(&rope->pieces, pieces));
    struct rope_job job = {.pieces = rope->pieces.items + rope->pieces.count,
                           .grain = grain,
                           .render = render,
                           .context = context};
    pk_error *error = parallel_ranges(env, count, grain, render_piece, &job);
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        buffer_free(&job.workers[i].buffer);
        arena_adopt(&rope->arena, &job.workers[i].arena);
    }
    TRY(error);
    for (size_t i = 0; i < pieces; i++)
        rope->size += rope->pieces.items[rope->pieces.count++].size;
    return NULL;
}

pk_error *rope_write(const struct rope *rope, pk_output *output)
{
    for (size_t i = 0; i < rope->pieces.count; i++)
        TRY(pk_output_write(output, rope->pieces.items[i].data, rope->pieces.items[i].size));
    return NULL;
}

void rope_free(struct rope *rope)
{
    vec_free(&rope->pieces);
    arena_free(&rope->arena);
    rope->size = 0;
}
