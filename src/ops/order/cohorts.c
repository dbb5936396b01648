/*
 * A function's history is the list of the stages that reached it, and functions with the same
 * history form a cohort. Traces are turned into histories in blocks: count, then fill in.
 */
#include "ops/order/cohorts.h"

#include "base/numbering.h"
#include "base/parallel.h"
#include "base/str.h"

enum { FUNCTIONS_PER_TASK = 2048, ENTRIES_WORTH_A_BLOCK = 65536 };

/* What one block of traces says of a function. */
struct sighting {
    uint64_t urgency;    /* for how long its page is needed */
    uint32_t entries;    /* in its history; later, where the next one goes */
    uint32_t last_visit; /* tells a repeat within one trace */
};

struct function {
    uint64_t urgency, hash;
    uint32_t start, length; /* of its history */
};

struct histories {
    const struct instr_trace *traces;
    size_t trace_count, traces_per_block, block_count, function_count;
    struct numbering numbering;
    struct sighting *sightings; /* by block, then function */
    struct function *functions;
    uint32_t *stages; /* of all histories */
};

static void histories_free(struct histories *job)
{
    numbering_free(&job->numbering);
    free(job->sightings);
    free(job->functions);
}

static struct key_list keys_of(const void *traces, size_t index)
{
    const struct instr_trace *trace = (const struct instr_trace *)traces + index;
    return (struct key_list){trace->keys, trace->count};
}

static uint64_t weight_of(const struct instr_trace *trace)
{
    return MAX(trace->weight, 1);
}

/* Counts until there is room for the histories, and then fills them in. */
static void visit_trace(const struct histories *job, size_t index, struct sighting *sightings)
{
    const struct instr_trace trace = job->traces[index];
    const uint32_t *numbers = job->numbering.numbers + job->numbering.starts[index];
    uint32_t *histories = job->stages;
    uint32_t visit = (uint32_t)(2 * index) + 1 + (histories != NULL);
    size_t time = 0;
    for (uint32_t stage = 0; stage < TRACE_STAGES; stage++)
        for (; time * TRACE_STAGES < trace.count * (stage + 1); time++) {
            struct sighting *seen = &sightings[numbers[time]];
            if (seen->last_visit == visit)
                continue;
            seen->last_visit = visit;
            if (histories)
                histories[seen->entries] = (uint32_t)(index * TRACE_STAGES) + stage;
            else
                seen->urgency = saturating_add(
                    seen->urgency, saturating_mul(weight_of(&trace), trace.count - time));
            seen->entries++;
        }
}

static pk_error *visit_block(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct histories *job = context;
    size_t block = begin / job->traces_per_block;
    for (size_t i = begin; i < end; i++)
        visit_trace(job, i, job->sightings + (block * job->function_count));
    return NULL;
}

/* Gives the size of all histories. */
static size_t place_histories(struct histories *job)
{
    uint32_t next = 0;
    for (size_t i = 0; i < job->function_count; i++) {
        struct function function = {.start = next};
        for (size_t block = 0; block < job->block_count; block++) {
            struct sighting *seen = &job->sightings[(block * job->function_count) + i];
            function.urgency = saturating_add(function.urgency, seen->urgency);
            function.length += seen->entries;
            seen->entries = next;
            next = function.start + function.length;
        }
        job->functions[i] = function;
    }
    return next;
}

static struct str history_of(const struct histories *job, const struct function *function)
{
    return (struct str){(const char *)(job->stages + function->start),
                        function->length * sizeof *job->stages};
}

static pk_error *hash_histories(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct histories *job = context;
    for (size_t i = begin; i < end; i++) {
        struct str history = history_of(job, &job->functions[i]);
        job->functions[i].hash = hash_bytes(history.data, history.size);
    }
    return NULL;
}

