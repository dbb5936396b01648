#include "model/sample/record_sum.h"

void record_sum_search_and_add(struct record_sum *sum, const struct sample_record *record)
{
    const pk_sample_node sorted = {.records = sum->records.items,
                                   .record_count = (uint32_t)sum->sorted};
    struct sample_record *known =
        sample_find_record(&sorted, record->loc, record->kind, record->name);
    if (known) {
        sample_count_add(sum->work, &known->count, record->count, 1);
        sum->guess = (size_t)(known - sorted.records) + 1;
    } else if (!vec_push(&sum->records, *record)) {
        sum->work->flags |= SAMPLE_NO_MEMORY;
    }
}

static void sort_sum(struct record_sum *sum)
{
    sum->records.count = sample_records_tidy(sum->work, sum->records.items, sum->records.count);
    sum->sorted = sum->records.count;
}

void record_sum_add_node(struct record_sum *sum, const pk_sample_node *node)
{
    if (sum->records.count - sum->sorted > sum->sorted / 2)
        sort_sum(sum);
    sum->guess = 0;
    for (size_t i = 0; i < node->record_count; i++)
        record_sum_add(sum, &node->records[i]);
}

void record_sum_take(struct record_sum *sum, pk_sample_node *node)
{
    sort_sum(sum);
    node->records = sample_alloc(sum->work, sum->sorted, sizeof *node->records);
    node->record_count = node->records ? (uint32_t)sum->sorted : 0;
    copy_bytes(node->records, sum->records.items, node->record_count * sizeof *node->records);
    sum->records.count = sum->sorted = 0;
}
