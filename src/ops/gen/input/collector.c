#include "ops/gen/input/collector.h"

#include "base/atomics.h"
#include "ops/gen/counts/shares.h"
#include "ops/gen/estimate/estimate.h"
#include "ops/gen/input/stacks.h"

enum { MAX_EVENTS = 256 };

/* Of some samples in the binary. {0} has none. */
struct periods {
    uint128 sum, samples;
    uint64_t first;
    bool vary;
};

struct event_tallies {
    uint64_t event;
    struct periods periods;
    struct tally steps; /* (from, to, where the next branch was taken), without stacks */
    struct stack_tallies found;
};

static void add_periods(struct periods *to, struct periods added)
{
    to->first = to->samples ? to->first : added.first;
    to->vary |= added.vary || (added.samples && added.first != to->first);
    to->sum += added.sum;
    to->samples += added.samples;
}

static pk_error *tallies_of(struct collector_worker *own, uint64_t event,
                            struct event_tallies **found)
{
    size_t at = 0;
    while (at < own->events.count && own->events.items[at].event != event)
        at++;
    if (at == MAX_EVENTS)
        return error_remedy(error_new(PK_LIMIT, "the samples are of over %d events", MAX_EVENTS),
                            "record one event");
    if (at == own->events.count)
        TRY_ALLOC(vec_push(&own->events, (struct event_tallies){.event = event}));
    *found = &own->events.items[at];
    return NULL;
}

struct dispatcher {
    uint64_t samples;
    uint64_t *last_samples; /* for each target: the last sample that it was given */
};

struct reading {
    struct collector *collectors;
    const struct recording *recording;
    uint64_t weight;
    PER_WORKER(struct dispatcher) dispatchers;
};

/* A sample as one target sees it. */
struct view {
    const struct perf_sample *sample;
    struct address_space space;
    uint32_t target;
};

static ALWAYS_INLINE uint64_t linked_address(struct view *view, uint64_t address)
{
    return address_space_translate(&view->space, view->target, address);
}

static code_pos read_leaf(const struct address_map *map, const struct code *code, struct view *view,
                          struct fit *fit)
{
    const struct perf_sample *sample = view->sample;
    uint64_t address = linked_address(view, sample->frames.items[0]);
    if (sample->leaf_file.size &&
        (address == OUTSIDE_BINARY || !map->statuses[view->target].is_mapped))
        address =
            address_map_at_offset(map, view->target, sample->leaf_file, sample->frames.items[0]);
    fit_test_instruction(fit, code, address);
    return code_instruction(code, address);
}

/* A branch from outside to outside tells nothing, and is left out. */
static pk_error *read_trace(const struct code *code, struct view view, struct collector_worker *own)
{
    const struct perf_branch *branches = view.sample->branches.items;
    size_t total = view.sample->branches.count, count = 0;
    own->unwinder.trace.count = 0;
    TRY_ALLOC(vec_reserve(&own->unwinder.trace, total));
    struct code_branch *trace = own->unwinder.trace.items;
    for (size_t i = 0; i < total; i++) {
        trace[count] =
            (struct code_branch){code_instruction(code, linked_address(&view, branches[i].from)),
                                 code_instruction(code, linked_address(&view, branches[i].to))};
        count += trace[count].from || trace[count].to;
    }
    own->unwinder.trace.count = count;
    fit_test_branch(&own->fit, code, linked_address(&view, branches->from),
                    linked_address(&view, branches->to));
    return NULL;
}

static pk_error *read_stack(const struct binary *binary, struct view view,
                            struct collector_worker *own, bool *is_usable)
{
    path_items *frames = &own->unwinder.frames;
    frames->count = 0;
    TRY_ALLOC(vec_reserve(frames, view.sample->frames.count));
    frames->count = view.sample->frames.count;
    for (size_t i = 0; i < view.sample->frames.count; i++)
        frames->items[i] =
            code_instruction(&binary->code, linked_address(&view, view.sample->frames.items[i]));
    TRY(unwind_check_stack(binary, &own->unwinder, is_usable));
    own->unusable_stacks += !*is_usable;
    return NULL;
}

static pk_error *count_steps(const struct unwinder *unwinder, uint64_t count, struct tally *steps)
{
    code_pos next_branch = NOT_CODE;
    for (size_t i = 0; i < unwinder->trace.count; i++) {
        struct code_branch branch = unwinder->trace.items[i];
        if (branch.to)
            TRY(tally_add(steps, branch.from, branch.to, next_branch, count));
        next_branch = branch.from;
    }
    return NULL;
}

