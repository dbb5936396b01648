#include "model/coverage/totals.h"

void cov_totals_add(pk_coverage_totals *sum, const pk_coverage_totals *other)
{
    tally_join(&sum->lines, other->lines);
    tally_join(&sum->functions, other->functions);
    tally_join(&sum->instances, other->instances);
    tally_join(&sum->regions, other->regions);
    tally_join(&sum->branches, other->branches);
    tally_join(&sum->conditions, other->conditions);
}

static pk_error *tally_lines(struct cov_segments *segments, const struct cov_body *body,
                             const struct cov_counts *counts, pk_tally *lines)
{
    const struct cov_scope *scope = &body->scopes[body->main_scope];
    const struct cov_region *only = &body->regions[scope->first_region];
    /* Most functions of a C++ program are a single region. */
    if (scope[1].first_region - scope->first_region == 1 && only->kind == REGION_CODE &&
        only->start != only->end && column_of(only->end) != 1) {
        tally_add(lines, line_of(only->end) - line_of(only->start) + 1,
                  cov_value(counts, only->value) != 0);
        return NULL;
    }
    TRY(cov_scope_segments(segments, body, counts, body->main_scope));
    *lines = cov_segments_tally(segments);
    return NULL;
}

pk_error *cov_instance_totals(struct cov_listing *scratch, const pk_coverage *coverage,
                              uint32_t function, pk_coverage_totals *totals)
{
    const struct cov_body *body = coverage->map->functions.items[function].body;
    const struct cov_counts *counts = &coverage->counts[function];
    const struct cov_scope *ends = &body->scopes[body->scope_count];
    pk_coverage_totals own = {0};
    TRY(tally_lines(&scratch->view.other, body, counts, &own.lines));
    for (uint32_t i = 0; i < ends->first_region; i++)
        tally_add(&own.regions, body->regions[i].kind == REGION_CODE,
                  cov_value(counts, body->regions[i].value) != 0);
    for (uint32_t scope = 0; ends->first_branch && scope < body->scope_count; scope++) {
        if (body->scopes[scope].top != body->main_scope)
            continue;
        FOR_EACH_BRANCH (branch, body, scope)
            for (size_t side = 0; side < 2; side++)
                tally_add(&own.branches, branch->values[side] != 0,
                          cov_value(counts, branch->values[side]) != 0);
    }
    for (uint32_t i = 0; i < body->decision_count; i++) {
        if (body->decisions[i].scope != body->main_scope)
            continue;
        pk_decision decision;
        arena_reset(&scratch->sum.arena);
        TRY(cov_decide(body, &body->decisions[i], counts, &scratch->sum.arena, &decision));
        tally_join(&own.conditions, cov_decision_tally(&decision));
    }
    tally_add(&own.functions, 1, cov_entry_count(coverage, function) != 0);
    own.instances = own.functions;
    *totals = own;
    return NULL;
}

static void take_higher(pk_tally *best, pk_tally other)
{
    best->count = MAX(best->count, other.count);
    best->covered = MAX(best->covered, other.covered);
}

/* The best instance may miss only what all instances together miss. */
static void forgive(pk_tally *best, pk_tally together)
{
    best->covered =
        best->count - MIN(best->count - best->covered, together.count - together.covered);
}

static pk_error *tally_lines_together(struct cov_listing *scratch, const pk_coverage *coverage,
                                      const struct keyed *group, size_t count, pk_tally *lines)
{
    line_runs *runs = &scratch->lines;
    runs->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct cov_function *function = &coverage->map->functions.items[group[i].value];
        if (function->is_placeholder)
            continue;
        TRY(cov_scope_segments(&scratch->view.other, function->body,
                               &coverage->counts[group[i].value], function->body->main_scope));
        TRY(cov_segments_lines(&scratch->view.other, runs));
    }
    TRY_ALLOC(vec_reserve(&scratch->order, (2 * runs->count) + 1));
    struct keyed *order = scratch->order.items;
    for (size_t i = 0; i < runs->count; i++)
        order[i] = (struct keyed){runs->items[i].first, i};
    sort_with_scratch(order, runs->count, order + runs->count);
    uint32_t counted = 0; /* the line after the last one in each figure */
    uint32_t covered = 0;
    for (size_t i = 0; i < runs->count; i++) {
        pk_line_run run = runs->items[order[i].value];
        uint32_t end = run.last + 1;
        lines->count += MAX(end, counted) - MAX(run.first, counted);
        counted = MAX(end, counted);
        if (run.count) {
            lines->covered += MAX(end, covered) - MAX(run.first, covered);
            covered = MAX(end, covered);
        }
    }
    return NULL;
}

