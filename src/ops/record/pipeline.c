#include "ops/record/pipeline.h"

enum {
    DISPATCH = 2,
    TAKEN_BRANCH = 4,
    MISPREDICTION = 15 * CYCLE,
    LEVEL_1 = 4 * CYCLE,
    PREFETCHED = 8 * CYCLE,
    LEVEL_2 = 14 * CYCLE,
    LEVEL_3 = 50 * CYCLE,
    MAIN_MEMORY = 300 * CYCLE,
    FORWARDED = 2 * CYCLE,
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

/* Bursts see too few accesses to fill the outer caches by the line, so those hold pages. */
static uint32_t access_time(struct pipeline *pipeline, uint64_t address)
{
    const size_t lines = COUNT_OF(pipeline->lines);
    uint64_t line = address / 64, page = address / 4096;
    if (touch(&pipeline->lines[line % lines], line))
        return LEVEL_1;
    uint32_t hash = scatter(page);
    bool is_near = touch(&pipeline->near_pages[hash % COUNT_OF(pipeline->near_pages)], page);
    bool is_far = touch(&pipeline->far_pages[hash % COUNT_OF(pipeline->far_pages)], page);
    if (pipeline->lines[(line - 1) % lines] == (uint32_t)(line - 1) ||
        pipeline->lines[(line + 1) % lines] == (uint32_t)(line + 1))
        return PREFETCHED;
    if (is_near)
        return LEVEL_2;
    return is_far ? LEVEL_3 : MAIN_MEMORY;
}

uint32_t pipeline_load(struct pipeline *pipeline, const struct cost *cost, uint64_t address)
{
    uint32_t start = latest(pipeline, cost->address_inputs, pipeline->dispatched);
    uint32_t loaded = start + access_time(pipeline, address);
    size_t at = address / 4 % COUNT_OF(pipeline->stores);
    if (pipeline->stores[at].burst == pipeline->burst &&
        pipeline->stores[at].word == (uint32_t)(address / 4))
        return MAX(loaded, pipeline->stores[at].ready + FORWARDED);
    return loaded;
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
    access_time(pipeline, address);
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
    pipeline->dispatched += TAKEN_BRANCH;
}