static pk_error *count_sample(const struct reading *job, struct view view, unsigned worker)
{
    const struct recording *recording = job->recording;
    const struct counting *counting = job->collectors[view.target].counting;
    const struct code *code = &counting->binary->code;
    struct collector_worker *own = per_worker_at(&job->collectors[view.target].workers, worker);
    code_pos leaf = NOT_CODE;
    bool is_usable = true;
    if (recording->has_branches)
        TRY(read_trace(code, view, own));
    else
        leaf = read_leaf(&recording->map, code, &view, &own->fit);
    if (recording->has_stacks)
        TRY(read_stack(counting->binary, view, own, &is_usable));
    if (recording->has_branches ? !own->unwinder.trace.count : !leaf)
        return NULL;
    own->in_binary++;
    if (!is_usable)
        return NULL;

    struct event_tallies *tallies;
    TRY(tallies_of(own, view.sample->event, &tallies));
    uint64_t period = counting->options->ignore_periods ? 1 : view.sample->period;
    uint64_t samples = saturating_mul(view.sample->count, job->weight);
    uint64_t count = saturating_mul(samples, period);
    add_periods(&tallies->periods, (struct periods){count, samples, period, false});
    if (leaf)
        return tally_add(&tallies->found.ranges, EMPTY_PATH, leaf, leaf, count);
    return recording->has_stacks && !counting->options->ignore_stacks
               ? unwind_trace(code, &own->unwinder, samples, count, &tallies->found)
               : count_steps(&own->unwinder, count, &tallies->steps);
}

/* Counts the sample for the target that has the address, unless that is done. */
static pk_error *count_at(const struct reading *job, struct view *view, uint64_t address,
                          unsigned worker)
{
    const struct dispatcher *own = per_worker_at(&job->dispatchers, worker);
    const struct placement *place = address_space_find(&view->space, address);
    if (!place || own->last_samples[place->target] == own->samples)
        return NULL;
    own->last_samples[view->target = place->target] = own->samples;
    return count_sample(job, *view, worker);
}

static pk_error *dispatch_sample(void *context, const struct perf_sample *sample, unsigned worker)
{
    const struct reading *job = context;
    const struct address_map *map = &job->recording->map;
    per_worker_at(&job->dispatchers, worker)->samples++;
    struct view view = {sample, address_map_space(map, sample->pid, sample->time), 0};
    const struct placement *place = address_space_find(
        &view.space, sample->branches.count ? sample->branches.items->to : sample->frames.items[0]);
    if (place && place->is_other_build)
        per_worker_at(&job->collectors[place->target].workers, worker)->in_other_build++;
    if (map->wanted->target_count == 1 || sample->leaf_file.size) {
        for (; view.target < map->wanted->target_count; view.target++)
            TRY(count_sample(job, view, worker));
        return NULL;
    }
    TRY(count_at(job, &view, sample->frames.items[0], worker));
    for (size_t i = 0; i < sample->branches.count; i++) {
        TRY(count_at(job, &view, sample->branches.items[i].from, worker));
        TRY(count_at(job, &view, sample->branches.items[i].to, worker));
    }
    return NULL;
}

static pk_error *end_recording(struct collector *collector, const struct recording *recording,
                               const struct target_status *status, uint64_t samples)
{
    const struct counting *counting = collector->counting;
    struct fit fit = {0};
    uint64_t in_binary = 0, in_other_build = 0;
    FOR_EACH_WORKER (own, &collector->workers) {
        in_binary += own->in_binary;
        in_other_build += own->in_other_build;
        fit = (struct fit){fit.tested + own->fit.tested, fit.misfits + own->fit.misfits};
        own->in_binary = own->in_other_build = own->fit.tested = own->fit.misfits = 0;
    }
    counting->report->samples += collector->last_samples = samples;
    counting->report->samples_in_binary += collector->last_in_binary = in_binary;
    collector->samples_with_stacks += recording->has_stacks ? samples : 0;
    if (status->is_mapped ? status->is_unconfirmed : in_binary > 0)
        TRY(check_fit(counting, fit, recording->infile->path));
    return warn_of_share(counting->env, counting->binary, SHARE_IS_LOST,
                         status->is_mapped ? in_other_build : 0, samples,
                         "samples are from another file with the binary's name, such as one that "
                         "was replaced during the recording, and are left out.");
}

static void free_dispatcher(struct dispatcher *dispatcher)
{
    free(dispatcher->last_samples);
}

static void free_reading(struct reading *job)
{
    per_worker_free(&job->dispatchers, free_dispatcher);
}

