#include "model/sample/node.h"

static size_t first_record_from(const pk_sample_node *node, struct sample_record key)
{
    size_t low = 0;
    for (size_t high = node->record_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sample_record_compare(&node->records[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t first_inlinee_from(const pk_sample_node *node, sample_loc site, name_id name)
{
    const pk_sample_node key = {.site = site, .name = name};
    size_t low = 0;
    for (size_t high = node->inlinee_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sample_inlinee_compare(&node->inlinees[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t sample_first_record_at(const pk_sample_node *node, sample_loc loc)
{
    return first_record_from(node, (struct sample_record){.loc = loc});
}

size_t sample_first_inlinee_at(const pk_sample_node *node, sample_loc site)
{
    return first_inlinee_from(node, site, 0);
}

struct sample_record *sample_find_record(const pk_sample_node *node, sample_loc loc,
                                         pk_sample_record_kind kind, name_id name)
{
    struct sample_record key = {.loc = loc, .name = name, .kind = kind};
    size_t at = first_record_from(node, key);
    bool found = at < node->record_count && sample_record_compare(&node->records[at], &key) == 0;
    return found ? &node->records[at] : NULL;
}

pk_sample_node *sample_find_inlinee(const pk_sample_node *node, sample_loc site, name_id name)
{
    size_t at = first_inlinee_from(node, site, name);
    bool found = at < node->inlinee_count && node->inlinees[at].site == site &&
                 node->inlinees[at].name == name;
    return found ? &node->inlinees[at] : NULL;
}

static const struct sample_record *first_line(const pk_sample_node *node)
{
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            return &node->records[i];
    return NULL;
}

uint64_t sample_head_estimate(const pk_sample_node *node, bool has_contexts)
{
    if (has_contexts && node->head)
        return node->head;
    const struct sample_record *line = first_line(node);
    uint64_t count = 0;
    if (line && (!node->inlinee_count || line->loc < node->inlinees[0].site)) {
        count = line->count;
    } else {
        /* An indirect call that was promoted has several inlinees, which share its entries. */
        for (size_t i = 0;
             i < node->inlinee_count && node->inlinees[i].site == node->inlinees[0].site; i++)
            count = saturating_add(count, sample_head_estimate(&node->inlinees[i], has_contexts));
    }
    return count ? count : node->total > 0;
}

uint64_t sample_max_count(const pk_sample_node *node)
{
    uint64_t max = 0;
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            max = MAX(max, node->records[i].count);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        uint64_t inside = sample_max_count(&node->inlinees[i]);
        max = MAX(max, inside);
    }
    return max;
}
