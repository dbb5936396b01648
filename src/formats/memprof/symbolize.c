#include "formats/memprof/symbolize.h"

#include "base/atomics.h"
#include "base/parallel.h"

enum { STACKS_PER_PIECE = 4096 };

/* One distinct address of the profile. */
struct site {
    uint32_t first_frame, frame_count;
    uint32_t calls_from; /* this frame and those outside it are already among the calls */
    /* Inverted, where it first is a caller and where an allocator: context << 32 | depth. */
    _Atomic uint64_t first_use[2];
};

/* The addresses that one worker has met, numbered as it met them. */
struct sighting {
    _Alignas(64) struct u64_map numbers;
    VEC(uint32_t) sites; /* by number */
    struct arena arena;
};

/* A raw stack's addresses, as the numbers that one worker gave them. */
struct numbered_stack {
    const uint32_t *numbers;
    uint32_t worker;
    bool has_frames;
};

struct symbolizing {
    struct sighting sightings[MAX_WORKERS];
    const pk_env *env;
    const struct raw_memprof *raw;
    struct memprof *profile;

    struct numbered_stack *stacks;
    struct u64_map site_of_address;
    struct site *sites;
    frame_list frames;                        /* of all sites */
    VEC(const struct raw_context *) contexts; /* those with frames */
};

static void forget_sightings(struct symbolizing *job)
{
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        u64_map_free(&job->sightings[i].numbers);
        vec_free(&job->sightings[i].sites);
        arena_free(&job->sightings[i].arena);
    }
}

static void symbolizing_free(struct symbolizing *job)
{
    forget_sightings(job);
    free(job->stacks);
    u64_map_free(&job->site_of_address);
    free(job->sites);
    vec_free(&job->frames);
    vec_free(&job->contexts);
}

static pk_error *number_addresses(void *context, size_t piece, unsigned worker)
{
    struct symbolizing *job = context;
    struct sighting *seen = &job->sightings[worker];
    size_t end = MIN((piece + 1) * STACKS_PER_PIECE, job->raw->stacks.count);
    for (size_t i = piece * STACKS_PER_PIECE; i < end; i++) {
        struct raw_stack stack = job->raw->stacks.items[i];
        uint32_t *numbers = ARENA_ARRAY(&seen->arena, uint32_t, stack.count);
        /* A sparse table mispredicts fewer branches. */
        TRY_ALLOC(numbers && hash_index_reserve(&seen->numbers.index, seen->numbers.entries.count));
        for (size_t depth = 0; depth < stack.count; depth++) {
            const uint64_t *number = u64_map_insert(
                &seen->numbers, load_u64(stack.addresses + (depth * sizeof(uint64_t))),
                seen->numbers.entries.count);
            TRY_ALLOC(number);
            numbers[depth] = (uint32_t)*number;
        }
        job->stacks[i] = (struct numbered_stack){numbers, worker, false};
    }
    return NULL;
}

/* Pieces come here in order, so sites are in the order in which addresses first occur. */
static pk_error *give_sites(void *context, size_t piece, unsigned worker)
{
    struct symbolizing *job = context;
    struct sighting *seen = &job->sightings[worker];
    struct u64_map *sites = &job->site_of_address;
    TRY_ALLOC(hash_index_reserve(&sites->index, seen->numbers.entries.count - seen->sites.count));
    for (size_t i = seen->sites.count; i < seen->numbers.entries.count; i++) {
        const uint64_t *site =
            u64_map_insert(sites, seen->numbers.entries.items[i].key, sites->entries.count);
        TRY_ALLOC(site && vec_push(&seen->sites, (uint32_t)*site));
    }
    return NULL;
}

static pk_error *find_sites(struct symbolizing *job)
{
    size_t count = job->raw->stacks.count;
    TRY_ALLOC(job->stacks = NEW_ARRAY(struct numbered_stack, count));
    return parallel_pipeline(job->env, (count + STACKS_PER_PIECE - 1) / STACKS_PER_PIECE,
                             number_addresses, give_sites, job);
}