pk_error *collectors_read(struct collector *collectors, struct recording *recording,
                          uint64_t weight)
{
    const pk_env *env = collectors->counting->env;
    size_t count = recording->map.wanted->target_count;
    SCOPED(free_reading) struct reading job = {collectors, recording, .weight = weight};
    TRY_ALLOC(per_worker_reserve(&job.dispatchers, env));
    FOR_EACH_WORKER (own, &job.dispatchers)
        TRY_ALLOC(own->last_samples = NEW_ZEROED(uint64_t, count + (CACHE_LINE / 8)));
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(per_worker_reserve(&collectors[i].workers, env));
    TRY(recording_read(env, recording, dispatch_sample, &job));
    uint64_t samples = 0;
    FOR_EACH_WORKER (own, &job.dispatchers)
        samples += own->samples;
    for (size_t i = 0; i < count; i++)
        TRY(end_recording(&collectors[i], recording, &recording->map.statuses[i], samples));
    return NULL;
}

/* The tallies of one event, on their way from all workers into one list. */
struct pooling {
    const struct collector *collector;
    size_t event; /* its index, which is the same for each worker */
    struct counts_chunks chunks;
    struct paths *stacks;
    _Atomic uint64_t impossible_steps;
};

static void free_pooling(struct pooling *job)
{
    for (size_t i = 0; job->stacks && i < job->chunks.count; i++)
        paths_free(&job->stacks[i]);
    free(job->stacks);
    counts_chunks_free(&job->chunks);
}

/* Each distinct range is checked against the code once, however often it was sampled. */
static pk_error *empty_worker(void *context, size_t index, unsigned worker)
{
    struct pooling *job = context;
    const struct code *code = &job->collector->counting->binary->code;
    struct event_tallies *own =
        &per_worker_at(&job->collector->workers, index)->events.items[job->event];
    for (size_t i = 0; i < own->steps.entries.count; i++) {
        struct tally_entry step = own->steps.entries.items[i];
        TRY(tally_add(&own->found.branches, EMPTY_PATH, step.a, step.b, step.count));
        if (step.c && code_falls_through(code, step.b, step.c))
            TRY(tally_add(&own->found.ranges, EMPTY_PATH, step.b, step.c, step.count));
        else if (step.c)
            atomic_saturating_add(&job->impossible_steps, step.count);
    }
    tally_free(&own->steps);
    job->stacks[index] = own->found.stacks;
    own->found.stacks = (struct paths){0};
    TRY(tally_move(&own->found.ranges, &job->chunks.items[index].counts.ranges));
    return tally_move(&own->found.branches, &job->chunks.items[index].counts.branches);
}

/* What ran stays above zero, and what saturated stays so. */
static uint64_t scaled(uint64_t count, uint64_t unit, uint64_t period)
{
    uint128 result = (((uint128)count * unit) + (period / 2)) / period;
    return count == UINT64_MAX || result > UINT64_MAX ? UINT64_MAX
                                                      : MAX((uint64_t)result, count > 0);
}

