#include "formats/memprof/radix_tree.h"

/* What the writer knows of one node of the tree of stacks. */
struct branch {
    uint32_t uses; /* stacks in use that run through it */
    union {
        uint32_t next_of_frame;
        uint32_t next_sibling;
    };
    uint32_t first_callee;
    bool is_used;
};

struct frame_use {
    uint64_t count, position_sum;
    uint32_t first_node, index_in_file;
};

struct tree {
    const struct memprof_stack *nodes;
    size_t node_count, frame_count;
    struct branch *branches;
    struct frame_use *frames;
    struct keyed *order; /* of frames */
};

static void tree_free(struct tree *tree)
{
    free(tree->branches);
    free(tree->frames);
    free(tree->order);
}

/* How often each frame occurs in the stacks in use, and how far from their innermost frames. */
static pk_error *count_frames(struct tree *tree, const struct memprof *profile)
{
    AUTO_FREE uint64_t *distance_sums = NEW_ZEROED(uint64_t, tree->node_count);
    TRY_ALLOC(distance_sums);
    for (size_t i = 0; i < profile->context_stacks.count; i++)
        tree->branches[profile->context_stacks.items[i]].is_used = true;
    for (size_t i = 0; i < profile->calls.count; i++)
        tree->branches[profile->calls.items[i].stack].is_used = true;
    for (uint32_t i = (uint32_t)tree->node_count - 1; i != MEMPROF_EMPTY_STACK; i--) {
        struct branch *branch = &tree->branches[i];
        branch->uses += branch->is_used;
        if (!branch->uses)
            continue;
        tree->branches[tree->nodes[i].callers].uses += branch->uses;
        distance_sums[tree->nodes[i].callers] += distance_sums[i] + branch->uses;
        struct frame_use *frame = &tree->frames[tree->nodes[i].frame];
        frame->count += branch->uses;
        frame->position_sum += distance_sums[i];
        branch->next_of_frame = frame->first_node;
        frame->first_node = i;
    }
    return NULL;
}

enum frame_key { BY_RISING_COUNT, BY_FALLING_COUNT, BY_POSITION };

static bool sort_frames(struct tree *tree, enum frame_key key)
{
    for (size_t i = 0; i < tree->frame_count; i++) {
        const struct frame_use *frame = &tree->frames[tree->order[i].value];
        tree->order[i].key = key == BY_POSITION       ? frame->position_sum
                             : key == BY_RISING_COUNT ? frame->count
                                                      : ~frame->count;
    }
    return sort_keyed(tree->order, tree->frame_count);
}

/* Lists each node's callees with the most common frame first, which keeps jumps few. */
static pk_error *link_callees(struct tree *tree, const uint64_t *frame_ids)
{
    for (size_t i = 0; i < tree->frame_count; i++)
        tree->order[i] = (struct keyed){frame_ids[i], i};
    TRY_ALLOC(sort_keyed(tree->order, tree->frame_count) && sort_frames(tree, BY_RISING_COUNT));
    for (size_t i = 0; i < tree->frame_count; i++) {
        for (uint32_t node = tree->frames[tree->order[i].value].first_node, next; node;
             node = next) {
            next = tree->branches[node].next_of_frame;
            uint32_t *first = &tree->branches[tree->nodes[node].callers].first_callee;
            tree->branches[node].next_sibling = *first;
            *first = node;
        }
    }
    return NULL;
}

/* Frames of equal count are still in order of id, and the sorts are stable. */
static pk_error *write_frames(struct tree *tree, const struct memprof_frame *frames,
                              struct buffer *to)
{
    TRY_ALLOC(sort_frames(tree, BY_POSITION) && sort_frames(tree, BY_FALLING_COUNT));
    char *at = buffer_space(to, tree->frame_count * FRAME_SIZE);
    TRY_ALLOC(at);
    for (uint32_t i = 0; i < tree->frame_count; i++) {
        tree->frames[tree->order[i].value].index_in_file = i;
        at = put_frame(at, frames[tree->order[i].value]);
    }
    buffer_advance(to, at);
    return NULL;
}

/*
 * Writes the words back to front in a depth-first walk, each stack after those that extend it.
 * Gives their number; `positions` count from the back too. `word_of` is by depth.
 */
static uint32_t write_backwards(const struct tree *tree, uint32_t *words, uint32_t *word_of,
                                uint32_t *positions)
{
    uint32_t count = 0;
    uint32_t node = MEMPROF_EMPTY_STACK;
    uint32_t depth = 0;
    bool needs_jump = false;
    for (uint32_t next = tree->branches[node].first_callee;;) {
        if (needs_jump && depth && (next || tree->branches[node].is_used)) {
            words[count] = word_of[depth] - count;
            count++;
        }
        needs_jump = !next;
        if (next) {
            node = next;
            word_of[++depth] = count;
            words[count++] = tree->frames[tree->nodes[node].frame].index_in_file;
            next = tree->branches[node].first_callee;
            continue;
        }
        if (tree->branches[node].is_used) {
            positions[node] = count;
            words[count++] = depth;
        }
        if (!depth--)
            return count;
        next = tree->branches[node].next_sibling;
        node = tree->nodes[node].callers;
    }
}

