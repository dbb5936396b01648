#include "formats/memprof/symbolize.h"

enum { STACKS_AT_ONCE = 32 };

/* One distinct address of the profile. */
struct site {
    uint32_t first_frame, frame_count;
    uint32_t calls_from; /* this frame and those outside it are already among the calls */
};

struct symbolizing {
    const struct raw_memprof *raw;
    struct memprof *profile;
    struct raw_details *details;

    struct u64_map site_of_address;
    uint32_t *stack_sites; /* the addresses of all stacks, as sites */
    size_t *stack_starts;  /* where each stack's are */
    uint32_t *stack_of;    /* the profile's stack for each of those */
    struct site *sites;
    VEC(uint32_t) frames;
    VEC(struct keyed) calls; /* a function's key, and a site */
};

static void symbolizing_free(struct symbolizing *job)
{
    u64_map_free(&job->site_of_address);
    free(job->stack_sites);
    free(job->stack_starts);
    free(job->stack_of);
    free(job->sites);
    vec_free(&job->frames);
    vec_free(&job->calls);
}

static pk_error *number_addresses(struct symbolizing *job)
{
    const struct raw_stack *stacks = job->raw->stacks.items;
    size_t count = job->raw->stacks.count;
    TRY_ALLOC(job->stack_starts = NEW_ARRAY(size_t, count + 1));
    job->stack_starts[0] = 0;
    for (size_t i = 0; i < count; i++)
        job->stack_starts[i + 1] = job->stack_starts[i] + stacks[i].count;
    uint32_t *to = job->stack_sites = NEW_ARRAY(uint32_t, job->stack_starts[count]);
    TRY_ALLOC(to);
    for (size_t i = 0; i < count; i++) {
        for (size_t depth = 0; depth < stacks[i].count; depth++) {
            const uint64_t *site =
                u64_map_insert(&job->site_of_address, load_u64(stacks[i].addresses + 8 * depth),
                               job->site_of_address.entries.count);
            TRY_ALLOC(site);
            *to++ = (uint32_t)*site;
        }
    }
    return NULL;
}

static pk_error *intern_place(struct symbolizing *job, struct place place, struct site *site)
{
    *site =
        (struct site){(uint32_t)job->frames.count, (uint32_t)place.count, (uint32_t)place.count};
    for (size_t i = 0; i < place.count; i++) {
        uint32_t frame;
        TRY(memprof_intern_frame(&job->profile->stacks, place.frames[i].frame, &frame));
        TRY_ALLOC(vec_push(&job->frames, frame));
        if (job->details && frame == job->details->frame_names.count)
            TRY_ALLOC(vec_push(&job->details->frame_names, place.frames[i].name));
    }
    return NULL;
}

static pk_error *find_frames(struct symbolizing *job, struct profiled_binary *binary)
{
    size_t count = job->site_of_address.entries.count;
    AUTO_FREE struct place *places = NEW_ARRAY(struct place, count);
    TRY_ALLOC(places && (job->sites = NEW_ARRAY(struct site, count)));
    TRY(profiled_binary_places(binary, job->raw, &job->site_of_address, places));
    for (size_t i = 0; i < count; i++)
        TRY(intern_place(job, places[i], &job->sites[i]));
    if (job->frames.count || !job->raw->stacks.count)
        return NULL;
    pk_error *error =
        error_new(PK_INCOMPATIBLE, "no entries in callstack map after symbolization with %s",
                  binary->object.source.path);
    return error_remedy(error, "give the unstripped program, built with -g or -gmlt");
}

static uint64_t function_at(const struct symbolizing *job, const struct site *site, size_t frame)
{
    return job->profile->stacks.frames.items[job->frames.items[site->first_frame + frame]].function;
}

static pk_error *push_site(struct symbolizing *job, const struct site *site, uint32_t *stack)
{
    if (!site->frame_count)
        return NULL;
    return memprof_push_frames(&job->profile->stacks, job->frames.items + site->first_frame,
                               site->frame_count, stack);
}

/* Makes the site a call of each function at or outside frame `from`, once for each. */
static pk_error *note_calls(struct symbolizing *job, uint32_t index, uint32_t from)
{
    struct site *site = &job->sites[index];
    for (uint32_t frame = from; frame < site->calls_from; frame++) {
        uint64_t function = function_at(job, site, frame);
        bool is_noted = false;
        for (uint32_t other = from; other < site->frame_count && !is_noted; other++)
            is_noted = (other < frame || other >= site->calls_from) &&
                       function_at(job, site, other) == function;
        if (!is_noted)
            TRY_ALLOC(vec_push(&job->calls, (struct keyed){function, index}));
    }
    site->calls_from = MIN(site->calls_from, from);
    return NULL;
}

