#include "base/sort.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { INSERTION_RUN = 12, RADIX_FROM = 512, PARALLEL_FROM = 8192 };

static void insertion_sort(struct keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed item = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void merge_sort(struct keyed *items, size_t count, struct keyed *spare)
{
    if (count <= INSERTION_RUN) {
        insertion_sort(items, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    if (items[half - 1].key <= items[half].key)
        return;
    memcpy(spare, items, half * sizeof *items);
    const struct keyed *left = spare;
    const struct keyed *right = items + half;
    struct keyed *to = items;
    while (left < spare + half && right < items + count) {
        bool from_right = right->key < left->key;
        *to++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(to, left, (size_t)(spare + half - left) * sizeof *items);
}

/* Splits on the highest eight bits in which the keys differ, so depth is at most eight. */
static void sort_with_spare(struct keyed *items, size_t count, struct keyed *spare)
{
    if (count < RADIX_FROM) {
        merge_sort(items, count, spare);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= items[i].key ^ items[0].key;
    if (!differing)
        return;
    int shift = MAX(56 - __builtin_clzll(differing), 0);
    size_t ends[257] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(uint8_t)(items[i].key >> shift) + 1]++;
    for (size_t digit = 1; digit < 256; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(uint8_t)(items[i].key >> shift)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t digit = 0, start = 0; shift && digit < 256; start = ends[digit++])
        sort_with_spare(items + start, ends[digit] - start, spare);
}

bool sort_keyed(struct keyed *items, size_t count)
{
    if (count < RADIX_FROM) {
        struct keyed spare[RADIX_FROM / 2];
        merge_sort(items, count, spare);
        return true;
    }
    AUTO_FREE struct keyed *spare = NEW_ARRAY(struct keyed, count);
    if (spare)
        sort_with_spare(items, count, spare);
    return spare != NULL;
}

/* Texts that agree in their first `depth` bytes. */
struct text_run {
    size_t start, count, depth;
};

typedef VEC(struct text_run) text_runs;

struct text_sort {
    const pk_env *env;
    size_t large_from; /* such a run is more than one thread's share, so all threads split it */
    const struct str *texts;
    struct keyed *items, *spare;
    text_runs runs;
};

enum { KEY_BYTES = 7, FEW_TEXTS = 6, PREFETCH_DISTANCE = 12 };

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
        if (i + PREFETCH_DISTANCE < run.count)
            __builtin_prefetch(texts[items[i + PREFETCH_DISTANCE].value].data + run.depth);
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

struct key_loading {
    const struct str *texts;
    struct keyed *items;
    size_t depth;
};

static pk_error *load_keys(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct key_loading job = *(const struct key_loading *)context;
    for (size_t i = begin; i < end; i++) {
        if (i + (2 * PREFETCH_DISTANCE) < end) {
            __builtin_prefetch(&job.texts[job.items[i + (2 * PREFETCH_DISTANCE)].value]);
            __builtin_prefetch(job.texts[job.items[i + PREFETCH_DISTANCE].value].data + job.depth);
        }
        job.items[i].key = text_key(job.texts[job.items[i].value], job.depth);
    }
    return NULL;
}

/* Orders a run by its next bytes, and lists the parts that are still tied. */
static pk_error *split_run(const struct text_sort *sort, struct text_run run, text_runs *tied)
{
    struct keyed *items = sort->items + run.start;
    if (run.count <= FEW_TEXTS) {
        sort_few(sort->texts, items, run);
        return NULL;
    }
    size_t depth = shared_depth(sort->texts, items, run);
    struct key_loading loading = {sort->texts, items, depth};
    TRY(run.count < sort->large_from
            ? load_keys(&loading, 0, run.count, 0)
            : parallel_ranges(sort->env, run.count, PARALLEL_FROM, load_keys, &loading));
    sort_with_spare(items, run.count, sort->spare + run.start);
    for (size_t start = 0, end; start < run.count; start = end) {
        for (end = start + 1; end < run.count && items[end].key == items[start].key;)
            end++;
        if (end - start > 1 && (uint8_t)items[start].key > KEY_BYTES)
            TRY_ALLOC(vec_push(
                tied, (struct text_run){run.start + start, end - start, depth + KEY_BYTES}));
    }
    return NULL;
}

static pk_error *finish_runs(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct text_sort *sort = context;
    AUTO_FREE text_runs pending = {0};
    for (size_t i = begin; i < end; i++) {
        TRY(split_run(sort, sort->runs.items[i], &pending));
        while (pending.count)
            TRY(split_run(sort, pending.items[--pending.count], &pending));
    }
    return NULL;
}

static pk_error *sort_texts(struct text_sort *sort, size_t count)
{
    AUTO_FREE text_runs large = {0};
    TRY_ALLOC(vec_push(&large, (struct text_run){.count = count}));
    while (large.count) {
        struct text_run run = large.items[--large.count];
        if (run.count >= sort->large_from)
            TRY(split_run(sort, run, &large));
        else
            TRY_ALLOC(vec_push(&sort->runs, run));
    }
    /* A large run that came last would leave the other threads idle. */
    struct text_run *runs = sort->runs.items;
    for (size_t i = 0, front = 0; i < sort->runs.count; i++) {
        if (runs[i].count > count / 64) {
            struct text_run run = runs[i];
            runs[i] = runs[front];
            runs[front++] = run;
        }
    }
    return parallel_ranges(threads_if(count >= PARALLEL_FROM / 4, sort->env), sort->runs.count, 1,
                           finish_runs, sort);
}

pk_error *sort_by_text(const pk_env *env, uint32_t *indices, size_t count, const struct str *texts)
{
    if (count < 2)
        return NULL;
    AUTO_FREE struct keyed *items = NEW_ARRAY(struct keyed, 2 * count);
    TRY_ALLOC(items);
    for (size_t i = 0; i < count; i++)
        items[i].value = indices[i];
    struct text_sort sort = {.env = env,
                             .large_from =
                                 MAX(PARALLEL_FROM, count / parallel_workers(env) * 3 / 4),
                             .texts = texts,
                             .items = items,
                             .spare = items + count};
    pk_error *error = sort_texts(&sort, count);
    vec_free(&sort.runs);
    for (size_t i = 0; i < count; i++)
        indices[i] = (uint32_t)items[i].value;
    return error;
}
