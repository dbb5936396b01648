/*
 * A raw profile has millions of addresses but few distinct ones. So the addresses are numbered
 * first, and each distinct one, a site, is looked up once and stands for its run of inlined frames.
 * A stack is then its sites' runs joined, and a site without frames, outside the binary, drops out.
 *
 * Which functions get an allocation or a call, and in what order, follows LLVM's
 * RawMemProfReader::mapRawProfileToRecords. That order decides the bytes of the output, so each
 * site keeps its first use, whichever thread finds it.
 */
#include "formats/memprof/symbolize.h"

#include "base/atomics.h"
#include "base/numbering.h"
#include "base/parallel.h"

enum { STACKS_PER_TASK = 8192 };

/* One distinct address of the profile. */
struct site {
    uint32_t first_frame, frame_count;
    uint32_t calls_from; /* this frame and those outside it are already among the calls */
    /* Inverted, where it first is a caller and where an allocator: context << 32 | depth. */
    _Atomic uint64_t first_use[2];
};

struct symbolizing {
    const pk_env *env;
    const struct raw_memprof *raw;
    struct memprof *profile;

    struct numbering addresses; /* of the raw stacks; the numbers are those of sites */
    struct site *sites;
    size_t site_count;
    frame_list frames;                        /* of all sites */
    bool *has_frames;                         /* by raw stack */
    VEC(const struct raw_context *) contexts; /* those with frames */
};

static void symbolizing_free(struct symbolizing *job)
{
    numbering_free(&job->addresses);
    free(job->sites);
    vec_free(&job->frames);
    free(job->has_frames);
    vec_free(&job->contexts);
}

static struct key_list addresses_of(const void *raw, size_t index)
{
    const struct raw_stack *stack = &((const struct raw_memprof *)raw)->stacks.items[index];
    return (struct key_list){stack->addresses, stack->count};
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
    size_t count = job->site_count = job->addresses.of_key.entries.count;
    AUTO_FREE struct place *places = NEW_ARRAY(struct place, count);
    TRY_ALLOC(places && (job->sites = NEW_ZEROED(struct site, count)));
    TRY(profiled_binary_places(binary, job->raw, &job->addresses.of_key, places));
    TRY(memprof_expect_frames(&job->profile->stacks, count));
    for (size_t i = 0; i < count; i++)
        TRY(intern_place(job, places[i], &job->sites[i], details));
    if (job->frames.count || !job->raw->stacks.count)
        return NULL;
    pk_error *error =
        error_new(PK_INCOMPATIBLE, "no entries in callstack map after symbolization with %s",
                  binary->object.infile.path);
    return error_remedy(error, "give the unstripped program, built with -g or -gmlt");
}

static pk_error *look_for_frames(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct symbolizing *job = context;
    for (size_t i = begin; i < end; i++) {
        size_t at = job->addresses.starts[i];
        while (at < job->addresses.starts[i + 1] &&
               !job->sites[job->addresses.numbers[at]].frame_count)
            at++;
        job->has_frames[i] = at < job->addresses.starts[i + 1];
    }
    return NULL;
}

static pk_error *choose_contexts(struct symbolizing *job)
{
    const struct raw_memprof *raw = job->raw;
    TRY_ALLOC(vec_reserve(&job->contexts, raw->contexts.count) &&
              (job->has_frames = NEW_ARRAY(bool, raw->stacks.count)));
    TRY(parallel_ranges(job->env, raw->stacks.count, 8 * STACKS_PER_TASK, look_for_frames, job));
    for (size_t i = 0; i < raw->contexts.count; i++)
        if (job->has_frames[raw->contexts.items[i].stack])
            job->contexts.items[job->contexts.count++] = &raw->contexts.items[i];
    return NULL;
}

static pk_error *make_stack(const void *context, size_t number, frame_list *frames)
{
    const struct symbolizing *job = context;
    const size_t *starts = &job->addresses.starts[job->contexts.items[number]->stack];
    const uint32_t *sites = job->addresses.numbers + starts[0];
    size_t start = frames->count;
    for (size_t depth = 0, count = starts[1] - starts[0]; depth < count; depth++) {
        struct site *site = &job->sites[sites[depth]];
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
    numbering_free(&job->addresses);
    TRY(memprof_expect_contexts(profile, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t context;
        TRY(memprof_add_context(profile, stacks[i], &context));
        TRY(add_allocations(profile, profile->stacks.all.items[stacks[i]], context,
                            function_of_frame));
    }
    return parallel_ranges(job->env, count, STACKS_PER_TASK, copy_stats, job);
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
    for (size_t i = 0; i < 2 * job->site_count; i++)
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
        details->stack_count += job->has_frames[i];
    return NULL;
}

pk_error *memprof_symbolize(const pk_env *env, const struct raw_memprof *raw,
                            struct profiled_binary *binary, struct memprof *profile,
                            struct raw_details *details)
{
    SCOPED(symbolizing_free) struct symbolizing job = {.env = env, .raw = raw, .profile = profile};
    TRY(number_keys(env, raw->stacks.count, addresses_of, raw, &job.addresses));
    TRY(find_frames(&job, binary, details));
    TRY(choose_contexts(&job));
    TRY(add_contexts(&job));
    TRY(add_calls(&job));
    return details ? add_details(&job, details) : NULL;
}
