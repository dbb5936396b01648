/*
 * Mangled names share long prefixes, so a comparison sort would read the same bytes many times,
 * each time from memory. This is a sample sort instead: a sorted sample gives the boundaries of
 * parts that fit the cache, and each part is a task. Within a part, seven bytes of each text make
 * an integer key, and only the runs of texts whose keys are equal go on to later bytes.
 */
#include "base/sort.h"

#include "base/distribute.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/parallel.h"

enum {
    KEY_BYTES = 7,
    FEW_TEXTS = 6,
    TEXTS_PER_PART = 4096,
    SAMPLES_PER_PART = 16,
    PREFETCH_DISTANCE = 12,
};

/* Texts that agree in their first `depth` bytes. */
struct text_run {
    size_t start, count, depth;
};

typedef VEC(struct text_run) text_runs;

/* Seven bytes and how many of them exist, so that a prefix sorts before its extensions. */
static uint64_t text_key(struct str text, size_t depth)
{
    size_t left = text.size - depth;
    if (left > KEY_BYTES)
        return __builtin_bswap64(load_u64(text.data + depth)) | 0xff;
    uint64_t bytes = 0;
    for (size_t i = 0; i < left; i++)
        bytes |= (uint64_t)(uint8_t)text.data[depth + i] << (56 - 8 * i);
    return bytes | left;
}

/* Mangled names share long prefixes, which are cheaper to skip than to sort by. */
static size_t shared_depth(const struct str *texts, const struct keyed *items, struct text_run run)
{
    struct str first = texts[items[0].value];
    size_t shared = first.size;
    for (size_t i = 1; i < run.count && shared > run.depth; i++) {
        struct str text = texts[items[i].value];
        size_t end = MIN(shared, text.size);
        for (shared = run.depth; shared + 8 <= end; shared += 8)
            if (load_u64(first.data + shared) != load_u64(text.data + shared))
                break;
        while (shared < end && first.data[shared] == text.data[shared])
            shared++;
    }
    return shared;
}

/* A few long names are sooner compared whole than seven bytes at a time. */
static void sort_few(const struct str *texts, struct keyed *items, struct text_run run)
{
    for (size_t i = 1; i < run.count; i++) {
        uint64_t item = items[i].value;
        struct str text = str_from(texts[item], run.depth);
        size_t at = i;
        for (; at && str_compare(str_from(texts[items[at - 1].value], run.depth), text) > 0; at--)
            items[at].value = items[at - 1].value;
        items[at].value = item;
    }
}

/* Orders a run by its next bytes, and lists the runs that are still tied. */
static pk_error *split_run(const struct str *texts, struct keyed *items, struct keyed *scratch,
                           struct text_run run, text_runs *tied)
{
    if (run.count <= FEW_TEXTS) {
        sort_few(texts, items, run);
        return NULL;
    }
    size_t depth = shared_depth(texts, items, run);
    for (size_t i = 0; i < run.count; i++)
        items[i].key = text_key(texts[items[i].value], depth);
    sort_with_scratch(items, run.count, scratch);
    for (size_t start = 0, end; start < run.count; start = end) {
        for (end = start + 1; end < run.count && items[end].key == items[start].key;)
            end++;
        if (end - start > 1 && (uint8_t)items[start].key > KEY_BYTES)
            TRY_ALLOC(vec_push(
                tied, (struct text_run){run.start + start, end - start, depth + KEY_BYTES}));
    }
    return NULL;
}

/* Sorting comes back to each text many times, so all are fetched side by side first. */
static void gather(const uint32_t *indices, size_t count, const struct str *texts, struct str *to)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&texts[indices[MIN(i + PREFETCH_DISTANCE, count - 1)]]);
        to[i] = texts[indices[i]];
        for (size_t at = 0; at < MIN(to[i].size, (size_t)3 * CACHE_LINE); at += CACHE_LINE)
            __builtin_prefetch(to[i].data + at, 0, 2);
    }
}

