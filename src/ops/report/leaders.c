#include "ops/report/leaders.h"

static int by_falling_weight(const void *first, const void *second)
{
    const struct row *a = first;
    const struct row *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->id, b->id);
}

void leaders_sort(struct leaders *leaders)
{
    if (leaders->rows.count)
        qsort(leaders->rows.items, leaders->rows.count, sizeof(struct row), by_falling_weight);
    if (leaders->rows.count < leaders->limit)
        return;
    leaders->rows.count = leaders->limit;
    leaders->least = leaders->rows.items[leaders->limit - 1].weight;
}

pk_error *leaders_offer(struct leaders *leaders, const row_list *rows, size_t total)
{
    bool has_room = true;
    os_lock(&leaders->lock);
    leaders->total += total;
    for (size_t i = 0; i < rows->count && has_room; i++) {
        if (rows->items[i].weight >= leaders->least)
            has_room = vec_push(&leaders->rows, rows->items[i]);
        if (leaders->rows.count == 2 * leaders->limit)
            leaders_sort(leaders);
    }
    os_unlock(&leaders->lock);
    return has_room ? NULL : error_no_memory();
}
