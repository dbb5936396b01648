/*
 * Orders functions so that traces touch few pages early. A trace pays for a page from the first
 * stage that touches it. So a function is a point with one 0 or 1 for each stage ("has run by
 * then"), and a good page holds points that lie close together.
 *
 * The functions are split in two until each part is a page. A split is a few rounds of two-means
 * clustering: take the mean of each side, rank the functions by how much closer they are to the
 * left mean, and cut the ranking at a page boundary near the middle. That closeness is linear in
 * the point, so it is a sum of one "pull" for each trace that reaches the function. Equal points
 * move together as a cohort, which only the cut can divide.
 *
 * The parts of one level are independent tasks. Each sum is taken in a fixed order, so the result
 * does not depend on the threads. LLVM's BalancedPartitioning solves the same problem by swaps.
 */
#include "ops/order/partition.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"

#include <stdatomic.h>

enum { MAX_ROUNDS = 5, COHORTS_PER_TASK = 512, LANES = 4, SMALLEST_SIDE_DIVISOR = 4 };

/* A run of the final order. */
struct part {
    struct cohort *cohorts;
    size_t cohort_count, start, size;
};

struct trace_tally {
    uint32_t all[TRACE_STAGES], left[TRACE_STAGES];
};

/* One worker's tables, as long as all traces but used only where a part appears. */
struct scratch {
    struct trace_tally *tallies;
    float *pulls; /* by stage: how much being reached then draws a function to the left */
    uint32_t *traces;
    size_t trace_count;
};

struct split {
    const pk_env *env;
    const struct part *part;
    struct scratch *scratch;
    const double *trace_costs;
    struct keyed *ranking; /* cohorts, leftmost first */
    uint32_t *on_left;     /* by cohort: how many of its members */
    size_t left_size;
    double balance; /* the pull at which a function is as far from one side's mean as from the
                       other's */
    atomic_size_t leaning_left;
};

struct level {
    pk_env per_part; /* the first few parts have several threads each */
    const struct partition_problem *problem;
    struct part *parts, *halves;
    size_t part_count;
    struct scratch *scratches;
    uint32_t *order;
};

static void tally_all(const struct part *part, struct scratch *scratch)
{
    static const struct trace_tally untouched;
    for (size_t i = 0; i < scratch->trace_count; i++)
        scratch->tallies[scratch->traces[i]] = untouched;
    scratch->trace_count = 0;
    for (const struct cohort *c = part->cohorts; c < part->cohorts + part->cohort_count; c++)
        for (uint32_t i = 0; i < c->stage_count; i++) {
            uint32_t trace = c->stages[i] / TRACE_STAGES;
            uint32_t *all = scratch->tallies[trace].all;
            uint32_t *count = &all[c->stages[i] % TRACE_STAGES];
            if (!*count && memcmp(all, untouched.all, sizeof untouched.all) == 0)
                scratch->traces[scratch->trace_count++] = trace;
            *count += c->member_count;
        }
}

/* Gives the left side the first `size` functions of the ranking. True if that moved any. */
static bool cut(struct split *split, size_t size)
{
    bool moved = false;
    split->left_size = size;
    for (size_t rank = 0; rank < split->part->cohort_count; rank++) {
        size_t index = split->ranking[rank].value;
        const struct cohort *cohort = &split->part->cohorts[index];
        uint32_t taken = (uint32_t)MIN(size, cohort->member_count);
        uint32_t change = taken - split->on_left[index]; /* wraps when members leave */
        size -= taken;
        if (!change)
            continue;
        moved = true;
        split->on_left[index] = taken;
        for (uint32_t i = 0; i < cohort->stage_count; i++) {
            uint32_t stage = cohort->stages[i];
            split->scratch->tallies[stage / TRACE_STAGES].left[stage % TRACE_STAGES] += change;
        }
    }
    return moved;
}

