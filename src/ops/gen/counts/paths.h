/* Sequences of numbers, such as call stacks, that share their prefixes and compare by id. */
#ifndef OPS_GEN_COUNTS_PATHS_H
#define OPS_GEN_COUNTS_PATHS_H

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

/* A path's id is above its parent's. */
typedef uint32_t path_id;
enum { EMPTY_PATH = 0 };

struct path_step {
    path_id parent;
    uint32_t item;
    path_id first_extension; /* the only one that is not in the index, or EMPTY_PATH */
};

typedef VEC(uint32_t) path_items;

/* {0} has only the empty path. */
struct paths {
    VEC(struct path_step) steps; /* by id - 1 */
    struct hash_index index;
    path_items scratch;
};

/* Every id is below this. */
static inline size_t paths_count(const struct paths *paths)
{
    return paths->steps.count + 1;
}

/* The path is not empty. */
static inline struct path_step paths_last(const struct paths *paths, path_id path)
{
    return paths->steps.items[path - 1];
}

/* Replaces *path by the one with the item at its end. */
MUST_USE pk_error *paths_extend(struct paths *paths, path_id *path, uint32_t item);
/* Replaces the content of *items. */
MUST_USE pk_error *paths_items(const struct paths *paths, path_id path, path_items *items);

/* UINT32_MAX stands for no limit. */
struct path_limits {
    uint32_t repeat; /* the longest sequence whose adjacent repeats are dropped */
    uint32_t depth;  /* how many of the last items are then kept */
};

/* Shortens items in place, and gives how many are left. */
size_t path_items_shorten(uint32_t *items, size_t count, struct path_limits limits);
MUST_USE pk_error *paths_shorten(struct paths *paths, path_id *path, struct path_limits limits);
/* Renumbers them in depth-first order, and fills new_ids. They cannot be extended after that. */
MUST_USE pk_error *paths_sort(struct paths *paths, path_id *new_ids);
void paths_free(struct paths *paths);

#endif
