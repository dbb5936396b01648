#include "ops/check/line_alignment.h"

#include "base/search.h"

/* Higher offsets are negative numbers cut to 16 bits. */
enum { LINE_LIMIT = 0x8000, FUNCTIONS_PER_TASK = 256 };

/* What an anchor costs if the binary has it elsewhere in the function, but not where it belongs. */
enum { CODE_COST = 4, DISCRIMINATOR_COST = 2, CALLEE_COST = 8, LAST_LINE_COST = 4 };
enum { CHANGE_COST = 6 };

/* All distances up to NEAR are tried, and a few more that the callees and the last line suggest. */
enum { NEAR = 48, NEAR_COUNT = (2 * NEAR) + 1, MAX_DISTANCES = 128 };

/* An anchor is function << 32 | line << 16 | feature. The binary's are sorted by feature first. */
static uint64_t pack(uint32_t function, uint32_t high, uint32_t low)
{
    return (uint64_t)function << 32 | high << 16 | low;
}

static uint16_t high_part(const struct keyed *anchor)
{
    return (uint16_t)(anchor->key >> 16);
}

static uint16_t low_part(const struct keyed *anchor)
{
    return (uint16_t)anchor->key;
}

pk_error *anchors_add(struct anchors *anchors, unsigned worker, uint32_t function,
                      uint32_t line_offset, anchor_feature feature)
{
    if (line_offset < LINE_LIMIT)
        TRY_ALLOC(u64_map_insert(per_worker_at(&anchors->found, worker),
                                 pack(function, line_offset, feature), 0));
    return NULL;
}

void anchors_free(struct anchors *anchors)
{
    per_worker_free(&anchors->found, u64_map_free);
    vec_free(&anchors->sorted);
}

static pk_error *sort_anchors(struct anchors *anchors, bool by_feature)
{
    FOR_EACH_WORKER (found, &anchors->found) {
        TRY_ALLOC(vec_reserve(&anchors->sorted, found->entries.count));
        for (size_t i = 0; i < found->entries.count; i++) {
            struct keyed anchor = found->entries.items[i];
            if (by_feature)
                anchor.key =
                    pack((uint32_t)(anchor.key >> 32), low_part(&anchor), high_part(&anchor));
            anchors->sorted.items[anchors->sorted.count++] = anchor;
        }
        u64_map_free(found);
    }
    struct keyed *items = anchors->sorted.items;
    TRY_ALLOC(sort_keyed(items, anchors->sorted.count));
    size_t kept = 0;
    for (size_t i = 0; i < anchors->sorted.count; i++)
        if (!kept || items[i].key != items[kept - 1].key)
            items[kept++] = items[i];
    anchors->sorted.count = kept;
    return NULL;
}

struct anchor_range {
    struct keyed *items;
    size_t count;
};

/* The anchors from `first` to `last`. */
static struct anchor_range narrow(struct anchor_range all, uint64_t first, uint64_t last)
{
    size_t begin = first ? COUNT_UP_TO(all.items, all.count, key, first - 1) : 0;
    size_t end = COUNT_UP_TO(all.items, all.count, key, last);
    return (struct anchor_range){end > begin ? all.items + begin : NULL, end - begin};
}

static struct anchor_range of_function(const struct anchors *anchors, uint32_t function)
{
    return narrow((struct anchor_range){anchors->sorted.items, anchors->sorted.count},
                  pack(function, 0, 0), pack(function, UINT16_MAX, UINT16_MAX));
}

/* For each line of the profile, the way back through the cheapest explanations. */
struct step {
    size_t first_anchor;
    uint8_t cheapest_before;     /* an index into the distances */
    bool changes[MAX_DISTANCES]; /* the way to this distance comes from cheapest_before */
};
typedef VEC(struct step) steps;

struct alignment {
    uint32_t function;
    struct anchor_range profile, binary;
    int32_t distances[MAX_DISTANCES]; /* the first is 0 */
    size_t distance_count;
    uint32_t costs[MAX_DISTANCES]; /* of the cheapest explanation so far that ends with each */
};

/* The lines of the binary's function that have a feature. */
static struct anchor_range places_of(const struct alignment *job, anchor_feature feature)
{
    return narrow(job->binary, pack(job->function, feature, 0),
                  pack(job->function, feature, UINT16_MAX));
}

static bool has_line(struct anchor_range places, int32_t line)
{
    if (line < 0 || line >= LINE_LIMIT || !places.count)
        return false;
    uint64_t key = places.items->key - low_part(places.items) + (uint64_t)line;
    size_t after = COUNT_UP_TO(places.items, places.count, key, key);
    return after && places.items[after - 1].key == key;
}

static uint32_t cost_of(anchor_feature feature)
{
    if (feature == FEATURE_CODE)
        return CODE_COST;
    return feature < FIRST_CALLEE_FEATURE ? DISCRIMINATOR_COST : CALLEE_COST;
}

static bool all_are_in_place(const struct alignment *job)
{
    for (size_t i = 0; i < job->profile.count; i++) {
        struct anchor_range places = places_of(job, low_part(&job->profile.items[i]));
        if (places.count && !has_line(places, high_part(&job->profile.items[i])))
            return false;
    }
    return true;
}

static int32_t distance_of_last_lines(const struct alignment *job)
{
    struct anchor_range code = places_of(job, FEATURE_CODE);
    return low_part(&code.items[code.count - 1]) -
           high_part(&job->profile.items[job->profile.count - 1]);
}

