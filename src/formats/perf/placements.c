#include "formats/perf/placements.h"

#include "base/hash.h"

static struct placement_node *node_of(const struct placements *placements, placement_set set)
{
    return &placements->nodes.items[set - 1];
}

static pk_error *add_node(struct placements *placements, struct placement_node node,
                          placement_set *set)
{
    TRY_ALLOC(placements->nodes.count < UINT32_MAX && vec_push(&placements->nodes, node));
    *set = (placement_set)placements->nodes.count;
    return NULL;
}

/* Copies the root first, if an older version may have it. */
static pk_error *set_child(struct placements *placements, placement_set *set, bool side,
                           placement_set child)
{
    if (*set <= placements->shared_nodes)
        TRY(add_node(placements, *node_of(placements, *set), set));
    node_of(placements, *set)->children[side] = child;
    return NULL;
}

/* halves[0] receives the placements that start below the address, and halves[1] the others. */
static pk_error *split(struct placements *placements, placement_set set, uint64_t address,
                       placement_set halves[2])
{
    halves[0] = halves[1] = NO_PLACEMENTS;
    if (!set)
        return NULL;
    struct placement_node node = *node_of(placements, set);
    bool half = placements->all.items[node.placement].start >= address;
    TRY(split(placements, node.children[!half], address, halves));
    TRY(set_child(placements, &set, !half, halves[half]));
    halves[half] = set;
    return NULL;
}

/* A hash serves as the random priority that keeps the tree shallow. */
static pk_error *join(struct placements *placements, placement_set low, placement_set high,
                      placement_set *set)
{
    *set = low ? low : high;
    if (!low || !high)
        return NULL;
    struct placement_node a = *node_of(placements, low), b = *node_of(placements, high);
    bool is_low_root = hash_u64(a.placement) > hash_u64(b.placement);
    placement_set child;
    TRY(is_low_root ? join(placements, a.children[1], high, &child)
                    : join(placements, low, b.children[0], &child));
    *set = is_low_root ? low : high;
    return set_child(placements, set, is_low_root, child);
}

pk_error *placements_replace(struct placements *placements, placement_set *set, uint64_t start,
                             uint64_t end, const struct placement *added, size_t count)
{
    placements->shared_nodes = placements->nodes.count;
    placement_set below[2], above[2], single;
    TRY(split(placements, *set, start, below));
    TRY(split(placements, below[1], end, above));
    for (size_t i = 0; i < count; i++) {
        struct placement_node node = {.placement = (uint32_t)placements->all.count};
        TRY_ALLOC(vec_push(&placements->all, added[i]));
        TRY(add_node(placements, node, &single));
        TRY(join(placements, below[0], single, &below[0]));
    }
    return join(placements, below[0], above[1], set);
}

void placements_free(struct placements *placements)
{
    vec_free(&placements->all);
    vec_free(&placements->nodes);
}