static pk_error *sort_on_one_thread(uint32_t *indices, size_t count, const struct str *texts)
{
    if (count < 2)
        return NULL;
    AUTO_FREE struct keyed *items = NEW_ARRAY(struct keyed, 2 * count);
    AUTO_FREE struct str *own = NEW_ARRAY(struct str, count);
    AUTO_FREE text_runs pending = {0};
    TRY_ALLOC(items && own && vec_push(&pending, (struct text_run){.count = count}));
    gather(indices, count, texts, own);
    for (size_t i = 0; i < count; i++)
        items[i].value = i;
    while (pending.count) {
        struct text_run run = pending.items[--pending.count];
        TRY(split_run(own, items + run.start, items + count, run, &pending));
    }
    for (size_t i = 0; i < count; i++)
        items[i].key = indices[items[i].value];
    for (size_t i = 0; i < count; i++)
        indices[i] = (uint32_t)items[i].key;
    return NULL;
}

struct text_sort {
    const struct str *texts;
    const uint32_t *indices;
    size_t part_count;  /* a power of two */
    struct str *firsts; /* part p has the texts from firsts[p] on */
    struct distribution parts;
};

static void find_parts(const void *context, size_t begin, size_t end, uint16_t *parts)
{
    const struct text_sort *sort = context;
    /* A few searches go in step, so that none waits for its own last comparison. */
    enum { IN_STEP = 8 };
    for (size_t first = begin; first < end; first += IN_STEP) {
        size_t stop = MIN(first + IN_STEP, end);
        for (size_t i = first; i < stop; i++) {
            __builtin_prefetch(sort->texts[sort->indices[MIN(i + 2 * IN_STEP, end - 1)]].data);
            parts[i] = 0;
        }
        for (size_t step = sort->part_count / 2; step; step /= 2)
            for (size_t i = first; i < stop; i++) {
                bool is_later =
                    str_compare(sort->texts[sort->indices[i]], sort->firsts[parts[i] + step]) >= 0;
                parts[i] = (uint16_t)(parts[i] + (step & -(size_t)is_later));
            }
    }
}

static pk_error *sort_part(void *context, size_t part, unsigned worker)
{
    const struct text_sort *sort = context;
    uint32_t *items = sort->parts.items + sort->parts.starts[part];
    size_t count = sort->parts.starts[part + 1] - sort->parts.starts[part];
    for (size_t i = 0; i < count; i++)
        items[i] = sort->indices[items[i]];
    return sort_on_one_thread(items, count, sort->texts);
}

static pk_error *choose_parts(const pk_env *env, struct text_sort *sort, size_t count)
{
    size_t sample_size = sort->part_count * SAMPLES_PER_PART;
    AUTO_FREE uint32_t *sample = NEW_ARRAY(uint32_t, sample_size);
    TRY_ALLOC(sample && (sort->firsts = NEW_ARRAY(struct str, sort->part_count)));
    for (size_t i = 0; i < sample_size; i++)
        sample[i] = sort->indices[hash_u64(i) % count];
    TRY(sort_by_text(env, sample, sample_size, sort->texts));
    for (size_t part = 0; part < sort->part_count; part++)
        sort->firsts[part] = sort->texts[sample[part * SAMPLES_PER_PART]];
    return distribute(env, count, sort->part_count, find_parts, sort, &sort->parts);
}

static void text_sort_free(struct text_sort *sort)
{
    free(sort->firsts);
    distribution_free(&sort->parts);
}

pk_error *sort_by_text(const pk_env *env, uint32_t *indices, size_t count, const struct str *texts)
{
    size_t part_count = MIN(power_of_two_at_least(count / TEXTS_PER_PART), MAX_PARTS);
    if (part_count == 1)
        return sort_on_one_thread(indices, count, texts);
    SCOPED(text_sort_free)
    struct text_sort sort = {.texts = texts, .indices = indices, .part_count = part_count};
    TRY(choose_parts(env, &sort, count));
    TRY(parallel_for(env, part_count, sort_part, &sort));
    memcpy(indices, sort.parts.items, count * sizeof *indices);
    return NULL;
}
