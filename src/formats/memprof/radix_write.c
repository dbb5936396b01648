/*
 * Builds the radix tree without building a tree. Each stack is spelled as a path of frame ranks
 * from the outermost frame, and the paths are sorted as text. The longest prefix that a stack
 * shares with any later stack is then the prefix that it shares with the very next one. So each
 * entry holds only its other frames, and a jump into the first later entry that holds the innermost
 * shared frame itself. With all sizes known, the entries are written on all cores.
 *
 * Ranks put the rarest frame first, so the popular paths come last and need the fewest jumps. That
 * order, and the order of the frames, follow LLVM's CallStackRadixTreeBuilder and
 * writeMemProfFrameArray to give the same bytes.
 */
#include "base/parallel.h"
#include "formats/memprof/radix_tree.h"

enum { STACKS_PER_TASK = 4096, PREFETCH_DISTANCE = 8 };

struct frame_use {
    uint64_t count, position_sum; /* in all stacks; a position counts from the innermost */
};

/* One stack, in the order of the file. */
struct entry {
    uint32_t depth, shared; /* with the next */
    uint32_t start;         /* in words */
    uint32_t holder;        /* the entry that holds the innermost shared frame */
};

struct tree {
    const struct memprof_stack *stacks;
    size_t stack_count, frame_count;

    struct frame_use *uses; /* a table for each worker; then the first has the sums */
    struct keyed *order;    /* of frames */
    uint32_t *numbers;      /* by frame: its rank, and later its index in the file */

    size_t rank_size;  /* in bytes */
    struct str *paths; /* by stack: its frames' ranks, big-endian */
    char *path_bytes;
    uint32_t *sorted;
    struct entry *entries;

    char *words;
    uint32_t *positions;
};

static void tree_free(struct tree *tree)
{
    free(tree->uses);
    free(tree->order);
    free(tree->numbers);
    free(tree->paths);
    free(tree->path_bytes);
    free(tree->sorted);
    free(tree->entries);
}

static pk_error *tally_frames(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tree *tree = context;
    struct frame_use *uses = tree->uses + (worker * tree->frame_count);
    for (size_t i = begin; i < end; i++) {
        struct memprof_stack stack = tree->stacks[i];
        for (size_t position = 0; position < stack.depth; position++) {
            uses[stack.frames[position]].count++;
            uses[stack.frames[position]].position_sum += position;
        }
    }
    return NULL;
}

static pk_error *count_uses(const pk_env *env, struct tree *tree, size_t depth_sum)
{
    /* A worker's table must be worth adding up. */
    size_t workers = MIN(parallel_workers(env), (depth_sum / 16 / (tree->frame_count + 1)) + 1);
    TRY_ALLOC(tree->uses = NEW_ZEROED(struct frame_use, workers * tree->frame_count));
    TRY(parallel_ranges(&(const pk_env){.threads = (uint32_t)workers}, tree->stack_count,
                        STACKS_PER_TASK, tally_frames, tree));
    for (size_t worker = 1; worker < workers; worker++) {
        const struct frame_use *more = tree->uses + (worker * tree->frame_count);
        for (size_t i = 0; i < tree->frame_count; i++) {
            tree->uses[i].count += more[i].count;
            tree->uses[i].position_sum += more[i].position_sum;
        }
    }
    return NULL;
}

enum frame_key { BY_RISING_COUNT, BY_FALLING_COUNT, BY_POSITION };

/* Stable. Numbers the frames in their new order. */
static bool sort_frames(struct tree *tree, enum frame_key key)
{
    for (size_t i = 0; i < tree->frame_count; i++) {
        const struct frame_use *use = &tree->uses[tree->order[i].value];
        tree->order[i].key = key == BY_POSITION       ? use->position_sum
                             : key == BY_RISING_COUNT ? use->count
                                                      : ~use->count;
    }
    if (!sort_keyed(tree->order, tree->frame_count))
        return false;
    for (uint32_t i = 0; i < tree->frame_count; i++)
        tree->numbers[tree->order[i].value] = i;
    return true;
}

static pk_error *rank_frames(struct tree *tree, const uint64_t *frame_ids)
{
    TRY_ALLOC((tree->order = NEW_ARRAY(struct keyed, tree->frame_count)) &&
              (tree->numbers = NEW_ARRAY(uint32_t, tree->frame_count)));
    for (size_t i = 0; i < tree->frame_count; i++)
        tree->order[i] = (struct keyed){frame_ids[i], i};
    TRY_ALLOC(sort_keyed(tree->order, tree->frame_count) && sort_frames(tree, BY_RISING_COUNT));
    return NULL;
}

static pk_error *spell_paths(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tree tree = *(const struct tree *)context;
    for (size_t i = begin; i < end; i++) {
        struct memprof_stack stack = tree.stacks[i];
        char *to = (char *)tree.paths[i].data;
        for (size_t position = stack.depth; position--; to += tree.rank_size) {
            uint32_t rank = tree.numbers[stack.frames[position]];
            if (tree.rank_size == sizeof(uint16_t))
                store_u16(to, __builtin_bswap16((uint16_t)rank));
            else
                store_u32(to, __builtin_bswap32(rank));
        }
        tree.sorted[i] = (uint32_t)i;
    }
    return NULL;
}