static void compute_pulls(struct split *split)
{
    const struct scratch *scratch = split->scratch;
    double per_left = 1 / (double)split->left_size;
    double per_right = 1 / (double)(split->part->size - split->left_size);
    double balance = 0;
    for (size_t i = 0; i < scratch->trace_count; i++) {
        size_t trace = scratch->traces[i];
        const struct trace_tally *tally = &scratch->tallies[trace];
        double gaps[TRACE_STAGES];
        double left = 0;
        double right = 0;
        for (size_t stage = 0; stage < TRACE_STAGES; stage++) {
            left += tally->left[stage] * per_left;
            right += (tally->all[stage] - tally->left[stage]) * per_right;
            gaps[stage] = split->trace_costs[trace] * (left - right);
            balance += gaps[stage] * (left + right) / 2;
        }
        double pull = 0;
        for (size_t stage = TRACE_STAGES; stage--;) {
            pull += gaps[stage];
            scratch->pulls[trace * TRACE_STAGES + stage] = (float)pull;
        }
    }
    split->balance = balance;
}

/* In several sums, since each addition waits for the one before. */
static float pull_on(const struct cohort *cohort, const float *pulls)
{
    float sums[LANES] = {0};
    uint32_t i = 0;
    for (; i + LANES <= cohort->stage_count; i += LANES)
        for (uint32_t lane = 0; lane < LANES; lane++)
            sums[lane] += pulls[cohort->stages[i + lane]];
    for (; i < cohort->stage_count; i++)
        sums[0] += pulls[cohort->stages[i]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Keys the ranking by pull, and counts the functions that lean left. */
static pk_error *score_cohorts(void *context, size_t begin, size_t end, unsigned worker)
{
    struct split *split = context;
    size_t leaning_left = 0;
    for (size_t index = begin; index < end; index++) {
        const struct cohort *cohort = &split->part->cohorts[index];
        float pull = pull_on(cohort, split->scratch->pulls);
        leaning_left += pull > split->balance ? cohort->member_count : 0;
        split->ranking[index] = (struct keyed){falling_key(pull), index};
    }
    split->leaning_left += leaning_left;
    return NULL;
}

static pk_error *find_split(struct split *split)
{
    const struct part *part = split->part;
    size_t pages = (part->size + FUNCTIONS_PER_PAGE - 1) / FUNCTIONS_PER_PAGE;
    size_t fewest = MAX(pages / SMALLEST_SIDE_DIVISOR, 1);
    tally_all(part, split->scratch);
    for (size_t i = 0; i < part->cohort_count; i++)
        split->ranking[i].value = i;
    /* The most urgent cohort is the seed. Two halves could have one mean, and never part. */
    bool moved = cut(split, part->cohorts[0].member_count);
    for (int round = 0; moved && round < MAX_ROUNDS; round++) {
        compute_pulls(split);
        split->leaning_left = 0;
        TRY(parallel_ranges(split->env, part->cohort_count, COHORTS_PER_TASK, score_cohorts,
                            split));
        size_t wanted = (split->leaning_left + FUNCTIONS_PER_PAGE / 2) / FUNCTIONS_PER_PAGE;
        TRY_ALLOC(sort_keyed(split->ranking, part->cohort_count));
        moved = cut(split, MIN(MAX(wanted, fewest), pages - fewest) * FUNCTIONS_PER_PAGE);
    }
    return NULL;
}

static void add_members(struct part *to, struct cohort cohort, uint32_t begin, uint32_t end)
{
    cohort.members += begin;
    cohort.member_count = end - begin;
    if (cohort.member_count)
        to->cohorts[to->cohort_count++] = cohort;
}

static pk_error *make_halves(const struct split *split, struct part halves[2])
{
    const struct part *part = split->part;
    halves[0] = (struct part){.start = part->start, .size = split->left_size};
    halves[1] = (struct part){.start = part->start + split->left_size,
                              .size = part->size - split->left_size};
    for (int side = 0; side < 2; side++)
        TRY_ALLOC(halves[side].cohorts =
                      NEW_ARRAY(struct cohort, MIN(part->cohort_count, halves[side].size)));
    for (size_t i = 0; i < part->cohort_count; i++) {
        add_members(&halves[0], part->cohorts[i], 0, split->on_left[i]);
        add_members(&halves[1], part->cohorts[i], split->on_left[i], part->cohorts[i].member_count);
    }
    return NULL;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Real pages are of other sizes, so within a part the more urgent functions go first. */
static void place(const struct part *part, uint32_t *order)
{
    uint32_t *to = order + part->start;
    for (size_t i = 0; i < part->cohort_count; i++) {
        memcpy(to, part->cohorts[i].members, part->cohorts[i].member_count * sizeof *to);
        to += part->cohorts[i].member_count;
    }
    if (part->cohort_count > 1)
        qsort(order + part->start, part->size, sizeof *order, compare_numbers);
}

static pk_error *prepare_scratch(struct scratch *scratch, size_t trace_count)
{
    if (!scratch->traces) {
        TRY_ALLOC(scratch->tallies = NEW_ZEROED(struct trace_tally, trace_count));
        TRY_ALLOC(scratch->pulls = NEW_ARRAY(float, trace_count *TRACE_STAGES));
        TRY_ALLOC(scratch->traces = NEW_ARRAY(uint32_t, trace_count));
    }
    return NULL;
}

static pk_error *split_part(void *context, size_t index, unsigned worker)
{
    struct level *level = context;
    const struct part *part = &level->parts[index];
    if (part->size <= FUNCTIONS_PER_PAGE || part->cohort_count == 1) {
        place(part, level->order);
        return NULL;
    }
    AUTO_FREE struct keyed *ranking = NEW_ARRAY(struct keyed, part->cohort_count);
    AUTO_FREE uint32_t *on_left = NEW_ZEROED(uint32_t, part->cohort_count);
    TRY_ALLOC(ranking && on_left);
    struct split split = {.env = &level->per_part,
                          .part = part,
                          .scratch = &level->scratches[worker],
                          .trace_costs = level->problem->trace_costs,
                          .ranking = ranking,
                          .on_left = on_left};
    TRY(prepare_scratch(split.scratch, level->problem->trace_count));
    TRY(find_split(&split));
    return make_halves(&split, &level->halves[2 * index]);
}

static void free_parts(struct part *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(parts[i].cohorts);
    free(parts);
}

/* Replaces the level's parts by their halves. */
static pk_error *descend(const pk_env *env, struct level *level)
{
    TRY_ALLOC(level->halves = NEW_ZEROED(struct part, 2 * level->part_count));
    level->per_part.threads = (uint32_t)MAX(parallel_workers(env) / level->part_count, 1);
    pk_error *error = parallel_for(env, level->part_count, split_part, level);
    size_t kept = 0;
    for (size_t i = 0; i < 2 * level->part_count; i++)
        if (level->halves[i].cohorts)
            level->halves[kept++] = level->halves[i];
    free_parts(level->parts, level->part_count);
    level->parts = level->halves;
    level->part_count = kept;
    return error;
}

static pk_error *descend_from_root(const pk_env *env, struct level *level)
{
    const struct partition_problem *problem = level->problem;
    TRY_ALLOC(level->parts = NEW_ARRAY(struct part, 1));
    struct cohort *cohorts = NEW_ARRAY(struct cohort, problem->cohort_count);
    TRY_ALLOC(cohorts);
    copy_bytes(cohorts, problem->cohorts, problem->cohort_count * sizeof *cohorts);
    level->parts[level->part_count++] =
        (struct part){cohorts, problem->cohort_count, 0, problem->function_count};
    while (level->part_count)
        TRY(descend(env, level));
    return NULL;
}

pk_error *partition_functions(const pk_env *env, const struct partition_problem *problem,
                              uint32_t *order)
{
    unsigned workers = parallel_workers(env);
    AUTO_FREE struct scratch *scratches = NEW_ZEROED(struct scratch, workers);
    TRY_ALLOC(scratches);
    struct level level = {.problem = problem, .scratches = scratches};
    level.order = order;
    pk_error *error = descend_from_root(env, &level);
    free_parts(level.parts, level.part_count);
    for (unsigned i = 0; i < workers; i++) {
        free(scratches[i].tallies);
        free(scratches[i].pulls);
        free(scratches[i].traces);
    }
    return error;
}