/* The stack's sites from the first that has frames. */
static const uint32_t *known_sites(const struct symbolizing *job, size_t stack, size_t *count)
{
    size_t start = job->stack_starts[stack];
    size_t end = job->stack_starts[stack + 1];
    while (start < end && !job->sites[job->stack_sites[start]].frame_count)
        start++;
    *count = end - start;
    return job->stack_sites + start;
}

/* Each step through the tree misses the cache, so several stacks go down it side by side. */
static pk_error *intern_some_stacks(struct symbolizing *job, size_t first, size_t count)
{
    const struct memprof_stacks *stacks = &job->profile->stacks;
    const size_t *starts = job->stack_starts + first;
    uint32_t *tops = job->stack_of + first;
    size_t old_count = stacks->nodes.count;
    for (size_t depth = 1, active = count; active; depth++) {
        const struct site *sites[STACKS_AT_ONCE] = {0};
        active = 0;
        for (size_t i = 0; i < count; i++) {
            if (depth > starts[i + 1] - starts[i])
                continue;
            const struct site *site = sites[i] =
                &job->sites[job->stack_sites[starts[i + 1] - depth]];
            active++;
            if (site->frame_count && tops[i] < old_count)
                memprof_prefetch_push(stacks, tops[i],
                                      job->frames.items[site->first_frame + site->frame_count - 1]);
        }
        for (size_t i = 0; i < count; i++)
            if (sites[i])
                TRY(push_site(job, sites[i], &tops[i]));
    }
    return NULL;
}

static pk_error *intern_stacks(struct symbolizing *job)
{
    size_t count = job->raw->stacks.count;
    TRY_ALLOC(job->stack_of = NEW_ZEROED(uint32_t, count));
    TRY(memprof_stacks_reserve(&job->profile->stacks, job->stack_starts[count], count));
    for (size_t first = 0; first < count; first += STACKS_AT_ONCE)
        TRY(intern_some_stacks(job, first, MIN(STACKS_AT_ONCE, count - first)));
    return NULL;
}

static pk_error *add_context(struct symbolizing *job, const struct raw_context *raw)
{
    size_t count;
    const uint32_t *sites = known_sites(job, raw->stack, &count);
    if (!count)
        return NULL;
    /* The innermost frame is the allocation itself. */
    for (size_t i = 0; i < count; i++)
        if (job->sites[sites[i]].calls_from > (i == 0))
            TRY(note_calls(job, sites[i], i == 0));
    struct memprof_block block = raw_context_block(raw);
    uint32_t context;
    TRY(memprof_add_context(job->profile, job->stack_of[raw->stack], &block, &context));
    if (job->details)
        TRY_ALLOC(vec_push(&job->details->histograms, raw->histogram));
    const struct site *allocator = &job->sites[sites[0]];
    for (size_t frame = 0; frame < allocator->frame_count; frame++) {
        uint32_t function;
        TRY(memprof_add_function(job->profile, function_at(job, allocator, frame), &function));
        TRY(memprof_add_allocation(job->profile, function, context));
    }
    return NULL;
}

/* After all allocations, so that functions get LLVM's order. */
static pk_error *add_calls(struct symbolizing *job)
{
    for (size_t i = 0; i < job->calls.count; i++) {
        uint32_t function;
        uint32_t stack = MEMPROF_EMPTY_STACK;
        TRY(memprof_add_function(job->profile, job->calls.items[i].key, &function));
        TRY(push_site(job, &job->sites[job->calls.items[i].value], &stack));
        TRY(memprof_add_call(job->profile, function, stack, 0));
    }
    return NULL;
}

pk_error *memprof_symbolize(const struct raw_memprof *raw, struct profiled_binary *binary,
                            struct memprof *profile, struct raw_details *details)
{
    SCOPED(symbolizing_free)
    struct symbolizing job = {.raw = raw, .profile = profile, .details = details};
    TRY(number_addresses(&job));
    TRY(find_frames(&job, binary));
    TRY(intern_stacks(&job));
    for (size_t i = 0; i < raw->contexts.count; i++)
        TRY(add_context(&job, &raw->contexts.items[i]));
    for (size_t i = 0, count; details && i < raw->stacks.count; i++) {
        known_sites(&job, i, &count);
        details->stack_count += count > 0;
    }
    return add_calls(&job);
}