static pk_error *write_stacks(const struct tree *tree, struct buffer *to, uint32_t *positions)
{
    size_t used = tree->branches[MEMPROF_EMPTY_STACK].uses + 1;
    AUTO_FREE uint32_t *words = NEW_ARRAY(uint32_t, tree->node_count + 2 * used);
    AUTO_FREE uint32_t *word_of = NEW_ARRAY(uint32_t, MEMPROF_MAX_DEPTH + 1);
    TRY_ALLOC(words && word_of);
    uint32_t count = write_backwards(tree, words, word_of, positions);
    char *at = buffer_space(to, count * sizeof *words);
    TRY_ALLOC(at);
    for (size_t i = 0; i < count; i++)
        store_u32(at + i * sizeof *words, words[count - 1 - i]);
    buffer_advance(to, at + count * sizeof *words);
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->branches[i].is_used)
            positions[i] = count - 1 - positions[i];
    return NULL;
}

pk_error *radix_tree_write(const struct memprof *profile, const uint64_t *frame_ids,
                           struct buffer *to, size_t *tree_start, uint32_t *positions)
{
    const struct memprof_stacks *stacks = &profile->stacks;
    SCOPED(tree_free)
    struct tree tree = {.nodes = stacks->nodes.items,
                        .node_count = stacks->nodes.count,
                        .frame_count = stacks->frames.count,
                        .branches = NEW_ZEROED(struct branch, stacks->nodes.count),
                        .frames = NEW_ZEROED(struct frame_use, stacks->frames.count),
                        .order = NEW_ARRAY(struct keyed, stacks->frames.count)};
    TRY_ALLOC(tree.branches && tree.frames && tree.order);
    TRY(count_frames(&tree, profile));
    TRY(link_callees(&tree, frame_ids));
    TRY(write_frames(&tree, stacks->frames.items, to));
    *tree_start = to->size;
    return write_stacks(&tree, to, positions);
}

pk_error *radix_reader_open(struct radix_reader *reader, struct memprof_stacks *stacks,
                            struct str frames, struct str tree)
{
    *reader = (struct radix_reader){.stacks = stacks,
                                    .words = tree.data,
                                    .word_count = MIN(tree.size / sizeof(uint32_t), INT32_MAX),
                                    .frame_count = frames.size / FRAME_SIZE};
    reader->frames = NEW_ARRAY(uint32_t, reader->frame_count);
    reader->stack_at = NEW_ZEROED(uint32_t, reader->word_count);
    TRY_ALLOC(reader->frames && reader->stack_at);
    for (size_t i = 0; i < reader->frame_count; i++)
        TRY(memprof_intern_frame(stacks, load_frame(frames.data + i * FRAME_SIZE),
                                 &reader->frames[i]));
    return NULL;
}

void radix_reader_close(struct radix_reader *reader)
{
    free(reader->frames);
    free(reader->stack_at);
    vec_free(&reader->path);
}

/* Past the end, a word that is no frame, length or jump. */
static uint32_t word_at(const struct radix_reader *reader, size_t position)
{
    return position < reader->word_count ? load_u32(reader->words + position * sizeof(uint32_t))
                                         : INT32_MAX;
}

pk_error *radix_reader_stack(struct radix_reader *reader, uint32_t position, uint32_t *stack)
{
    *stack = MEMPROF_EMPTY_STACK;
    reader->path.count = 0;
    uint32_t left = word_at(reader, position);
    for (size_t at = (size_t)position + 1; left; left--, at++) {
        if (word_at(reader, at) > INT32_MAX)
            at += -word_at(reader, at);
        if (word_at(reader, at) >= reader->frame_count)
            break;
        if ((*stack = reader->stack_at[at]) != MEMPROF_EMPTY_STACK)
            break;
        TRY_ALLOC(vec_push(&reader->path, (uint32_t)at));
    }
    if (reader->stacks->nodes.items[*stack].depth != left)
        return error_new(PK_MALFORMED, "call stack %u is damaged", position);
    while (reader->path.count) {
        uint32_t at = reader->path.items[--reader->path.count];
        TRY(memprof_push_frames(reader->stacks, &reader->frames[word_at(reader, at)], 1, stack));
        reader->stack_at[at] = *stack;
    }
    return NULL;
}
