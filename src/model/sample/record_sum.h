/* Adding up the records of many copies of one function, which mostly repeat the same few. */
#ifndef MODEL_SAMPLE_RECORD_SUM_H
#define MODEL_SAMPLE_RECORD_SUM_H

#include "model/sample/node.h"

/* Start as {.work = ...}, whose flags receive its overflows and conflicts. */
struct record_sum {
    struct sample_work *work;
    sample_records records; /* tidy up to `sorted`; then those that were not found there */
    size_t sorted;
    size_t guess; /* the next record is often the one after the last */
};

void record_sum_search_and_add(struct record_sum *sum, const struct sample_record *record);

static inline void record_sum_add(struct record_sum *sum, const struct sample_record *record)
{
    if (sum->guess < sum->sorted && !sample_record_compare(&sum->records.items[sum->guess], record))
        sample_count_add(sum->work, &sum->records.items[sum->guess++].count, record->count, 1);
    else
        record_sum_search_and_add(sum, record);
}

void record_sum_add_node(struct record_sum *sum, const pk_sample_node *node);
/* Gives the node the tidy sum, in the work's arena, and starts anew. */
void record_sum_take(struct record_sum *sum, pk_sample_node *node);

static inline void record_sum_free(struct record_sum *sum)
{
    vec_free(&sum->records);
}

#endif
