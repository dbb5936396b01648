#include "ops/record/bursts.h"

#include "base/u64_map.h"

#include <math.h>

/* When there are so many, they are thinned to half, so memory does not grow with a run's length. */
enum { MAX_KEPT = 1 << 15 };

pk_error *bursts_add_mapping(struct bursts *bursts, const void *about, struct str path)
{
    struct kept_mapping mapping;
    memcpy(&mapping.about, about, sizeof mapping.about);
    TRY_ALLOC(vec_reserve(&bursts->mappings, 1));
    TRY_ALLOC(mapping.path = str_duplicate(path));
    bursts->mappings.items[bursts->mappings.count++] = mapping;
    return NULL;
}

struct resampler resampler_for(const struct bursts *bursts, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < bursts->kept.count; i++)
        total += bursts->kept.items[i].about.weight;
    return (struct resampler){total / (double)count, 0.5};
}

static void thin(struct bursts *bursts)
{
    struct resampler resampler = resampler_for(bursts, MAX_KEPT / 2);
    size_t count = 0;
    for (size_t i = 0; i < bursts->kept.count; i++) {
        struct kept_burst burst = bursts->kept.items[i];
        size_t copies = resample(&resampler, burst.about.weight);
        burst.about.weight = (double)copies * resampler.unit;
        if (copies)
            bursts->kept.items[count++] = burst;
        else
            free(burst.addresses);
    }
    bursts->kept.count = count;
}

pk_error *bursts_add(struct bursts *bursts, struct str message)
{
    if (bursts->kept.count == MAX_KEPT)
        thin(bursts);
    struct kept_burst burst = {.size = message.size - sizeof burst.about};
    memcpy(&burst.about, message.data, sizeof burst.about);
    TRY_ALLOC(vec_reserve(&bursts->kept, 1) && (burst.addresses = NEW_ARRAY(uint8_t, burst.size)));
    memcpy(burst.addresses, message.data + sizeof burst.about, burst.size);
    bursts->kept.items[bursts->kept.count++] = burst;
    return NULL;
}

void bursts_free(struct bursts *bursts)
{
    for (size_t i = 0; i < bursts->mappings.count; i++)
        free(bursts->mappings.items[i].path);
    for (size_t i = 0; i < bursts->kept.count; i++)
        free(bursts->kept.items[i].addresses);
    vec_free(&bursts->mappings);
    vec_free(&bursts->kept);
}

/* The bytes of code that ran from a branch target on, or in a file, by half of the recording. */
struct halves {
    double bytes[2];
};

struct summary {
    struct u64_map targets; /* indices into `at_target` */
    VEC(struct halves) at_target;
    struct u64_map paths; /* by hash: indices into `files` */
    size_t *file_of_mapping;
    struct summary_file {
        struct halves total;
        size_t latest_burst;
    } *files;
};

static void free_summary(struct summary *summary)
{
    u64_map_free(&summary->targets);
    u64_map_free(&summary->paths);
    free(summary->at_target.items);
    free(summary->file_of_mapping);
    free(summary->files);
}

static size_t file_at(const struct summary *summary, uint64_t address)
{
    return summary->file_of_mapping[(address >> MAPPING_SHIFT) - 1];
}

static pk_error *count_burst(struct summary *summary, const struct kept_burst *burst, size_t number,
                             pk_record_binary *binaries)
{
    /* Neighbours in time go to different halves; by a hash, since threads take turns. */
    size_t half = (number ^ (hash_u64(number / 2) >> 32)) & 1;
    struct cursor in = cursor_over(burst->addresses, burst->size);
    uint64_t previous = 0, start = 0;
    for (size_t i = 0; i < burst->about.branch_count; i++, start = take_address(&in, &previous)) {
        uint64_t size = take_address(&in, &previous) - start + 2;
        if (size >> MAPPING_SHIFT)
            continue;
        const uint64_t *index = u64_map_insert(&summary->targets, start, summary->at_target.count);
        TRY_ALLOC(index && (*index < summary->at_target.count ||
                            vec_push(&summary->at_target, (struct halves){0})));
        size_t file = file_at(summary, start);
        summary->at_target.items[*index].bytes[half] += burst->about.weight * (double)size;
        summary->files[file].total.bytes[half] += burst->about.weight * (double)size;
        binaries[file].bursts += summary->files[file].latest_burst != number + 1;
        summary->files[file].latest_burst = number + 1;
    }
    return NULL;
}

static pk_error *list_files(const struct bursts *bursts, struct summary *summary,
                            record_binaries *binaries)
{
    size_t count = bursts->mappings.count;
    TRY_ALLOC((summary->file_of_mapping = NEW_ARRAY(size_t, count)) &&
              (summary->files = NEW_ZEROED(struct summary_file, count)));
    for (size_t i = 0; i < count; i++) {
        const char *path = bursts->mappings.items[i].path;
        const uint64_t *file =
            u64_map_insert(&summary->paths, hash_bytes(path, strlen(path)), binaries->count);
        TRY_ALLOC(file && (*file < binaries->count ||
                           vec_push(binaries, (pk_record_binary){.path = path})));
        summary->file_of_mapping[i] = *file;
    }
    return NULL;
}

static int compare_shares(const void *a, const void *b)
{
    return COMPARE(((const pk_record_binary *)b)->share, ((const pk_record_binary *)a)->share);
}

pk_error *bursts_summarize(const struct bursts *bursts, record_binaries *binaries)
{
    SCOPED(free_summary) struct summary summary = {0};
    TRY(list_files(bursts, &summary, binaries));
    for (size_t i = 0; i < bursts->kept.count; i++)
        TRY(count_burst(&summary, &bursts->kept.items[i], i, binaries->items));
    double all = 0;
    for (size_t i = 0; i < summary.at_target.count; i++) {
        size_t file = file_at(&summary, summary.targets.entries.items[i].key);
        const double *part = summary.at_target.items[i].bytes;
        const double *total = summary.files[file].total.bytes;
        if (total[0] > 0 && total[1] > 0)
            binaries->items[file].overlap += fmin(part[0] / total[0], part[1] / total[1]);
        binaries->items[file].share += part[0] + part[1];
        all += part[0] + part[1];
    }
    qsort(binaries->items, binaries->count, sizeof *binaries->items, compare_shares);
    while (binaries->count && !(binaries->items[binaries->count - 1].share > 0))
        binaries->count--;
    for (size_t i = 0; i < binaries->count; i++)
        binaries->items[i].share /= all;
    return NULL;
}