/* How the instances of a group differ, in ways that make the best of them a wrong answer. */
struct variety {
    bool in_lines; /* under `if constexpr` or #ifdef, each has only some of the lines */
    bool in_paths; /* they reached the file by different names, which llvm-cov keeps apart */
};

static pk_error *mend_group(struct cov_listing *scratch, const pk_coverage *coverage,
                            const struct keyed *group, size_t count, struct variety variety,
                            pk_coverage_totals *best)
{
    pk_coverage_totals together = {0};
    TRY(tally_lines_together(scratch, coverage, group, count, &together.lines));
    forgive(&best->lines, together.lines);
    if (!variety.in_paths)
        return NULL;
    cov_union_clear(&scratch->sum);
    TRY(cov_union_add(&scratch->sum, coverage, group, count));
    cov_union_tally(&scratch->sum, &together);
    forgive(&best->regions, together.regions);
    forgive(&best->branches, together.branches);
    forgive(&best->conditions, together.conditions);
    return NULL;
}

static pk_error *add_group(struct cov_listing *scratch, const pk_coverage *coverage,
                           const struct keyed *group, size_t count, pk_coverage_totals *totals)
{
    pk_coverage_totals best = {0};
    struct variety variety = {0};
    const struct cov_body *previous = NULL; /* of those that have code */
    uint64_t previous_lines = 0;
    bool is_whole = false; /* no instance of that body can do better */
    for (size_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)group[i].value;
        const struct cov_function *function = &coverage->map->functions.items[id];
        const struct cov_body *body = function->body;
        tally_add(&best.instances, 1, cov_entry_count(coverage, id) != 0);
        if (body == previous && (is_whole || !coverage->counts[id].values))
            continue;
        pk_coverage_totals own;
        TRY(cov_instance_totals(scratch, coverage, id, &own));
        take_higher(&best.lines, own.lines);
        take_higher(&best.regions, own.regions);
        take_higher(&best.branches, own.branches);
        take_higher(&best.conditions, own.conditions);
        if (function->is_placeholder)
            continue;
        if (previous && previous != body) {
            variety.in_lines |= own.lines.count != previous_lines;
            variety.in_paths |=
                body->scopes[body->main_scope].path != previous->scopes[previous->main_scope].path;
        }
        previous = body;
        previous_lines = own.lines.count;
        is_whole = own.lines.covered == own.lines.count &&
                   own.regions.covered == own.regions.count &&
                   own.branches.covered == own.branches.count && !own.conditions.count;
    }
    if (variety.in_lines || variety.in_paths)
        TRY(mend_group(scratch, coverage, group, count, variety, &best));
    tally_add(&best.functions, 1, best.instances.covered != 0);
    cov_totals_add(totals, &best);
    return NULL;
}

pk_error *cov_llvm_totals(struct cov_listing *scratch, const pk_coverage *coverage, uint32_t file,
                          pk_coverage_totals *totals)
{
    struct cov_view *view = &scratch->view;
    *totals = (pk_coverage_totals){0};
    TRY(cov_view_instances(view, coverage, file));
    for (size_t first = 0, end; first < view->instances.count; first = end) {
        end = cov_group_end(view, first);
        TRY(add_group(scratch, coverage, view->instances.items + first, end - first, totals));
    }
    return NULL;
}
