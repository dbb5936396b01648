/* Comparing the samples of one function in two profiles. */
#ifndef OPS_OVERLAP_SAMPLE_TREES_H
#define OPS_OVERLAP_SAMPLE_TREES_H

#include "model/sample/profile.h"

enum side { BASE, TEST, SIDES };

/* Over the lines of a node and of all that is inlined into it. */
struct line_sums {
    uint64_t samples, largest, hot_lines;
};

/* How many functions or lines are hot in one profile, in both, and in either. */
struct hot_counts {
    uint64_t in[SIDES], both, either;
};

struct tree_overlap {
    uint64_t samples[SIDES], unique[SIDES];
    uint64_t shared, joined; /* sums of the smaller and of the larger count of each line */
    struct hot_counts hot_lines;
};

struct tree_rules {
    uint64_t hot_count[SIDES];
    const name_id *matches[SIDES]; /* of a side's names, on the other side */
};

void add_line_sums(struct line_sums *sums, const pk_sample_node *node, uint64_t hot_count);
void count_hot(struct hot_counts *counts, bool in_base, bool in_test, uint64_t times);

/* Counts a tree that only one side has. */
void overlap_lone_tree(const struct tree_rules *rules, enum side side, struct line_sums sums,
                       struct tree_overlap *overlap);
/* From 0 to 1: how alike the shares of the lines are. overlap->samples must be set. */
double overlap_trees(const struct tree_rules *rules, const pk_sample_node *base,
                     const pk_sample_node *test, struct tree_overlap *overlap);

#endif