static pk_error *sort_stacks(const pk_env *env, struct tree *tree, size_t depth_sum)
{
    tree->rank_size = tree->frame_count <= UINT16_MAX ? sizeof(uint16_t) : sizeof(uint32_t);
    TRY_ALLOC((tree->paths = NEW_ARRAY(struct str, tree->stack_count)) &&
              (tree->sorted = NEW_ARRAY(uint32_t, tree->stack_count)) &&
              (tree->path_bytes = mem_alloc(depth_sum, tree->rank_size)));
    const char *next = tree->path_bytes;
    for (size_t i = 0; i < tree->stack_count; i++) {
        tree->paths[i] = (struct str){next, tree->stacks[i].depth * tree->rank_size};
        next += tree->paths[i].size;
    }
    TRY(parallel_ranges(env, tree->stack_count, STACKS_PER_TASK, spell_paths, tree));
    return sort_by_text(env, tree->sorted, tree->stack_count, tree->paths);
}

static pk_error *compare_neighbours(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tree *tree = context;
    for (size_t i = begin; i < end; i++) {
        if (i + (2 * PREFETCH_DISTANCE) < end) {
            __builtin_prefetch(&tree->paths[tree->sorted[i + (2 * PREFETCH_DISTANCE)]]);
            __builtin_prefetch(tree->paths[tree->sorted[i + PREFETCH_DISTANCE]].data);
        }
        struct str path = tree->paths[tree->sorted[i]];
        struct str next = i + 1 < tree->stack_count ? tree->paths[tree->sorted[i + 1]] : STR("");
        size_t same = 0;
        while (same < MIN(path.size, next.size) && path.data[same] == next.data[same])
            same++;
        tree->entries[i] = (struct entry){.depth = (uint32_t)(path.size / tree->rank_size),
                                          .shared = (uint32_t)(same / tree->rank_size)};
    }
    return NULL;
}

static pk_error *lay_out(const pk_env *env, struct tree *tree, size_t *word_count)
{
    struct entry *entries = tree->entries = NEW_ARRAY(struct entry, tree->stack_count);
    TRY_ALLOC(entries);
    TRY(parallel_ranges(env, tree->stack_count, STACKS_PER_TASK, compare_neighbours, tree));
    size_t words = 0;
    for (size_t i = 0; i < tree->stack_count; i++) {
        entries[i].start = (uint32_t)words;
        words += 1 + entries[i].depth - entries[i].shared + (entries[i].shared != 0);
    }
    if (words > INT32_MAX)
        return error_new(PK_LIMIT, "the tree of call stacks has more than %d words", INT32_MAX);
    for (size_t i = tree->stack_count; i--;) {
        uint32_t holder = (uint32_t)i + 1;
        while (entries[i].shared && entries[holder].shared >= entries[i].shared)
            holder = entries[holder].holder;
        entries[i].holder = holder;
    }
    *word_count = words;
    return NULL;
}

/* Frames of equal count are still in order of id. */
static pk_error *write_frames(struct tree *tree, const struct memprof_frame *frames,
                              struct buffer *to)
{
    TRY_ALLOC(sort_frames(tree, BY_POSITION) && sort_frames(tree, BY_FALLING_COUNT));
    char *at = buffer_space(to, tree->frame_count * FRAME_SIZE);
    TRY_ALLOC(at);
    for (size_t i = 0; i < tree->frame_count; i++)
        at = put_frame(at, frames[tree->order[i].value]);
    buffer_advance(to, at);
    return NULL;
}

static pk_error *write_stacks(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tree tree = *(const struct tree *)context;
    for (size_t i = begin; i < end; i++) {
        if (i + (2 * PREFETCH_DISTANCE) < end) {
            __builtin_prefetch(&tree.stacks[tree.sorted[i + (2 * PREFETCH_DISTANCE)]]);
            __builtin_prefetch(tree.stacks[tree.sorted[i + PREFETCH_DISTANCE]].frames);
        }
        struct entry entry = tree.entries[i];
        const uint32_t *frames = tree.stacks[tree.sorted[i]].frames;
        uint32_t word = tree.positions[tree.sorted[i]] = entry.start;
        store_u32(tree.words + (word++ * sizeof word), entry.depth);
        for (uint32_t position = 0; position < entry.depth - entry.shared; position++)
            store_u32(tree.words + (word++ * sizeof word), tree.numbers[frames[position]]);
        if (entry.shared) {
            const struct entry *holder = &tree.entries[entry.holder];
            uint32_t target = holder->start + 1 + holder->depth - entry.shared;
            store_u32(tree.words + (word * sizeof word), word - target);
        }
    }
    return NULL;
}

pk_error *radix_tree_write(const pk_env *env, const struct memprof_stacks *stacks,
                           const uint64_t *frame_ids, struct buffer *to, size_t *tree_start,
                           uint32_t *positions)
{
    SCOPED(tree_free)
    struct tree tree = {.stacks = stacks->all.items,
                        .stack_count = stacks->all.count,
                        .frame_count = stacks->frames.count};
    tree.positions = positions;
    size_t depth_sum = 0;
    size_t word_count = 0;
    for (size_t i = 0; i < tree.stack_count; i++)
        depth_sum += tree.stacks[i].depth;
    TRY(count_uses(env, &tree, depth_sum));
    TRY(rank_frames(&tree, frame_ids));
    TRY(sort_stacks(env, &tree, depth_sum));
    TRY(lay_out(env, &tree, &word_count));
    TRY(write_frames(&tree, stacks->frames.items, to));
    *tree_start = to->size;
    TRY_ALLOC(tree.words = buffer_space(to, word_count * sizeof(uint32_t)));
    to->size += word_count * sizeof(uint32_t);
    return parallel_ranges(env, tree.stack_count, STACKS_PER_TASK, write_stacks, &tree);
}
