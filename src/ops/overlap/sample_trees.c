#include "ops/overlap/sample_trees.h"

#include "ops/weights/load.h"

#include <math.h>

/* Past every location. */
#define NO_LOC UINT64_MAX

void add_line_sums(struct line_sums *sums, const pk_sample_node *node, uint64_t hot_count)
{
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind != PK_SAMPLE_LINE)
            continue;
        sums->samples = saturating_add(sums->samples, record->count);
        sums->largest = MAX(sums->largest, record->count);
        sums->hot_lines += record->count >= hot_count;
    }
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        add_line_sums(sums, &node->inlinees[i], hot_count);
}

void count_hot(struct hot_counts *counts, bool in_base, bool in_test, uint64_t times)
{
    counts->in[BASE] += in_base ? times : 0;
    counts->in[TEST] += in_test ? times : 0;
    counts->both += in_base && in_test ? times : 0;
    counts->either += in_base || in_test ? times : 0;
}

static void count_samples(const struct tree_rules *rules, uint64_t base, uint64_t test,
                          uint64_t lines, struct tree_overlap *overlap)
{
    overlap->joined = saturating_add(overlap->joined, MAX(base, test));
    overlap->shared = saturating_add(overlap->shared, MIN(base, test));
    count_hot(&overlap->hot_lines, base >= rules->hot_count[BASE], test >= rules->hot_count[TEST],
              lines);
}

void overlap_lone_tree(const struct tree_rules *rules, enum side side, struct line_sums sums,
                       struct tree_overlap *overlap)
{
    overlap->unique[side] = saturating_add(overlap->unique[side], sums.samples);
    count_samples(rules, side == BASE ? sums.samples : 0, side == TEST ? sums.samples : 0,
                  sums.hot_lines, overlap);
}

/* It goes through a similarity so that it rounds, and so prints, as in LLVM. */
static double distance(uint64_t base, uint64_t test, const struct tree_overlap *overlap)
{
    return 1 - (1 - fabs(share_of(base, overlap->samples[BASE]) -
                         share_of(test, overlap->samples[TEST])));
}

/* Moves *at to the next line record and gives its location. */
static sample_loc next_line(const pk_sample_node *node, uint32_t *at)
{
    while (*at < node->record_count && node->records[*at].kind != PK_SAMPLE_LINE)
        ++*at;
    return *at < node->record_count ? node->records[*at].loc : NO_LOC;
}

static double lines_distance(const struct tree_rules *rules, const pk_sample_node *base,
                             const pk_sample_node *test, struct tree_overlap *overlap)
{
    double sum = 0;
    for (uint32_t i = 0, j = 0;;) {
        sample_loc a = next_line(base, &i);
        sample_loc b = next_line(test, &j);
        if (a == NO_LOC && b == NO_LOC)
            return sum;
        uint64_t in_base = a <= b ? base->records[i++].count : 0;
        uint64_t in_test = b <= a ? test->records[j++].count : 0;
        if (a != b)
            overlap->unique[b < a] = saturating_add(overlap->unique[b < a], in_base + in_test);
        count_samples(rules, in_base, in_test, 1, overlap);
        sum += distance(in_base, in_test, overlap);
    }
}

static double lone_distance(const struct tree_rules *rules, enum side side,
                            const pk_sample_node *node, struct tree_overlap *overlap)
{
    struct line_sums sums = {0};
    add_line_sums(&sums, node, rules->hot_count[side]);
    overlap_lone_tree(rules, side, sums, overlap);
    return distance(side == BASE ? sums.samples : 0, side == TEST ? sums.samples : 0, overlap);
}

/* `likely` is where the match is if both parents have the same inlinees. */
static const pk_sample_node *find_match(const pk_sample_node *parent, uint32_t likely,
                                        const pk_sample_node *node, const name_id *matches)
{
    name_id name = matches[node->name];
    if (likely < parent->inlinee_count && parent->inlinees[likely].site == node->site &&
        parent->inlinees[likely].name == name)
        return &parent->inlinees[likely];
    return name == NO_NAME ? NULL : sample_find_inlinee(parent, node->site, name);
}

double overlap_trees(const struct tree_rules *rules, const pk_sample_node *base,
                     const pk_sample_node *test, struct tree_overlap *overlap)
{
    double sum = lines_distance(rules, base, test, overlap);
    for (uint32_t i = 0, j = 0; i < base->inlinee_count || j < test->inlinee_count;) {
        if (j == test->inlinee_count ||
            (i < base->inlinee_count && base->inlinees[i].site <= test->inlinees[j].site)) {
            const pk_sample_node *node = &base->inlinees[i++];
            const pk_sample_node *match = find_match(test, j, node, rules->matches[BASE]);
            sum += match ? 2 - (2 * overlap_trees(rules, node, match, overlap))
                         : lone_distance(rules, BASE, node, overlap);
        } else {
            const pk_sample_node *node = &test->inlinees[j++];
            if (!find_match(base, i - 1, node, rules->matches[TEST]))
                sum += lone_distance(rules, TEST, node, overlap);
        }
    }
    return (2 - sum) / 2;
}
