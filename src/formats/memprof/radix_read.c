/* The stacks that sites refer to are decoded once each, in the order of the file. */
#include "base/parallel.h"
#include "formats/memprof/radix_tree.h"

/* Shared callers are stored once, so a small file can stand for many frames. */
enum { FRAMES_ALWAYS_ALLOWED = 1 << 24, FRAMES_PER_SITE = 1024 };
enum { SITES_PER_TASK = 32768 };

/* Which of 64 words start a stack that a site uses. */
struct start_bits {
    uint64_t bits;
    uint32_t earlier; /* how many words before these do */
};

struct reader {
    struct memprof *profile;
    const char *words;
    size_t word_count, frame_count;
    uint32_t *frames; /* by their index in the file */
    struct start_bits *bitmap;
    VEC(uint32_t) starts; /* the marked words */
    uint32_t *stacks;     /* for each of those */
};

static void reader_free(struct reader *reader)
{
    free(reader->frames);
    free(reader->bitmap);
    vec_free(&reader->starts);
    free(reader->stacks);
}

static pk_error *damaged_stack(uint32_t position)
{
    return error_new(PK_MALFORMED, "call stack %u is damaged", position);
}

/* Past the end, a word that is no frame, length or jump. */
static uint32_t word_at(const struct reader *reader, size_t position)
{
    return position < reader->word_count ? load_u32(reader->words + (position * sizeof(uint32_t)))
                                         : INT32_MAX;
}

static pk_error *read_frames(struct reader *reader, struct str frames)
{
    reader->frame_count = frames.size / FRAME_SIZE;
    TRY_ALLOC(reader->frames = NEW_ARRAY(uint32_t, reader->frame_count));
    TRY(memprof_expect_frames(&reader->profile->stacks, reader->frame_count));
    for (size_t i = 0; i < reader->frame_count; i++)
        TRY(memprof_intern_frame(&reader->profile->stacks,
                                 load_frame(frames.data + (i * FRAME_SIZE)), &reader->frames[i]));
    return NULL;
}

static inline pk_error *mark(struct reader *reader, uint32_t position)
{
    if (position >= reader->word_count)
        return damaged_stack(position);
    reader->bitmap[position / 64].bits |= UINT64_C(1) << position % 64;
    return NULL;
}

static pk_error *find_starts(struct reader *reader)
{
    const struct memprof *profile = reader->profile;
    size_t block_count = (reader->word_count / 64) + 1;
    TRY_ALLOC(reader->bitmap = NEW_ZEROED(struct start_bits, block_count));
    for (size_t i = 0; i < profile->context_stacks.count; i++)
        TRY(mark(reader, profile->context_stacks.items[i]));
    for (size_t i = 0; i < profile->calls.count; i++)
        TRY(mark(reader, profile->calls.items[i].stack));
    for (uint32_t i = 0; i < block_count; i++) {
        reader->bitmap[i].earlier = (uint32_t)reader->starts.count;
        for (uint64_t bits = reader->bitmap[i].bits; bits; bits &= bits - 1)
            TRY_ALLOC(vec_push(&reader->starts, (64 * i) + (uint32_t)__builtin_ctzll(bits)));
    }
    return NULL;
}

static pk_error *check_depths(const struct reader *reader)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < reader->starts.count; i++) {
        uint32_t depth = word_at(reader, reader->starts.items[i]);
        if (depth >= reader->word_count)
            return damaged_stack(reader->starts.items[i]);
        TRY(memprof_check_depth(depth));
        sum += depth;
    }
    size_t sites = reader->profile->context_stacks.count + reader->profile->calls.count;
    if (sum > FRAMES_ALWAYS_ALLOWED && sum / FRAMES_PER_SITE > sites)
        return error_new(PK_LIMIT, "its call stacks have more than %d frames for each site",
                         FRAMES_PER_SITE);
    return NULL;
}

static pk_error *decode_stack(const void *context, size_t number, frame_list *frames)
{
    const struct reader *reader = context;
    uint32_t position = reader->starts.items[number];
    size_t depth = word_at(reader, position);
    TRY_ALLOC(vec_reserve(frames, depth));
    for (size_t at = (size_t)position + 1; depth; depth--, at++) {
        uint32_t word = word_at(reader, at);
        if (word > INT32_MAX)
            word = word_at(reader, at += (uint32_t)-word);
        if (word >= reader->frame_count)
            return damaged_stack(position);
        frames->items[frames->count++] = reader->frames[word];
    }
    return NULL;
}

static uint32_t stack_at(const struct reader *reader, uint32_t position)
{
    const struct start_bits *bitmap = &reader->bitmap[position / 64];
    uint64_t before = bitmap->bits & ((UINT64_C(1) << position % 64) - 1);
    return reader->stacks[bitmap->earlier + (uint32_t)__builtin_popcountll(before)];
}

static pk_error *resolve_contexts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct reader *reader = context;
    uint32_t *stacks = reader->profile->context_stacks.items;
    for (size_t i = begin; i < end; i++)
        stacks[i] = stack_at(reader, stacks[i]);
    return NULL;
}

pk_error *radix_tree_read(const pk_env *env, struct str frames, struct str tree,
                          struct memprof *profile)
{
    SCOPED(reader_free)
    struct reader reader = {.profile = profile,
                            .words = tree.data,
                            .word_count = MIN(tree.size / sizeof(uint32_t), INT32_MAX)};
    TRY(read_frames(&reader, frames));
    TRY(find_starts(&reader));
    TRY(check_depths(&reader));
    TRY_ALLOC(reader.stacks = NEW_ARRAY(uint32_t, reader.starts.count));
    TRY(memprof_intern_stacks(env, &profile->stacks, reader.starts.count, decode_stack, &reader,
                              reader.stacks));
    for (size_t i = 0; i < profile->calls.count; i++)
        profile->calls.items[i].stack = stack_at(&reader, profile->calls.items[i].stack);
    return parallel_ranges(env, profile->context_stacks.count, SITES_PER_TASK, resolve_contexts,
                           &reader);
}
