#include "ops/coverage/lcov/branch_lines.h"

/* The lines around the one in hand, by whether they ran. 0 where there is none. */
struct neighbours {
    const pk_listing *listing;
    size_t passed, ahead[2];
    uint32_t before[2];
};

/* Lines must rise. The result is the line itself if it has that state. */
static uint32_t look_ahead(struct neighbours *near, uint32_t line, bool has_run)
{
    const pk_line_run *runs = near->listing->lines;
    size_t count = near->listing->line_run_count;
    for (; near->passed < count && runs[near->passed].last < line; near->passed++)
        near->before[runs[near->passed].count != 0] = runs[near->passed].last;
    size_t *at = &near->ahead[has_run];
    while (*at < count && (runs[*at].last < line || (runs[*at].count != 0) != has_run))
        ++*at;
    return *at < count ? MAX(runs[*at].first, line) : 0;
}

static bool was_evaluated(const pk_branch *branch)
{
    return (branch->counts[0] && !branch->is_folded[0]) ||
           (branch->counts[1] && !branch->is_folded[1]);
}

bool place_branches(const pk_listing *listing, struct keyed *places)
{
    struct neighbours near = {.listing = listing};
    uint32_t first_evaluated = 0;
    uint32_t last_evaluated = 0;
    for (size_t first = 0, end = 0; first < listing->branch_count; first = end) {
        uint32_t line = listing->branches[first].range.line;
        bool is_evaluated = false;
        for (; end < listing->branch_count && listing->branches[end].range.line == line; end++)
            is_evaluated |= was_evaluated(&listing->branches[end]);
        uint32_t after = look_ahead(&near, line, is_evaluated);
        /* A line with an evaluated branch can take others that never were. */
        uint32_t before =
            is_evaluated ? near.before[true] : MAX(near.before[false], last_evaluated);
        bool goes_back = before && after != line &&
                         (is_evaluated || !after || line - MIN(before, line) < after - line);
        uint32_t place = goes_back ? before : after;
        if (is_evaluated && place) {
            first_evaluated = first_evaluated ? first_evaluated : place;
            last_evaluated = place;
        }
        for (size_t i = first; i < end; i++)
            places[i] = (struct keyed){place, i};
    }
    for (size_t i = 0; i < listing->branch_count; i++)
        if (!places[i].key)
            places[i].key = first_evaluated ? first_evaluated : listing->branches[i].range.line;
    return sort_keyed(places, listing->branch_count);
}
