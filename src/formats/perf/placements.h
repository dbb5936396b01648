/*
 * Sets of address ranges that keep all their versions.
 *
 * A recording's samples are read in any order, and each needs the mappings that its process had at
 * its time. So a set is a persistent treap: a change copies the nodes on one path and gives a new
 * root, and the old root still stands for the old set. A change or a search takes logarithmic time,
 * and a fork, which shares its parent's root, takes none.
 */
#ifndef FORMATS_PERF_PLACEMENTS_H
#define FORMATS_PERF_PLACEMENTS_H

#include "base/error.h"
#include "base/memory.h"

/* An address from `start` up to `end`, plus the bias, is the target's address as it was linked. */
struct placement {
    uint64_t start, end, bias;
    uint32_t target, pid;
    bool is_other_build; /* the file only has the target's name */
};

/* The index of a root node. The placements of one set do not overlap. */
typedef uint32_t placement_set;
enum { NO_PLACEMENTS = 0 };

struct placement_node {
    uint32_t placement;
    placement_set children[2]; /* those at lower and at higher addresses */
};

/* {0} has only the empty set. */
struct placements {
    VEC(struct placement) all;
    VEC(struct placement_node) nodes; /* by set - 1 */
    size_t shared_nodes;              /* later nodes belong to no older version */
};

/* The first placement that ends after the address, or NULL. Valid until the next change. */
static inline const struct placement *placements_from(const struct placements *placements,
                                                      placement_set set, uint64_t address)
{
    const struct placement *found = NULL;
    while (set) {
        const struct placement_node *node = &placements->nodes.items[set - 1];
        const struct placement *place = &placements->all.items[node->placement];
        if (place->end > address)
            found = place;
        set = node->children[place->end <= address];
    }
    return found;
}

/* Replaces *set by a version with `added`, in rising order, for all that start in a range. */
MUST_USE pk_error *placements_replace(struct placements *placements, placement_set *set,
                                      uint64_t start, uint64_t end, const struct placement *added,
                                      size_t count);
void placements_free(struct placements *placements);

#endif
