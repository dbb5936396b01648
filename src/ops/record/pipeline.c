#include "ops/record/pipeline.h"

/* Fitted to callgrind's counts of many kinds of program, in a virtual machine. */
enum {
    DISPATCH = 3,
    TAKEN_BRANCH = 4,
    MISPREDICTION = 24 * CYCLE,
    CODE_MISS = 20 * CYCLE,
    FORWARDED = CYCLE,
    LEVEL_1 = 4 * CYCLE,
    LEVEL_2 = 14 * CYCLE,
    NEAR_PAGE = 45 * CYCLE,
    FAR_PAGE = 80 * CYCLE,
    MAIN_MEMORY = 450 * CYCLE,
    /* So many misses overlap. */
    PARALLEL_LOADS = 6,
    PARALLEL_STORES = 4,
    TRAINING_THRESHOLD = 12,
};

static uint32_t scatter(uint64_t key)
{
    return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 40);
}

void pipeline_start(struct pipeline *pipeline)
{
    pipeline->dispatched = pipeline->retired = 0;
    pipeline->burst++;
    memset(pipeline->ready, 0, sizeof pipeline->ready);
    memset(pipeline->window, 0, sizeof pipeline->window);
}

static uint32_t latest(const struct pipeline *pipeline, uint64_t registers, uint32_t time)
{
    for (; registers; registers &= registers - 1)
        time = MAX(time, pipeline->ready[__builtin_ctzll(registers)]);
    return time;
}

/* Whether a direct-mapped cache held the key, which it does afterwards. */
static bool touch(uint32_t *slot, uint64_t key)
{
    bool is_hit = *slot == (uint32_t)key;
    *slot = (uint32_t)key;
    return is_hit;
}

#define TOUCH(cache, index, key) touch(&(cache)[(index) % COUNT_OF(cache)], key)

static bool is_in_level_1(const struct pipeline *pipeline, uint64_t line)
{
    return pipeline->level_1[line % COUNT_OF(pipeline->level_1)] == (uint32_t)line;
}

/* Bursts see too few accesses to fill the outer caches by the line, so those hold pages. */
static uint32_t access_time(struct pipeline *pipeline, uint64_t address)
{
    uint64_t line = address / 64, page = address / 4096;
    if (TOUCH(pipeline->level_1, line, line))
        return LEVEL_1;
    bool is_in_level_2 = TOUCH(pipeline->level_2, line, line);
    bool is_near = TOUCH(pipeline->near_pages, scatter(page), page);
    bool is_far = TOUCH(pipeline->far_pages, scatter(page), page);
    bool was_prefetched = is_in_level_1(pipeline, line - 1) || is_in_level_1(pipeline, line + 1);
    bool *is_cold = &pipeline->is_cold[scatter(page) % NEAR_PAGES];
    if (!is_near)
        *is_cold = !is_far;
    if (is_in_level_2 || was_prefetched)
        return LEVEL_2;
    if (*is_cold)
        return MAIN_MEMORY;
    return is_near ? NEAR_PAGE : FAR_PAGE;
}

uint32_t pipeline_load(struct pipeline *pipeline, const struct cost *cost, uint64_t address)
{
    uint32_t start = latest(pipeline, cost->address_inputs, pipeline->dispatched);
    uint32_t time = access_time(pipeline, address);
    size_t at = address / 4 % COUNT_OF(pipeline->stores);
    if (pipeline->stores[at].burst == pipeline->burst &&
        pipeline->stores[at].word == (uint32_t)(address / 4))
        return MAX(start, pipeline->stores[at].ready) + FORWARDED;
    if (time > LEVEL_2)
        pipeline->dispatched += time / PARALLEL_LOADS;
    return start + time;
}

uint32_t pipeline_execute(struct pipeline *pipeline, const struct cost *cost, uint32_t loaded)
{
    uint32_t *oldest = &pipeline->window[pipeline->instructions++ % WINDOW_SIZE];
    pipeline->dispatched = MAX(pipeline->dispatched + DISPATCH + (cost->stall * CYCLE), *oldest);
    uint32_t ready =
        latest(pipeline, cost->inputs, MAX(loaded, pipeline->dispatched)) + (cost->latency * CYCLE);
    for (uint64_t left = cost->outputs; left; left &= left - 1)
        pipeline->ready[__builtin_ctzll(left)] = ready;
    *oldest = pipeline->retired = MAX(pipeline->retired, ready);
    return ready;
}

void pipeline_store(struct pipeline *pipeline, uint64_t address, uint32_t ready)
{
    uint32_t time = access_time(pipeline, address);
    if (time > LEVEL_1)
        pipeline->dispatched += time / PARALLEL_STORES;
    size_t at = address / 4 % COUNT_OF(pipeline->stores);
    pipeline->stores[at].word = (uint32_t)(address / 4);
    pipeline->stores[at].burst = pipeline->burst;
    pipeline->stores[at].ready = ready;
}

static void mispredict(struct pipeline *pipeline, uint32_t ready)
{
    pipeline->dispatched = MAX(pipeline->dispatched, ready + MISPREDICTION);
}

/* A hashed perceptron: tables that see ever more of the history vote. */
void pipeline_conditional(struct pipeline *pipeline, uint64_t address, bool is_taken,
                          uint32_t ready)
{
    static const uint64_t seen[PREDICTOR_TABLES] = {0,       0xf,         0x3ff,
                                                    0xfffff, 0xfffffffff, UINT64_MAX};
    int8_t *weights[PREDICTOR_TABLES];
    int vote = 0, way = is_taken ? 1 : -1;
    for (size_t i = 0; i < PREDICTOR_TABLES; i++) {
        uint32_t hash = scatter(address) ^ scatter(pipeline->history & seen[i]);
        weights[i] = &pipeline->weights[i][hash % PREDICTOR_SIZE];
        vote += *weights[i];
    }
    if ((vote > 0) != is_taken)
        mispredict(pipeline, ready);
    for (size_t i = 0; vote * way < TRAINING_THRESHOLD && i < PREDICTOR_TABLES; i++)
        if (*weights[i] * way < INT8_MAX)
            *weights[i] = (int8_t)(*weights[i] + way);
    pipeline->history = (pipeline->history << 1) | is_taken;
}

/* The target is predicted if it followed the last two targets before, or the last eight. */
void pipeline_indirect(struct pipeline *pipeline, uint64_t address, uint64_t target, uint32_t ready)
{
    uint32_t near = scatter(address) ^ scatter(pipeline->path & 0xffff);
    uint32_t far = scatter(address) ^ scatter(pipeline->path);
    bool by_near = touch(&pipeline->targets[0][near % PREDICTOR_SIZE], target);
    bool by_far = touch(&pipeline->targets[1][far % PREDICTOR_SIZE], target);
    if (!by_near && !by_far)
        mispredict(pipeline, ready);
    pipeline->path = (pipeline->path << 8) | (scatter(target) >> 16);
}

void pipeline_jump(struct pipeline *pipeline, uint64_t target)
{
    uint64_t line = target / 64;
    bool is_cached = TOUCH(pipeline->code, line, line) || TOUCH(pipeline->level_2, line, line);
    pipeline->dispatched += is_cached ? TAKEN_BRANCH : CODE_MISS;
}
