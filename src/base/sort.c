#include "base/sort.h"

#include "base/memory.h"

enum { INSERTION_RUN = 12, RADIX_FROM = 512 };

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

static void merge_sort(struct keyed *items, size_t count, struct keyed *scratch)
{
    if (count <= INSERTION_RUN) {
        insertion_sort(items, count);
        return;
    }
    size_t half = count / 2;
    merge_sort(items, half, scratch);
    merge_sort(items + half, count - half, scratch);
    if (items[half - 1].key <= items[half].key)
        return;
    memcpy(scratch, items, half * sizeof *items);
    const struct keyed *left = scratch;
    const struct keyed *right = items + half;
    struct keyed *to = items;
    while (left < scratch + half && right < items + count) {
        bool from_right = right->key < left->key;
        *to++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(to, left, (size_t)(scratch + half - left) * sizeof *items);
}

/* Splits on the highest eight bits in which the keys differ, so depth is at most eight. */
void sort_with_scratch(struct keyed *items, size_t count, struct keyed *scratch)
{
    if (count < RADIX_FROM) {
        merge_sort(items, count, scratch);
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
        scratch[ends[(uint8_t)(items[i].key >> shift)]++] = items[i];
    memcpy(items, scratch, count * sizeof *items);
    for (size_t digit = 0, start = 0; shift && digit < 256; start = ends[digit++])
        sort_with_scratch(items + start, ends[digit] - start, scratch);
}

bool sort_keyed(struct keyed *items, size_t count)
{
    if (count < RADIX_FROM) {
        struct keyed scratch[RADIX_FROM / 2];
        merge_sort(items, count, scratch);
        return true;
    }
    AUTO_FREE struct keyed *scratch = NEW_ARRAY(struct keyed, count);
    if (scratch)
        sort_with_scratch(items, count, scratch);
    return scratch != NULL;
}