static void suggest(struct alignment *job, int32_t distance)
{
    bool is_known = abs(distance) <= NEAR || job->distance_count == MAX_DISTANCES;
    for (size_t i = NEAR_COUNT; i < job->distance_count; i++)
        is_known |= job->distances[i] == distance;
    if (!is_known)
        job->distances[job->distance_count++] = distance;
}

/* 0, 1, -1, 2, -2...: of two equally cheap distances, the shorter is taken. */
static size_t index_of_near(int32_t distance)
{
    return (size_t)(distance > 0 ? (2 * distance) - 1 : -2 * distance);
}

static void list_distances(struct alignment *job)
{
    for (int32_t distance = -NEAR; distance <= NEAR; distance++)
        job->distances[index_of_near(distance)] = distance;
    job->distance_count = NEAR_COUNT;
    suggest(job, distance_of_last_lines(job));
    for (size_t i = 0; i < job->profile.count; i++) {
        const struct keyed *anchor = &job->profile.items[i];
        struct anchor_range places = places_of(job, low_part(anchor));
        if (low_part(anchor) >= FIRST_CALLEE_FEATURE && places.count == 1)
            suggest(job, low_part(places.items) - high_part(anchor));
    }
}

/* A feature that the binary has nowhere in the function is no evidence for any distance. */
static void charge_anchor(struct alignment *job, const struct keyed *anchor)
{
    struct anchor_range places = places_of(job, low_part(anchor));
    if (!places.count)
        return;
    int32_t line = high_part(anchor);
    uint32_t cost = cost_of(low_part(anchor));
    for (size_t i = 0; i < job->distance_count; i++)
        if (i < NEAR_COUNT || !has_line(places, line + job->distances[i]))
            job->costs[i] += cost;
    struct anchor_range near =
        narrow(places, pack(job->function, low_part(anchor), (uint32_t)MAX(line - NEAR, 0)),
               pack(job->function, low_part(anchor), (uint32_t)(line + NEAR)));
    for (size_t i = 0; i < near.count; i++)
        job->costs[index_of_near(low_part(&near.items[i]) - line)] -= cost;
}

static uint8_t cheapest(const struct alignment *job)
{
    size_t best = 0;
    for (size_t i = 1; i < job->distance_count; i++)
        if (job->costs[i] < job->costs[best])
            best = i;
    return (uint8_t)best;
}

static void start_line(struct alignment *job, size_t first_anchor, struct step *step)
{
    step->first_anchor = first_anchor;
    step->cheapest_before = cheapest(job);
    uint32_t changed = job->costs[step->cheapest_before] + CHANGE_COST;
    for (size_t i = 0; i < job->distance_count; i++) {
        step->changes[i] = changed <= job->costs[i];
        job->costs[i] = MIN(job->costs[i], changed);
    }
}

/* Viterbi's algorithm, with a state for each distance. Marks the first anchor of a stale line. */
static pk_error *align(struct alignment *job, steps *path, bool *has_stale_lines)
{
    list_distances(job);
    for (size_t i = 0; i < job->distance_count; i++)
        job->costs[i] = i ? CHANGE_COST + 1 : 0;
    path->count = 0;
    struct keyed *anchors = job->profile.items;
    for (size_t i = 0; i < job->profile.count; i++) {
        if (!i || high_part(&anchors[i]) != high_part(&anchors[i - 1])) {
            TRY_ALLOC(vec_reserve(path, 1));
            start_line(job, i, &path->items[path->count++]);
        }
        charge_anchor(job, &anchors[i]);
    }
    int32_t last_distance = distance_of_last_lines(job);
    for (size_t i = 0; i < job->distance_count; i++)
        job->costs[i] += job->distances[i] == last_distance ? 0 : LAST_LINE_COST;

    struct anchor_range code = places_of(job, FEATURE_CODE);
    size_t without_code = 0;
    for (size_t i = 0; i < path->count; i++)
        without_code += !has_line(code, high_part(&anchors[path->items[i].first_anchor]));
    bool is_rewritten = 2 * without_code > path->count;
    for (size_t state = cheapest(job); path->count--;) {
        const struct step *step = &path->items[path->count];
        struct keyed *anchor = &anchors[step->first_anchor];
        anchor->value = state || (is_rewritten && !has_line(code, high_part(anchor)));
        *has_stale_lines |= anchor->value;
        state = step->changes[state] ? step->cheapest_before : state;
    }
    return NULL;
}

struct aligning {
    const struct anchors *profile, *binary;
    bool *has_stale_lines;
};

static pk_error *align_functions(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct aligning *all = context;
    AUTO_FREE steps path = {0};
    for (uint32_t function = (uint32_t)begin; function < end; function++) {
        struct alignment job = {function, of_function(all->profile, function),
                                .binary = of_function(all->binary, function)};
        if (!all_are_in_place(&job))
            TRY(align(&job, &path, &all->has_stale_lines[function]));
    }
    return NULL;
}

pk_error *align_lines(const pk_env *env, struct anchors *profile, struct anchors *binary,
                      size_t function_count, bool *has_stale_lines)
{
    TRY(sort_anchors(profile, false));
    TRY(sort_anchors(binary, true));
    return parallel_ranges(env, function_count, FUNCTIONS_PER_TASK, align_functions,
                           &(struct aligning){profile, binary, has_stale_lines});
}

bool line_is_stale(const struct anchors *profile, uint32_t function, uint32_t line_offset)
{
    if (line_offset >= LINE_LIMIT)
        return false;
    uint64_t key = pack(function, line_offset, FEATURE_CODE);
    size_t after = COUNT_UP_TO(profile->sorted.items, profile->sorted.count, key, key);
    return after && profile->sorted.items[after - 1].key == key &&
           profile->sorted.items[after - 1].value;
}
