#include "formats/memprof/radix_tree.h"

/*
 * The words are laid out from the back: a node's frame, its callees with the most common frame
 * first, then its length if a site uses it. Each of those parts but the first starts with a jump
 * back to the node. Passes in index order compute all places, since walking the tree would wait
 * for memory at every step.
 */
struct branch {
    union {
        uint64_t distance_sum; /* from here to the innermost frames of the stacks in use */
        struct {
            uint32_t start, filled; /* later: where its words are, and how many have a place */
        };
    };
    uint32_t size; /* in words, with its callees */
    uint32_t uses; /* stacks in use that run through it */
};

struct frame_use {
    uint64_t count, position_sum;
    uint32_t rank, index_in_file;
};

struct tree {
    const struct memprof_stack *nodes;
    size_t node_count, frame_count;
    struct branch *branches;
    bool *is_used; /* by a site */
    struct frame_use *frames;
    struct keyed *order; /* of frames */
};

static void tree_free(struct tree *tree)
{
    free(tree->branches);
    free(tree->is_used);
    free(tree->frames);
    free(tree->order);
}

static uint32_t jump_size(uint32_t callers)
{
    return callers != MEMPROF_EMPTY_STACK;
}

/* Also counts how often each frame occurs in the stacks in use, and how far from their tops. */
static void measure(struct tree *tree, const struct memprof *profile)
{
    for (size_t i = 0; i < profile->context_stacks.count; i++)
        tree->is_used[profile->context_stacks.items[i]] = true;
    for (size_t i = 0; i < profile->calls.count; i++)
        tree->is_used[profile->calls.items[i].stack] = true;
    for (size_t i = tree->node_count - 1; i != MEMPROF_EMPTY_STACK; i--) {
        struct branch *branch = &tree->branches[i];
        branch->uses += tree->is_used[i];
        if (!branch->uses)
            continue;
        /* Every part is counted with a jump; the frame takes the place of the first one's. */
        branch->size += tree->is_used[i] ? 2 : 0;
        struct branch *callers = &tree->branches[tree->nodes[i].callers];
        callers->uses += branch->uses;
        callers->size += branch->size + jump_size(tree->nodes[i].callers);
        callers->distance_sum += branch->distance_sum + branch->uses;
        struct frame_use *frame = &tree->frames[tree->nodes[i].frame];
        frame->count += branch->uses;
        frame->position_sum += branch->distance_sum;
        branch->start = branch->filled = 0;
    }
    struct branch *root = &tree->branches[MEMPROF_EMPTY_STACK];
    root->start = root->filled = 0;
    root->uses += tree->is_used[MEMPROF_EMPTY_STACK];
    root->size += tree->is_used[MEMPROF_EMPTY_STACK];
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

static pk_error *rank_frames(struct tree *tree, const uint64_t *frame_ids)
{
    for (size_t i = 0; i < tree->frame_count; i++)
        tree->order[i] = (struct keyed){frame_ids[i], i};
    TRY_ALLOC(sort_keyed(tree->order, tree->frame_count) && sort_frames(tree, BY_RISING_COUNT));
    for (size_t i = 0; i < tree->frame_count; i++)
        tree->frames[tree->order[i].value].rank = (uint32_t)(tree->frame_count - 1 - i);
    return NULL;
}

/* Sets each node's start among its siblings. Most have none, and stay at 0. */
static pk_error *order_siblings(struct tree *tree)
{
    AUTO_FREE VEC(struct keyed) siblings = {0};
    for (size_t i = 1; i < tree->node_count; i++) {
        const struct branch *callers = &tree->branches[tree->nodes[i].callers];
        uint32_t uses = tree->branches[i].uses;
        if (uses && uses + tree->is_used[tree->nodes[i].callers] != callers->uses)
            TRY_ALLOC(
                vec_push(&siblings, (struct keyed){tree->frames[tree->nodes[i].frame].rank,
                                                   (uint64_t)tree->nodes[i].callers << 32 | i}));
    }
    TRY_ALLOC(sort_keyed(siblings.items, siblings.count));
    for (size_t i = 0; i < siblings.count; i++) {
        uint32_t callers = (uint32_t)(siblings.items[i].value >> 32);
        struct branch *branch = &tree->branches[(uint32_t)siblings.items[i].value];
        branch->start = tree->branches[callers].filled;
        tree->branches[callers].filled += branch->size + jump_size(callers);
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

static void put_from_back(char *end, uint32_t place, uint32_t word)
{
    store_u32(end - (place + (size_t)1) * sizeof word, word);
}

static pk_error *write_stacks(const struct tree *tree, struct buffer *to, uint32_t *positions)
{
    const struct branch *root = &tree->branches[MEMPROF_EMPTY_STACK];
    char *words = buffer_space(to, root->size * sizeof(uint32_t));
    TRY_ALLOC(words);
    char *end = words + root->size * sizeof(uint32_t);
    for (size_t i = 1; i < tree->node_count; i++) {
        const struct memprof_stack *node = &tree->nodes[i];
        struct branch *branch = &tree->branches[i];
        if (!branch->uses)
            continue;
        uint32_t among_siblings = branch->start;
        branch->start += tree->branches[node->callers].start + jump_size(node->callers);
        if (among_siblings && jump_size(node->callers))
            put_from_back(end, branch->start - 1, -among_siblings);
        put_from_back(end, branch->start, tree->frames[node->frame].index_in_file);
        if (!tree->is_used[i])
            continue;
        uint32_t last = branch->start + branch->size - 1;
        if (branch->uses > 1)
            put_from_back(end, last - 1, branch->start - (last - 1));
        put_from_back(end, last, node->depth);
        positions[i] = root->size - 1 - last;
    }
    if (tree->is_used[MEMPROF_EMPTY_STACK])
        store_u32(words, positions[MEMPROF_EMPTY_STACK] = 0);
    buffer_advance(to, end);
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
                        .is_used = NEW_ZEROED(bool, stacks->nodes.count),
                        .frames = NEW_ZEROED(struct frame_use, stacks->frames.count),
                        .order = NEW_ARRAY(struct keyed, stacks->frames.count)};
    TRY_ALLOC(tree.branches && tree.is_used && tree.frames && tree.order);
    measure(&tree, profile);
    TRY(rank_frames(&tree, frame_ids));
    TRY(order_siblings(&tree));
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
            at += UINT32_MAX - word_at(reader, at) + (size_t)1;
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
