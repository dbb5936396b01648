#include "ops/instr/reservoir.h"

#include <math.h>

static pk_error *keep_lowest_lots(struct reservoir *reservoir)
{
    size_t count = reservoir->traces.count;
    if (count <= reservoir->capacity)
        return NULL;
    struct drawn_trace *traces = reservoir->traces.items;
    AUTO_FREE struct keyed *by_lot = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(by_lot);
    /* Positive doubles sort as their bits do. */
    for (size_t i = 0; i < count; i++)
        by_lot[i] = (struct keyed){load_u64(&traces[i].lot), i};
    TRY_ALLOC(sort_keyed(by_lot, count));
    for (size_t i = reservoir->capacity; i < count; i++) {
        free(traces[by_lot[i].value].trace.keys);
        traces[by_lot[i].value].trace.keys = NULL;
    }
    reservoir->traces.count = 0;
    for (size_t i = 0; i < count; i++)
        if (traces[i].trace.keys)
            traces[reservoir->traces.count++] = traces[i];
    return NULL;
}

/*
 * A trace that stands for several runs draws the lowest of as many lots (Efraimidis and Spirakis).
 */
static pk_error *add_trace(struct reservoir *reservoir, struct instr_trace trace, double runs)
{
    size_t size = trace.count * sizeof *trace.keys;
    uint64_t content =
        hash_pair(hash_bytes(trace.keys, size), hash_pair(trace.weight, load_u64(&runs)));
    uint64_t *repeats = u64_map_insert(&reservoir->repeats, content, 0);
    TRY_ALLOC(repeats && vec_reserve(&reservoir->traces, 1));
    double uniform = ((double)(hash_pair(content, (*repeats)++) >> 12) + 0.5) / 0x1p52;
    uint64_t *keys = NEW_ARRAY(uint64_t, trace.count);
    TRY_ALLOC(keys);
    trace.keys = memcpy(keys, trace.keys, size);
    reservoir->traces.items[reservoir->traces.count++] =
        (struct drawn_trace){trace, -log(uniform) / runs};
    return reservoir->traces.count / 2 > reservoir->capacity ? keep_lowest_lots(reservoir) : NULL;
}

pk_error *reservoir_add(struct reservoir *reservoir, const pk_instr_profile *profile,
                        uint64_t weight)
{
    size_t count = profile->traces.count;
    if (!count)
        return NULL;
    reservoir->seen = saturating_add(reservoir->seen, profile->traces_seen);
    double runs = (double)MAX(profile->traces_seen, count) / (double)count;
    for (size_t i = 0; i < count; i++) {
        struct instr_trace trace = profile->traces.items[i];
        trace.count = MIN(trace.count, reservoir->max_length);
        trace.weight = saturating_mul(trace.weight, weight);
        if (trace.count)
            TRY(add_trace(reservoir, trace, runs));
    }
    return NULL;
}

pk_error *reservoir_copy_to(struct reservoir *reservoir, pk_instr_profile *profile)
{
    TRY(keep_lowest_lots(reservoir));
    profile->traces_seen = reservoir->seen;
    for (size_t i = 0; i < reservoir->traces.count; i++) {
        struct instr_trace trace = reservoir->traces.items[i].trace;
        trace.keys = arena_copy(&profile->arena, trace.keys, trace.count * sizeof *trace.keys);
        TRY_ALLOC(trace.keys && vec_push(&profile->traces, trace));
    }
    return NULL;
}

void reservoir_free(struct reservoir *reservoir)
{
    for (size_t i = 0; i < reservoir->traces.count; i++)
        free(reservoir->traces.items[i].trace.keys);
    vec_free(&reservoir->traces);
    u64_map_free(&reservoir->repeats);
}
