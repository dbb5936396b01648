#include "model/memprof/stacks.h"

/* The indexed format tells a frame from a link by the sign of 32 bits. */
enum { MAX_ITEMS = INT32_MAX / 4, PREFETCH_DISTANCE = 16 };

pk_error *memprof_stacks_init(struct memprof_stacks *stacks)
{
    TRY_ALLOC(vec_push(&stacks->nodes, (struct memprof_stack){0}));
    return NULL;
}

void memprof_stacks_free(struct memprof_stacks *stacks)
{
    vec_free(&stacks->frames);
    vec_free(&stacks->nodes);
    hash_index_free(&stacks->frame_index);
    hash_index_free(&stacks->later_callees);
}

pk_error *memprof_stacks_reserve(struct memprof_stacks *stacks, size_t nodes, size_t tops)
{
    TRY_ALLOC(vec_reserve(&stacks->nodes, nodes) &&
              hash_index_reserve(&stacks->later_callees, tops));
    return NULL;
}

static pk_error *check_room(size_t count)
{
    return count < MAX_ITEMS ? NULL : error_new(PK_LIMIT, "more than %d stack frames", MAX_ITEMS);
}

pk_error *memprof_intern_frame(struct memprof_stacks *stacks, struct memprof_frame frame,
                               uint32_t *index)
{
    TRY_ALLOC(hash_index_reserve(&stacks->frame_index, 1));
    struct hash_probe probe = hash_index_probe(&stacks->frame_index, memprof_place_hash(frame));
    while ((*index = hash_probe_next(&probe)) != NO_INDEX) {
        const struct memprof_frame *known = &stacks->frames.items[*index];
        if (known->function == frame.function && known->line_offset == frame.line_offset &&
            known->column == frame.column && known->is_inline == frame.is_inline)
            return NULL;
    }
    TRY(check_room(stacks->frames.count));
    *index = (uint32_t)stacks->frames.count;
    TRY_ALLOC(vec_push(&stacks->frames, frame));
    hash_index_insert(&stacks->frame_index, &probe, *index);
    return NULL;
}

/* There is room for one more node and hash table entry. */
static uint32_t push_frame(struct memprof_stacks *stacks, uint32_t callers, uint32_t frame)
{
    struct memprof_stack *nodes = stacks->nodes.items;
    uint32_t first = nodes[callers].first_callee;
    uint32_t next = (uint32_t)stacks->nodes.count;
    if (!first) {
        nodes[callers].first_callee = next;
    } else if (nodes[first].frame == frame) {
        return first;
    } else {
        struct hash_probe probe =
            hash_index_probe(&stacks->later_callees, hash_pair(callers, frame));
        for (uint32_t i; (i = hash_probe_next(&probe)) != NO_INDEX;)
            if (nodes[i].frame == frame && nodes[i].callers == callers)
                return i;
        hash_index_insert(&stacks->later_callees, &probe, next);
    }
    nodes[stacks->nodes.count++] =
        (struct memprof_stack){frame, callers, nodes[callers].depth + 1, 0};
    return next;
}

pk_error *memprof_push_frames(struct memprof_stacks *stacks, const uint32_t *frames, size_t count,
                              uint32_t *stack)
{
    if (stacks->nodes.items[*stack].depth + count > MEMPROF_MAX_DEPTH)
        return error_new(PK_LIMIT, "a call stack has more than %d frames", MEMPROF_MAX_DEPTH);
    TRY(check_room(stacks->nodes.count));
    /* Below a new stack all are first callees, so at most one needs the table. */
    TRY_ALLOC(vec_reserve(&stacks->nodes, count) && hash_index_reserve(&stacks->later_callees, 1));
    uint32_t top = *stack;
    while (count)
        top = push_frame(stacks, top, frames[--count]);
    *stack = top;
    return NULL;
}

pk_error *memprof_stacks_merge(struct memprof_stacks *stacks, const struct memprof_stacks *from,
                               uint32_t *new_index)
{
    AUTO_FREE uint32_t *new_frame = NEW_ARRAY(uint32_t, from->frames.count);
    TRY_ALLOC(new_frame);
    TRY(memprof_stacks_reserve(stacks, from->nodes.count, from->later_callees.count));
    for (size_t i = 0; i < from->frames.count; i++)
        TRY(memprof_intern_frame(stacks, from->frames.items[i], &new_frame[i]));
    size_t old_count = stacks->nodes.count;
    new_index[MEMPROF_EMPTY_STACK] = MEMPROF_EMPTY_STACK;
    for (size_t i = 1; i < from->nodes.count; i++) {
        const struct memprof_stack *node = &from->nodes.items[i];
        const struct memprof_stack *ahead =
            &from->nodes.items[MIN(i + PREFETCH_DISTANCE, from->nodes.count - 1)];
        if (ahead->callers < i && new_index[ahead->callers] < old_count)
            memprof_prefetch_push(stacks, new_index[ahead->callers], new_frame[ahead->frame]);
        new_index[i] = new_index[node->callers];
        TRY(memprof_push_frames(stacks, &new_frame[node->frame], 1, &new_index[i]));
    }
    return NULL;
}
