#include "model/sample/node.h"

#include "model/sample/record_sum.h"

pk_error *sample_too_deep(void)
{
    return error_new(PK_LIMIT, "inlined callees nest past the depth limit of %d levels",
                     PK_SAMPLE_MAX_DEPTH);
}

static int by_record(const void *a, const void *b)
{
    return sample_record_compare(a, b);
}

/* Files list a line's calls by count, so most arrays are a few moves from sorted. */
static void sort_records(struct sample_record *records, size_t count)
{
    size_t moves_left = (4 * count) + 256;
    for (size_t i = 1; i < count; i++) {
        struct sample_record record = records[i];
        size_t at = i;
        for (; at && sample_record_compare(&records[at - 1], &record) > 0; at--)
            records[at] = records[at - 1];
        records[at] = record;
        if (i - at > moves_left) {
            qsort(records, count, sizeof *records, by_record);
            return;
        }
        moves_left -= i - at;
    }
}

size_t sample_records_tidy(struct sample_work *work, struct sample_record *records, size_t count)
{
    size_t rising = 1;
    while (rising < count && sample_record_compare(&records[rising - 1], &records[rising]) < 0)
        rising++;
    if (LIKELY(rising >= count))
        return count;
    sort_records(records, count);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (sample_record_compare(&records[last], &records[i]) == 0)
            sample_count_add(work, &records[last].count, records[i].count, 1);
        else
            records[++last] = records[i];
    }
    return last + 1;
}

/* Stable, so that "the first wins" does not depend on how names are numbered. */
static void merge_inlinees(pk_sample_node *nodes, size_t count, pk_sample_node *scratch)
{
    size_t half = count / 2;
    if (!half)
        return;
    merge_inlinees(nodes, half, scratch);
    merge_inlinees(nodes + half, count - half, scratch);
    size_t to = half;
    while (to && sample_inlinee_compare(&nodes[to - 1], &nodes[half]) > 0)
        to--;
    size_t moved = half - to;
    copy_bytes(scratch, nodes + to, moved * sizeof *nodes);
    for (size_t left = 0, right = half; left < moved;) {
        bool from_right =
            right < count && sample_inlinee_compare(&nodes[right], &scratch[left]) < 0;
        nodes[to++] = from_right ? nodes[right++] : scratch[left++];
    }
}

/* Not inlined: its buffer must not be part of the frames that recurse down a tree. */
__attribute__((noinline)) static bool sort_inlinees(pk_sample_node *nodes, size_t count)
{
    pk_sample_node small[32];
    AUTO_FREE pk_sample_node *large = NULL;
    if (count / 2 > COUNT_OF(small) && !(large = NEW_ARRAY(pk_sample_node, count / 2)))
        return false;
    merge_inlinees(nodes, count, large ? large : small);
    return true;
}

static void tidy_inlinees(struct sample_work *work, pk_sample_node *node)
{
    pk_sample_node *nodes = node->inlinees;
    size_t count = node->inlinee_count;
    size_t rising = 1;
    while (rising < count && sample_inlinee_compare(&nodes[rising - 1], &nodes[rising]) < 0)
        rising++;
    if (LIKELY(rising >= count))
        return;
    if (!sort_inlinees(nodes, count)) {
        work->flags |= SAMPLE_NO_MEMORY;
        return;
    }
    node->inlinee_count = 0;
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && !sample_inlinee_compare(&nodes[start], &nodes[end]);)
            end++;
        nodes[node->inlinee_count++] =
            sample_nodes_sum(work, &nodes[start], end - start, sizeof *nodes);
    }
}

void sample_node_tidy_top(struct sample_work *work, pk_sample_node *node)
{
    if (node->record_count > 1)
        node->record_count = (uint32_t)sample_records_tidy(work, node->records, node->record_count);
    if (node->inlinee_count > 1)
        tidy_inlinees(work, node);
}

void sample_node_tidy(struct sample_work *work, pk_sample_node *node, const name_id *new_names)
{
    sample_read_ahead(node);
    if (new_names) {
        node->name = new_names[node->name];
        for (size_t i = 0; i < node->record_count; i++)
            if (node->records[i].kind != PK_SAMPLE_LINE)
                node->records[i].name = new_names[node->records[i].name];
    }
    for (size_t i = 0; i < node->inlinee_count; i++)
        sample_node_tidy(work, &node->inlinees[i], new_names);
    sample_node_tidy_top(work, node);
}

/* Counts for another control-flow graph mean nothing here. 0 is no checksum, and fits any. */
static bool checksums_agree(const pk_sample_node *a, const pk_sample_node *b)
{
    return a->checksum == b->checksum || !a->checksum || !b->checksum;
}

bool sample_add_totals(struct sample_work *work, pk_sample_node *to, const pk_sample_node *from,
                       uint64_t weight)
{
    if (UNLIKELY(!checksums_agree(to, from))) {
        work->flags |= SAMPLE_CONFLICTED;
        return false;
    }
    to->checksum |= from->checksum;
    sample_count_add(work, &to->total, from->total, weight);
    sample_count_add(work, &to->head, from->head, weight);
    return true;
}

