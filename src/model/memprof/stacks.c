#include "model/memprof/stacks.h"

#include "base/parallel.h"
#include "base/str.h"

/* The indexed format tells a frame from a link by the sign of 32 bits. */
enum { MAX_ITEMS = INT32_MAX / 4 };
enum { STACKS_PER_CHUNK = 2048, PREFETCH_DISTANCE = 16 };

void memprof_stacks_free(struct memprof_stacks *stacks)
{
    vec_free(&stacks->frames);
    vec_free(&stacks->all);
    hash_index_free(&stacks->frame_index);
    hash_index_free(&stacks->stack_index);
    arena_free(&stacks->arena);
}

pk_error *memprof_expect_frames(struct memprof_stacks *stacks, size_t count)
{
    TRY_ALLOC(vec_reserve(&stacks->frames, count) &&
              hash_index_reserve(&stacks->frame_index, count));
    return NULL;
}

static pk_error *check_room(size_t count)
{
    return count < MAX_ITEMS
               ? NULL
               : error_new(PK_LIMIT, "more than %d distinct frames or stacks", MAX_ITEMS);
}

pk_error *memprof_intern_frame(struct memprof_stacks *stacks, struct memprof_frame frame,
                               uint32_t *index)
{
    const struct memprof_frame *known = stacks->frames.items;
    uint32_t at;
    TRY_ALLOC(HASH_FIND_OR_PUSH(
        &stacks->frame_index, &stacks->frames, memprof_place_hash(frame), at,
        known[at].function == frame.function && known[at].line_offset == frame.line_offset &&
            known[at].column == frame.column && known[at].is_inline == frame.is_inline,
        frame));
    *index = at;
    return check_room(at);
}

pk_error *memprof_check_depth(size_t depth)
{
    return depth <= MEMPROF_MAX_DEPTH
               ? NULL
               : error_new(PK_LIMIT, "a call stack has more than %d frames", MEMPROF_MAX_DEPTH);
}

static struct str bytes_of(struct memprof_stack stack)
{
    return (struct str){(const char *)stack.frames, stack.depth * sizeof *stack.frames};
}

static uint64_t hash_stack(struct memprof_stack stack)
{
    return hash_bytes(stack.frames, bytes_of(stack).size);
}

static pk_error *intern_hashed(struct memprof_stacks *stacks, struct memprof_stack stack,
                               uint64_t hash, uint32_t *index)
{
    TRY_ALLOC(hash_index_reserve(&stacks->stack_index, 1));
    struct hash_probe probe = hash_index_probe(&stacks->stack_index, hash);
    if (HASH_SEARCH(&probe, *index,
                    str_equal(bytes_of(stacks->all.items[*index]), bytes_of(stack))))
        return NULL;
    TRY(memprof_check_depth(stack.depth));
    TRY(check_room(stacks->all.count));
    *index = (uint32_t)stacks->all.count;
    stack.frames = arena_copy(&stacks->arena, stack.frames, bytes_of(stack).size);
    TRY_ALLOC(stack.frames && vec_push(&stacks->all, stack));
    hash_index_insert(&stacks->stack_index, &probe, *index);
    return NULL;
}

pk_error *memprof_intern_stack(struct memprof_stacks *stacks, struct memprof_stack stack,
                               uint32_t *index)
{
    return intern_hashed(stacks, stack, hash_stack(stack), index);
}

/* The stacks that one worker has made and not yet interned. */
struct chunk {
    frame_list frames;
    size_t count, starts[STACKS_PER_CHUNK + 1];
    uint64_t hashes[STACKS_PER_CHUNK];
};

struct making {
    struct memprof_stacks *stacks;
    size_t count;
    stack_maker *make;
    const void *context;
    uint32_t *indices;
    struct chunk *chunks; /* by worker */
};

static struct memprof_stack stack_in(const struct chunk *chunk, size_t i)
{
    return (struct memprof_stack){chunk->frames.items + chunk->starts[i],
                                  chunk->starts[i + 1] - chunk->starts[i]};
}

static pk_error *make_chunk(void *context, size_t index, unsigned worker)
{
    const struct making *job = context;
    struct chunk *chunk = &job->chunks[worker];
    size_t first = index * STACKS_PER_CHUNK;
    chunk->count = MIN(STACKS_PER_CHUNK, job->count - first);
    chunk->frames.count = 0;
    TRY_ALLOC(vec_reserve(&chunk->frames, chunk->count));
    for (size_t i = 0; i < chunk->count; i++) {
        TRY(job->make(job->context, first + i, &chunk->frames));
        chunk->starts[i + 1] = chunk->frames.count;
        chunk->hashes[i] = hash_stack(stack_in(chunk, i));
    }
    return NULL;
}

static pk_error *intern_chunk(void *context, size_t index, unsigned worker)
{
    const struct making *job = context;
    const struct chunk *chunk = &job->chunks[worker];
    for (size_t i = 0; i < chunk->count; i++) {
        if (i + PREFETCH_DISTANCE < chunk->count)
            hash_index_prefetch(&job->stacks->stack_index, chunk->hashes[i + PREFETCH_DISTANCE]);
        TRY(intern_hashed(job->stacks, stack_in(chunk, i), chunk->hashes[i],
                          &job->indices[(index * STACKS_PER_CHUNK) + i]));
    }
    return NULL;
}

pk_error *memprof_intern_stacks(const pk_env *env, struct memprof_stacks *stacks, size_t count,
                                stack_maker *make, const void *context, uint32_t *indices)
{
    size_t chunks = (count + STACKS_PER_CHUNK - 1) / STACKS_PER_CHUNK;
    size_t workers = MIN(parallel_workers(env), chunks);
    TRY_ALLOC(vec_reserve(&stacks->all, count) && hash_index_reserve(&stacks->stack_index, count));
    struct making job = {stacks, count, make, context, NULL, NEW_ZEROED(struct chunk, workers)};
    TRY_ALLOC(job.chunks);
    job.indices = indices;
    pk_error *error = parallel_pipeline(env, chunks, make_chunk, intern_chunk, &job);
    for (size_t i = 0; i < workers; i++)
        vec_free(&job.chunks[i].frames);
    free(job.chunks);
    return error;
}

struct renumbering {
    const struct memprof_stack *stacks;
    const uint32_t *new_frame;
};

static pk_error *renumber_frames(const void *context, size_t number, frame_list *frames)
{
    const struct renumbering *job = context;
    struct memprof_stack stack = job->stacks[number];
    TRY_ALLOC(vec_reserve(frames, stack.depth));
    for (size_t i = 0; i < stack.depth; i++)
        frames->items[frames->count++] = job->new_frame[stack.frames[i]];
    return NULL;
}

pk_error *memprof_stacks_merge(struct memprof_stacks *stacks, const struct memprof_stacks *from,
                               uint32_t *new_index)
{
    AUTO_FREE uint32_t *new_frame = NEW_ARRAY(uint32_t, from->frames.count);
    TRY_ALLOC(new_frame);
    for (size_t i = 0; i < from->frames.count; i++)
        TRY(memprof_intern_frame(stacks, from->frames.items[i], &new_frame[i]));
    return memprof_intern_stacks(&ONE_THREAD, stacks, from->all.count, renumber_frames,
                                 &(const struct renumbering){from->all.items, new_frame},
                                 new_index);
}