static pk_error *pool_event(const struct collector *collector, size_t event, struct counts *all,
                            uint64_t *impossible_ranges)
{
    const struct counting *counting = collector->counting;
    const pk_env *env =
        threads_if(counting->report->samples_in_binary > COUNTS_GRAIN / 16, counting->env);
    SCOPED(free_pooling) struct pooling job = {collector, .event = event};
    SCOPED(counts_free) struct counts counts = {0};
    TRY(counts_chunks_new(&job.chunks, collector->workers.count));
    TRY_ALLOC(job.stacks = NEW_ZEROED(struct paths, job.chunks.count));
    TRY(parallel_for(env, job.chunks.count, empty_worker, &job));
    if (counting->report->mode == PK_GEN_CONTEXTS)
        TRY(stacks_pool(env, &counting->counts->stacks, job.stacks, &job.chunks));
    TRY(counts_gather(env, &counts, &job.chunks));

    struct periods periods = {0};
    FOR_EACH_WORKER (own, &collector->workers)
        add_periods(&periods, own->events.items[event].periods);
    uint64_t mean = periods.vary ? (uint64_t)(periods.sum / periods.samples) : periods.first;
    uint64_t unit = counting->report->mode == PK_GEN_ADDRESSES ? ESTIMATE_SCALE : 1;
    if (periods.vary) /* rounding each thread's share would make the sum depend on the threads */
        TRY(counts_sort_and_sum(env, &counts));
    count_list *lists[] = {&counts.ranges, &counts.branches};
    for (size_t list = 0; list < COUNT_OF(lists) && mean != unit; list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            lists[list]->items[i].count = scaled(lists[list]->items[i].count, unit, mean);
    *impossible_ranges = saturating_add(*impossible_ranges, scaled(job.impossible_steps, 1, mean));
    return counts_append(env, all, &counts);
}

/* Gives each worker the same events in the same order. */
static pk_error *align_events(const struct collector *collector)
{
    struct collector_worker *first = per_worker_at(&collector->workers, 0);
    struct event_tallies *found;
    FOR_EACH_WORKER (own, &collector->workers)
        for (size_t i = 0; i < own->events.count; i++)
            TRY(tallies_of(first, own->events.items[i].event, &found));
    FOR_EACH_WORKER (own, &collector->workers) {
        for (size_t i = 0; i < first->events.count; i++) {
            TRY(tallies_of(own, first->events.items[i].event, &found));
            struct event_tallies moved = *found;
            *found = own->events.items[i];
            own->events.items[i] = moved;
        }
    }
    return NULL;
}

static pk_error *warn_of_bad_returns(const struct collector *collector)
{
    SCOPED(u64_map_free) struct u64_map all = {0};
    FOR_EACH_WORKER (own, &collector->workers) {
        const struct u64_map *found = &own->unwinder.bad_returns;
        for (size_t j = 0; j < found->entries.count; j++)
            TRY_ALLOC(u64_map_insert(&all, found->entries.items[j].key, 0));
    }
    TRY_ALLOC(sort_keyed(all.entries.items, all.entries.count));
    for (size_t i = 0; i < all.entries.count; i++)
        TRY(warn(collector->counting->env,
                 error_new(PK_NOTICE,
                           "Truncated stack sample due to invalid return address at "
                           "%#" PRIx64 ", likely caused by frame pointer omission",
                           all.entries.items[i].key)));
    return NULL;
}

static pk_error *warn_of_stacks(const struct collector *collector)
{
    const pk_env *env = collector->counting->env;
    const struct binary *binary = collector->counting->binary;
    bool is_detailed = collector->counting->options->detailed_warnings;
    uint64_t samples = collector->counting->report->samples;
    uint64_t outside = collector->samples_with_stacks, unusable = 0, truncated = 0;
    FOR_EACH_WORKER (own, &collector->workers) {
        outside -= own->unwinder.inside_leaves;
        unusable += own->unusable_stacks;
        truncated += own->unwinder.truncated_stacks;
    }
    if (outside == samples) {
        pk_error *warning = error_new(
            PK_NOTICE, "no call stack ends in the binary, so contexts may lack their callers");
        warning = error_remedy(warning, "some versions of perf script print stacks as offsets in "
                                        "files; give the perf.data file");
        TRY(warn(env, error_in_file(warning, binary->label)));
    }
    TRY(warn_of_share(env, binary, SHARE_IS_HARMLESS, is_detailed ? outside : 0, samples,
                      "samples have leaf external frame in call stack."));
    uint64_t usual = collector->counting->report->samples_in_binary / 2;
    TRY(warn_of_share(env, binary, fate_of_noise(unusable, usual), unusable, samples,
                      "samples were taken in a prologue or epilogue, where the call stack lacks a "
                      "frame, and are left out."));
    if (is_detailed)
        TRY(warn_of_bad_returns(collector));
    return warn_of_share(env, binary, SHARE_IS_HARMLESS, truncated, samples,
                         "truncated stack samples due to invalid return address, likely caused by "
                         "frame pointer omission.");
}

pk_error *collector_finish(struct collector *collector, uint64_t *impossible_ranges)
{
    const struct counting *counting = collector->counting;
    *impossible_ranges = 0;
    if (!counting->report->samples_in_binary)
        return NULL;
    bool is_estimated = counting->report->mode == PK_GEN_ADDRESSES;
    SCOPED(counts_free) struct counts samples = {0};
    TRY(align_events(collector));
    for (size_t i = 0; i < per_worker_at(&collector->workers, 0)->events.count; i++)
        TRY(pool_event(collector, i, is_estimated ? &samples : &counting->counts->by_stack,
                       impossible_ranges));
    FOR_EACH_WORKER (own, &collector->workers)
        *impossible_ranges = saturating_add(*impossible_ranges, own->unwinder.impossible_ranges);
    if (!is_estimated)
        return warn_of_stacks(collector);
    TRY(counts_sort_and_sum(counting->env, &samples));
    TRY(check_addresses(counting, &samples.ranges));
    return estimate_counts(counting->env, counting->binary, &samples.ranges,
                           &counting->counts->by_stack);
}

static void free_worker(struct collector_worker *own)
{
    for (size_t i = 0; i < own->events.count; i++) {
        tally_free(&own->events.items[i].steps);
        tally_free(&own->events.items[i].found.ranges);
        tally_free(&own->events.items[i].found.branches);
        paths_free(&own->events.items[i].found.stacks);
    }
    free(own->events.items);
    free(own->unwinder.trace.items);
    free(own->unwinder.frames.items);
    u64_map_free(&own->unwinder.bad_returns);
}

void collector_free(struct collector *collector)
{
    per_worker_free(&collector->workers, free_worker);
}
