/*
 * Functions with the same history form a cohort. Histories are kept in a trie that each stage
 * refines, so finding the cohorts takes one step for each entry of a trace.
 */
#include "ops/order/cohorts.h"

#include "base/sort_keys.h"

/* The stages that reached some functions. History 0 is the empty one. */
struct history {
    uint32_t before, stage, length;
    uint32_t after; /* the newest history that extends this one, or 0 */
};

struct function {
    uint64_t key;
    double urgency; /* for how long its page is needed, over all traces */
    uint32_t history;
};

struct census {
    VEC(struct function) functions;
    struct hash_index by_key;
    VEC(struct history) histories;
};

static void census_free(struct census *census)
{
    vec_free(&census->functions);
    hash_index_free(&census->by_key);
    vec_free(&census->histories);
}

/* Runs repeat one another, so the function after the previous one is a good first guess. */
static struct function *find_or_add(struct census *census, uint64_t key, size_t guess)
{
    struct function *functions = census->functions.items;
    if (guess < census->functions.count && functions[guess].key == key)
        return &functions[guess];
    struct hash_probe probe = hash_index_probe(&census->by_key, hash_u64(key));
    for (uint32_t i; (i = hash_probe_next(&probe)) != NO_INDEX;)
        if (functions[i].key == key)
            return &functions[i];
    hash_index_insert(&census->by_key, &probe, (uint32_t)census->functions.count);
    functions[census->functions.count] = (struct function){.key = key};
    return &functions[census->functions.count++];
}

static uint32_t extend(struct census *census, uint32_t history, uint32_t stage)
{
    struct history *all = census->histories.items;
    if (!all[history].after || all[all[history].after].stage != stage) {
        all[history].after = (uint32_t)census->histories.count++;
        all[all[history].after] = (struct history){history, stage, all[history].length + 1, 0};
    }
    return all[history].after;
}

static double weight_of(const struct instr_trace *trace)
{
    return (double)MAX(trace->weight, 1);
}

static pk_error *add_trace(struct census *census, const struct instr_trace *trace, uint32_t number)
{
    if (trace->count >= UINT32_MAX - census->histories.count || number >= UINT32_MAX / TRACE_STAGES)
        return error_new(PK_LIMIT, "the traces have 2^32 entries or more");
    TRY_ALLOC(vec_reserve(&census->functions, trace->count) &&
              vec_reserve(&census->histories, trace->count) &&
              hash_index_reserve(&census->by_key, trace->count));
    size_t guess = 0;
    size_t time = 0;
    for (uint32_t stage = 0; stage < TRACE_STAGES; stage++)
        for (; time * TRACE_STAGES < trace->count * (stage + 1); time++) {
            struct function *function = find_or_add(census, trace->keys[time], guess);
            guess = (size_t)(function - census->functions.items) + 1;
            if (function->history &&
                census->histories.items[function->history].stage / TRACE_STAGES == number)
                continue;
            function->history = extend(census, function->history, (number * TRACE_STAGES) + stage);
            function->urgency += weight_of(trace) * (double)(trace->count - time);
        }
    return NULL;
}

static uint32_t *list_stages(const struct census *census, uint32_t history, struct arena *arena)
{
    const struct history *all = census->histories.items;
    uint32_t *stages = ARENA_ARRAY(arena, uint32_t, all[history].length);
    for (; stages && history; history = all[history].before)
        stages[all[history].length - 1] = all[history].stage;
    return stages;
}

/* `ranking` lists the functions by number, each with its history as the key. */
static pk_error *group(struct cohorts *result, const struct census *census,
                       const struct keyed *ranking)
{
    size_t count = census->functions.count;
    AUTO_FREE uint32_t *sizes = NEW_ZEROED(uint32_t, census->histories.count);
    AUTO_FREE uint32_t **ends = NEW_ZEROED(uint32_t *, census->histories.count);
    struct cohort *cohorts = ARENA_ARRAY(&result->arena, struct cohort, count);
    uint32_t *members = ARENA_ARRAY(&result->arena, uint32_t, count);
    TRY_ALLOC(sizes && ends && cohorts && members);
    for (size_t i = 0; i < count; i++)
        sizes[ranking[i].key]++;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t history = (uint32_t)ranking[i].key;
        if (!ends[history]) {
            const uint32_t *stages = list_stages(census, history, &result->arena);
            TRY_ALLOC(stages);
            cohorts[result->problem.cohort_count++] = (struct cohort){
                stages, members, census->histories.items[history].length, sizes[history]};
            ends[history] = members;
            members += sizes[history];
        }
        *ends[history]++ = i;
    }
    result->problem.cohorts = cohorts;
    result->problem.function_count = count;
    return NULL;
}

static pk_error *number_and_group(struct cohorts *result, const struct census *census)
{
    size_t count = census->functions.count;
    AUTO_FREE struct keyed *ranking = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(ranking && (result->keys = ARENA_ARRAY(&result->arena, uint64_t, count)));
    for (size_t i = 0; i < count; i++)
        ranking[i] = (struct keyed){falling_key(census->functions.items[i].urgency), i};
    TRY_ALLOC(sort_keyed(ranking, count));
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &census->functions.items[ranking[i].value];
        result->keys[i] = function->key;
        ranking[i].key = function->history;
    }
    return group(result, census, ranking);
}

pk_error *cohorts_build(struct cohorts *cohorts, const struct instr_trace *traces, size_t count)
{
    SCOPED(census_free) struct census census = {0};
    double *costs = ARENA_ARRAY(&cohorts->arena, double, count);
    TRY_ALLOC(costs && vec_push(&census.histories, (struct history){0}));
    for (size_t i = 0; i < count; i++) {
        TRY(add_trace(&census, &traces[i], (uint32_t)i));
        costs[i] = weight_of(&traces[i]) * (double)traces[i].count;
    }
    cohorts->problem = (struct partition_problem){.trace_costs = costs, .trace_count = count};
    return number_and_group(cohorts, &census);
}