static pk_error *intern_place(struct symbolizing *job, struct place place, struct site *site,
                              struct raw_details *details)
{
    site->first_frame = (uint32_t)job->frames.count;
    site->calls_from = site->frame_count = (uint32_t)place.count;
    for (size_t i = 0; i < place.count; i++) {
        uint32_t frame;
        TRY(memprof_intern_frame(&job->profile->stacks, place.frames[i].frame, &frame));
        TRY_ALLOC(vec_push(&job->frames, frame));
        if (details && frame == details->frame_names.count)
            TRY_ALLOC(vec_push(&details->frame_names, place.frames[i].name));
    }
    return NULL;
}

static pk_error *find_frames(struct symbolizing *job, struct profiled_binary *binary,
                             struct raw_details *details)
{
    size_t count = job->site_of_address.entries.count;
    AUTO_FREE struct place *places = NEW_ARRAY(struct place, count);
    TRY_ALLOC(places && (job->sites = NEW_ZEROED(struct site, count)));
    TRY(profiled_binary_places(binary, job->raw, &job->site_of_address, places));
    TRY(memprof_expect_frames(&job->profile->stacks, count));
    for (size_t i = 0; i < count; i++)
        TRY(intern_place(job, places[i], &job->sites[i], details));
    if (job->frames.count || !job->raw->stacks.count)
        return NULL;
    pk_error *error =
        error_new(PK_INCOMPATIBLE, "no entries in callstack map after symbolization with %s",
                  binary->object.source.path);
    return error_remedy(error, "give the unstripped program, built with -g or -gmlt");
}

static inline struct site *site_at(const struct symbolizing *job, struct numbered_stack stack,
                                   size_t depth)
{
    return &job->sites[job->sightings[stack.worker].sites.items[stack.numbers[depth]]];
}

static pk_error *look_for_frames(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct symbolizing *job = context;
    for (size_t i = begin; i < end; i++) {
        struct numbered_stack *stack = &job->stacks[i];
        for (size_t depth = 0; depth < job->raw->stacks.items[i].count && !stack->has_frames;
             depth++)
            stack->has_frames = site_at(job, *stack, depth)->frame_count;
    }
    return NULL;
}

static pk_error *choose_contexts(struct symbolizing *job)
{
    const struct raw_memprof *raw = job->raw;
    TRY_ALLOC(vec_reserve(&job->contexts, raw->contexts.count));
    TRY(parallel_ranges(job->env, raw->stacks.count, 16 * STACKS_PER_PIECE, look_for_frames, job));
    for (size_t i = 0; i < raw->contexts.count; i++)
        if (job->stacks[raw->contexts.items[i].stack].has_frames)
            job->contexts.items[job->contexts.count++] = &raw->contexts.items[i];
    return NULL;
}

static pk_error *make_stack(const void *context, size_t number, frame_list *frames)
{
    const struct symbolizing *job = context;
    uint32_t index = job->contexts.items[number]->stack;
    struct numbered_stack stack = job->stacks[index];
    size_t start = frames->count;
    for (size_t depth = 0, count = job->raw->stacks.items[index].count; depth < count; depth++) {
        struct site *site = site_at(job, stack, depth);
        if (!site->frame_count)
            continue;
        atomic_raise(&site->first_use[frames->count == start], ~(number << 32 | depth));
        TRY_ALLOC(vec_reserve(frames, site->frame_count));
        for (uint32_t i = 0; i < site->frame_count; i++)
            frames->items[frames->count++] = job->frames.items[site->first_frame + i];
        if (UNLIKELY(frames->count - start > MEMPROF_MAX_DEPTH))
            return memprof_check_depth(frames->count - start);
    }
    return NULL;
}

/* A context belongs to each function that is inlined at the allocation, and to the one around. */
static pk_error *add_allocations(struct memprof *profile, struct memprof_stack stack,
                                 uint32_t context, uint32_t *function_of_frame)
{
    for (const uint32_t *index = stack.frames;; index++) {
        const struct memprof_frame *frame = &profile->stacks.frames.items[*index];
        if (function_of_frame[*index] == NO_INDEX)
            TRY(memprof_add_function(profile, frame->function, &function_of_frame[*index]));
        TRY(memprof_add_allocation(profile, function_of_frame[*index], context));
        if (!frame->is_inline)
            return NULL;
    }
}

