/* Counting sort: grouping items by a small key, without moving them. */
#ifndef BASE_DISTRIBUTE_H
#define BASE_DISTRIBUTE_H

#include "base/error.h"

enum { MAX_PARTS = 4096 };

/* Sets parts[i] for each item from begin to end. Runs on many threads at once. */
typedef void part_finder(const void *context, size_t begin, size_t end, uint16_t *parts);

/* {0} is empty. Part p holds items[starts[p]] up to items[starts[p + 1]], in rising order. */
struct distribution {
    uint32_t *items, *starts;
};

/* Groups the numbers below `count` on all cores. distribution_free() is needed even on failure. */
MUST_USE pk_error *distribute(const pk_env *env, size_t count, size_t part_count, part_finder *find,
                              const void *context, struct distribution *result);
/*
 * The same on one thread, for any number of parts. Item i is in the part that the uint32_t at
 * keys + i * stride names, or in none if that is not below `part_count`.
 */
MUST_USE pk_error *counting_sort(const void *keys, size_t stride, size_t count, size_t part_count,
                                 struct distribution *result);
void distribution_free(struct distribution *distribution);

#endif