pk_sample_node sample_nodes_sum(struct sample_work *work, const pk_sample_node *first, size_t count,
                                size_t stride)
{
    if (count == 1)
        return *first;
    pk_sample_node sum = {
        .site = first->site, .name = first->name, .attributes = first->attributes};
    SCOPED(record_sum_free) struct record_sum records = {.work = work};
    size_t inlinees = 0;
    for (size_t i = 0; i < count; i++) {
        const pk_sample_node *part = (const void *)((const char *)first + (i * stride));
        if (sample_add_totals(work, &sum, part, 1)) {
            record_sum_add_node(&records, part);
            inlinees += part->inlinee_count;
        }
    }
    record_sum_take(&records, &sum);
    sum.inlinees = sample_alloc(work, inlinees, sizeof *sum.inlinees);
    for (size_t i = 0; sum.inlinees && i < count; i++) {
        const pk_sample_node *part = (const void *)((const char *)first + (i * stride));
        for (size_t j = 0; checksums_agree(&sum, part) && j < part->inlinee_count; j++)
            sum.inlinees[sum.inlinee_count++] = part->inlinees[j];
    }
    tidy_inlinees(work, &sum);
    return sum;
}

static struct sample_record weighted(struct sample_work *work, const struct sample_record *from,
                                     uint64_t weight)
{
    struct sample_record record = {.loc = from->loc, .name = from->name, .kind = from->kind};
    sample_count_add(work, &record.count, from->count, weight);
    return record;
}

pk_sample_node sample_node_copy(struct sample_work *work, const pk_sample_node *from,
                                uint64_t weight)
{
    pk_sample_node copy = {.site = from->site, .name = from->name, .attributes = from->attributes};
    sample_add_totals(work, &copy, from, weight);
    copy.records = sample_alloc(work, from->record_count, sizeof *copy.records);
    for (size_t i = 0; copy.records && i < from->record_count; i++)
        copy.records[copy.record_count++] = weighted(work, &from->records[i], weight);
    copy.inlinees = sample_alloc(work, from->inlinee_count, sizeof *copy.inlinees);
    for (size_t i = 0; copy.inlinees && i < from->inlinee_count; i++)
        copy.inlinees[copy.inlinee_count++] = sample_node_copy(work, &from->inlinees[i], weight);
    return copy;
}

/*
 * Defines a zip of from's array into to's. The first pass adds to the items that exist, which is
 * all there is to do for runs of one program. Only new items need the second, which runs backwards
 * so that it can work in place.
 */
#define DEFINE_ZIP(function, type, items, count, compare, add, copy)                               \
    static void function(struct sample_work *work, pk_sample_node *to, const pk_sample_node *from, \
                         uint64_t weight)                                                          \
    {                                                                                              \
        if (!from->count)                                                                          \
            return;                                                                                \
        work->excess_steps += to->count - ((int64_t)from->count * SAMPLE_STEPS_PER_LOOKUP);        \
        size_t total = to->count;                                                                  \
        for (size_t i = 0, j = 0; j < from->count;) {                                              \
            int order = i < to->count ? compare(&to->items[i], &from->items[j]) : 1;               \
            if (order == 0)                                                                        \
                add(work, &to->items[i], &from->items[j], weight);                                 \
            total += order > 0;                                                                    \
            i += order <= 0;                                                                       \
            j += order >= 0;                                                                       \
        }                                                                                          \
        type *all = to->items;                                                                     \
        if (total > sample_capacity_for(to->count) &&                                              \
            !(all = sample_alloc(work, total, sizeof *all)))                                       \
            return;                                                                                \
        size_t i = to->count;                                                                      \
        for (size_t j = from->count, at = total; at > i;) {                                        \
            int order = i ? compare(&to->items[i - 1], &from->items[j - 1]) : -1;                  \
            j -= order <= 0;                                                                       \
            all[--at] = order < 0 ? copy(work, &from->items[j], weight) : to->items[--i];          \
        }                                                                                          \
        if (all != to->items)                                                                      \
            copy_bytes(all, to->items, i * sizeof *all);                                           \
        to->items = all;                                                                           \
        to->count = (uint32_t)total;                                                               \
    }

static void add_record(struct sample_work *work, struct sample_record *to,
                       const struct sample_record *from, uint64_t weight)
{
    sample_count_add(work, &to->count, from->count, weight);
}

DEFINE_ZIP(zip_records, struct sample_record, records, record_count, sample_record_compare,
           add_record, weighted)
DEFINE_ZIP(zip_inlinees, pk_sample_node, inlinees, inlinee_count, sample_inlinee_compare,
           sample_node_add, sample_node_copy)

void sample_node_add(struct sample_work *work, pk_sample_node *to, const pk_sample_node *from,
                     uint64_t weight)
{
    if (!sample_add_totals(work, to, from, weight))
        return;
    zip_records(work, to, from, weight);
    zip_inlinees(work, to, from, weight);
}