static pk_error *copy_stats(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct symbolizing *job = context;
    for (size_t i = begin; i < end; i++) {
        struct memprof_block block = raw_context_block(job->contexts.items[i]);
        memprof_set_stats(job->profile, i, &block);
    }
    return NULL;
}

static pk_error *add_contexts(struct symbolizing *job)
{
    struct memprof *profile = job->profile;
    size_t count = job->contexts.count;
    AUTO_FREE uint32_t *stacks = NEW_ARRAY(uint32_t, count);
    AUTO_FREE uint32_t *function_of_frame = NEW_ARRAY(uint32_t, profile->stacks.frames.count);
    TRY_ALLOC(stacks && function_of_frame);
    memset(function_of_frame, 0xff, profile->stacks.frames.count * sizeof *function_of_frame);
    TRY(memprof_intern_stacks(job->env, &profile->stacks, count, make_stack, job, stacks));
    forget_sightings(job);
    TRY(memprof_expect_contexts(profile, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t context;
        TRY(memprof_add_context(profile, stacks[i], &context));
        TRY(add_allocations(profile, profile->stacks.all.items[stacks[i]], context,
                            function_of_frame));
    }
    return parallel_ranges(job->env, count, STACKS_PER_PIECE, copy_stats, job);
}

static uint64_t function_at(const struct symbolizing *job, const struct site *site, size_t frame)
{
    return job->profile->stacks.frames.items[job->frames.items[site->first_frame + frame]].function;
}

/* Makes the site a call of each function at or outside frame `from`, once for each. */
static pk_error *add_site_calls(struct symbolizing *job, struct site *site, uint32_t from)
{
    struct memprof_stack frames = {job->frames.items + site->first_frame, site->frame_count};
    for (uint32_t frame = from; frame < site->calls_from; frame++) {
        uint64_t key = function_at(job, site, frame);
        bool is_added = false;
        for (uint32_t other = from; other < site->frame_count && !is_added; other++)
            is_added = (other < frame || other >= site->calls_from) &&
                       function_at(job, site, other) == key;
        if (is_added)
            continue;
        uint32_t function, stack;
        TRY(memprof_add_function(job->profile, key, &function));
        TRY(memprof_intern_stack(&job->profile->stacks, frames, &stack));
        TRY(memprof_add_call(job->profile, function, stack, 0));
    }
    site->calls_from = MIN(site->calls_from, from);
    return NULL;
}

/* After all allocations and in order of first use, so that functions get LLVM's order. */
static pk_error *add_calls(struct symbolizing *job)
{
    AUTO_FREE VEC(struct keyed) uses = {0};
    for (size_t i = 0; i < 2 * job->site_of_address.entries.count; i++)
        if (job->sites[i / 2].first_use[i % 2])
            TRY_ALLOC(vec_push(&uses, (struct keyed){~job->sites[i / 2].first_use[i % 2], i}));
    TRY_ALLOC(sort_keyed(uses.items, uses.count));
    /* An allocator's innermost frame is the allocation itself. */
    for (size_t i = 0; i < uses.count; i++)
        TRY(add_site_calls(job, &job->sites[uses.items[i].value / 2], uses.items[i].value % 2));
    return NULL;
}

static pk_error *add_details(const struct symbolizing *job, struct raw_details *details)
{
    for (size_t i = 0; i < job->contexts.count; i++)
        TRY_ALLOC(vec_push(&details->histograms, job->contexts.items[i]->histogram));
    for (size_t i = 0; i < job->raw->stacks.count; i++)
        details->stack_count += job->stacks[i].has_frames;
    return NULL;
}

pk_error *memprof_symbolize(const pk_env *env, const struct raw_memprof *raw,
                            struct profiled_binary *binary, struct memprof *profile,
                            struct raw_details *details)
{
    SCOPED(symbolizing_free) struct symbolizing job = {.env = env, .raw = raw, .profile = profile};
    TRY(find_sites(&job));
    TRY(find_frames(&job, binary, details));
    TRY(choose_contexts(&job));
    TRY(add_contexts(&job));
    TRY(add_calls(&job));
    return details ? add_details(&job, details) : NULL;
}
