/* Dealing items into parts on all cores, so that each part can then be a task of its own. */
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

/* Deals out the numbers below `count`. distribution_free() is needed even if this fails. */
MUST_USE pk_error *distribute(const pk_env *env, size_t count, size_t part_count, part_finder *find,
                              const void *context, struct distribution *result);
void distribution_free(struct distribution *distribution);

#endif