static pk_error *find_histories(const pk_env *env, struct histories *job, struct arena *arena)
{
    size_t count = job->function_count = job->numbering.of_key.entries.count;
    /* A block's table must be worth adding up. */
    size_t entries = job->numbering.starts[job->trace_count];
    size_t blocks =
        MIN(parallel_workers(env), (entries / MAX(16 * count, ENTRIES_WORTH_A_BLOCK)) + 1);
    job->traces_per_block = (job->trace_count / blocks) + 1;
    job->block_count = blocks;
    TRY_ALLOC((job->sightings = NEW_ZEROED(struct sighting, blocks * count)) &&
              (job->functions = NEW_ARRAY(struct function, count)));
    TRY(parallel_ranges(env, job->trace_count, job->traces_per_block, visit_block, job));
    TRY_ALLOC(job->stages = ARENA_ARRAY(arena, uint32_t, place_histories(job)));
    TRY(parallel_ranges(env, job->trace_count, job->traces_per_block, visit_block, job));
    return parallel_ranges(env, count, FUNCTIONS_PER_TASK, hash_histories, job);
}

static struct str stages_of(const struct cohort *cohort)
{
    return (struct str){(const char *)cohort->stages, cohort->stage_count * sizeof *cohort->stages};
}

/* `ranking` lists the functions by their final number. */
static pk_error *group(struct cohorts *result, const struct histories *job,
                       const struct keyed *ranking)
{
    size_t count = job->function_count;
    SCOPED(hash_index_free) struct hash_index index = {0};
    AUTO_FREE uint32_t *cohort_of = NEW_ARRAY(uint32_t, count);
    struct cohort *cohorts = ARENA_ARRAY(&result->arena, struct cohort, count);
    TRY_ALLOC(cohort_of && cohorts && hash_index_reserve(&index, count));
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &job->functions[ranking[i].value];
        struct hash_probe probe = hash_index_probe(&index, function->hash);
        if (HASH_SEARCH(&probe, cohort_of[i],
                        str_equal(stages_of(&cohorts[cohort_of[i]]), history_of(job, function))))
            continue;
        cohort_of[i] = (uint32_t)index.count;
        cohorts[index.count] =
            (struct cohort){job->stages + function->start, .stage_count = function->length};
        hash_index_insert(&index, &probe, cohort_of[i]);
    }
    struct distribution *members = &result->members;
    TRY(counting_sort(cohort_of, sizeof *cohort_of, count, index.count, members));
    for (size_t i = 0; i < index.count; i++) {
        cohorts[i].members = members->items + members->starts[i];
        cohorts[i].member_count = members->starts[i + 1] - members->starts[i];
    }
    result->problem.cohorts = cohorts;
    result->problem.cohort_count = index.count;
    result->problem.function_count = count;
    return NULL;
}

static pk_error *rank_and_group(struct cohorts *result, const struct histories *job)
{
    size_t count = job->function_count;
    AUTO_FREE struct keyed *ranking = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(ranking && (result->keys = ARENA_ARRAY(&result->arena, uint64_t, count)));
    for (size_t i = 0; i < count; i++)
        ranking[i] = (struct keyed){~job->functions[i].urgency, i};
    TRY_ALLOC(sort_keyed(ranking, count));
    for (size_t i = 0; i < count; i++)
        result->keys[i] = job->numbering.of_key.entries.items[ranking[i].value].key;
    return group(result, job, ranking);
}

pk_error *cohorts_build(const pk_env *env, struct cohorts *cohorts,
                        const struct instr_trace *traces, size_t count)
{
    if (count >= UINT32_MAX / TRACE_STAGES)
        return error_new(PK_LIMIT, "there are 2^29 traces or more");
    double *costs = ARENA_ARRAY(&cohorts->arena, double, count);
    TRY_ALLOC(costs);
    for (size_t i = 0; i < count; i++)
        costs[i] = (double)weight_of(&traces[i]) * (double)traces[i].count;
    cohorts->problem = (struct partition_problem){.trace_costs = costs, .trace_count = count};
    SCOPED(histories_free) struct histories job = {.traces = traces, .trace_count = count};
    TRY(number_keys(env, count, keys_of, traces, &job.numbering));
    TRY(find_histories(env, &job, &cohorts->arena));
    return rank_and_group(cohorts, &job);
}
