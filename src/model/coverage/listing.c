#include "model/coverage/listing.h"

#include "base/search.h"
#include "model/coverage/source_name.h"

void cov_listing_free(struct cov_listing *listing)
{
    cov_view_free(&listing->view);
    vec_free(&listing->exclusions.lines);
    vec_free(&listing->exclusions.branches);
    vec_free(&listing->lines);
    vec_free(&listing->uncut_lines);
    vec_free(&listing->functions);
    vec_free(&listing->instances);
    cov_union_free(&listing->sum);
    vec_free(&listing->order);
    buffer_free(&listing->scratch);
}

bool line_runs_contain(const line_runs *runs, uint32_t line)
{
    size_t after = COUNT_UP_TO(runs->items, runs->count, first, line);
    return after && runs->items[after - 1].last >= line;
}

/* Room for the instances has been reserved, so pointers to them stay valid. */
static pk_error *add_function(struct cov_listing *listing, const pk_coverage *coverage,
                              const struct keyed *instances, size_t count)
{
    const struct cov_function *functions = coverage->map->functions.items;
    pk_function function = {.instances = listing->instances.items + listing->instances.count,
                            .instance_count = count};
    cov_place end = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)instances[i].value;
        pk_instance instance = cov_instance(coverage, id);
        listing->instances.items[listing->instances.count++] = instance;
        function.count = saturating_add(function.count, instance.count);
        end = MAX(end, functions[id].body->end);
    }
    function.range = range_between(functions[instances[0].value].body->start, end);
    TRY_ALLOC(vec_push(&listing->functions, function));
    return cov_union_add(&listing->sum, coverage, instances, count);
}

/* One macro can define many functions, which then all start at one place. */
static pk_error *add_group(struct cov_listing *listing, const pk_coverage *coverage,
                           const struct keyed *group, size_t count)
{
    if (count == 1)
        return add_function(listing, coverage, group, 1);
    TRY_ALLOC(vec_reserve(&listing->order, 2 * count));
    struct keyed *order = listing->order.items;
    for (size_t i = 0; i < count; i++)
        order[i] =
            (struct keyed){source_name_hash(coverage->map->functions.items[group[i].value].name,
                                            &listing->scratch),
                           group[i].value};
    TRY(buffer_check(&listing->scratch));
    sort_with_scratch(order, count, order + count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].key == order[first].key)
            end++;
        TRY(add_function(listing, coverage, order + first, end - first));
    }
    return NULL;
}

/* A stable sort of structs that start with their range. */
static pk_error *sort_by_range(struct cov_listing *listing, void *items, size_t count, size_t size)
{
    listing->scratch.size = 0;
    buffer_bytes(&listing->scratch, items, count * size);
    TRY_ALLOC(!listing->scratch.failed && vec_reserve(&listing->order, (2 * count) + 1));
    struct keyed *order = listing->order.items;
    for (size_t i = 0; i < count; i++) {
        const pk_source_range *range = (const void *)((char *)items + (i * size));
        order[i] = (struct keyed){place_at(range->line, range->column), i};
    }
    sort_with_scratch(order, count, order + count);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + (i * size), listing->scratch.data + (order[i].value * size), size);
    return NULL;
}

static pk_coverage_totals tally_listing(const struct cov_listing *listing)
{
    pk_coverage_totals totals = {0};
    for (size_t i = 0; i < listing->lines.count; i++) {
        pk_line_run run = listing->lines.items[i];
        tally_add(&totals.lines, run.last - run.first + 1, run.count != 0);
    }
    for (size_t i = 0; i < listing->functions.count; i++) {
        const pk_function *function = &listing->functions.items[i];
        tally_add(&totals.functions, 1, function->count != 0);
        for (size_t instance = 0; instance < function->instance_count; instance++)
            tally_add(&totals.instances, 1, function->instances[instance].count != 0);
    }
    cov_union_tally(&listing->sum, &totals);
    return totals;
}

static pk_error *cut_lines(struct cov_listing *listing)
{
    const line_runs *cuts = &listing->exclusions.lines;
    line_runs uncut = listing->lines;
    listing->lines = listing->uncut_lines;
    listing->uncut_lines = uncut;
    listing->lines.count = 0;
    size_t cut = 0;
    for (size_t i = 0; i < uncut.count; i++) {
        for (pk_line_run rest = uncut.items[i]; rest.first <= rest.last;) {
            while (cut < cuts->count && cuts->items[cut].last < rest.first)
                cut++;
            pk_line_run kept = rest;
            bool is_cut = cut < cuts->count && cuts->items[cut].first <= rest.last;
            kept.last = is_cut ? cuts->items[cut].first - 1 : rest.last;
            if (kept.first <= kept.last)
                TRY_ALLOC(vec_push(&listing->lines, kept));
            rest.first = (is_cut ? MIN(cuts->items[cut].last, rest.last) : rest.last) + 1;
        }
    }
    return NULL;
}

#define DROP_ON_LINES(vec, runs)                                                                   \
    do {                                                                                           \
        size_t kept = 0;                                                                           \
        for (size_t i = 0; i < (vec)->count; i++)                                                  \
            if (!line_runs_contain(runs, (vec)->items[i].range.line))                              \
                (vec)->items[kept++] = (vec)->items[i];                                            \
        (vec)->count = kept;                                                                       \
    } while (0)

static pk_tally tally_less(pk_tally all, pk_tally part)
{
    return (pk_tally){all.count - part.count, all.covered - part.covered};
}

static pk_error *apply_exclusions(struct cov_listing *listing)
{
    const struct cov_exclusions *marked = &listing->exclusions;
    pk_coverage_totals all = listing->data.totals;
    TRY(cut_lines(listing));
    DROP_ON_LINES(&listing->functions, &marked->lines);
    DROP_ON_LINES(&listing->sum.regions, &marked->lines);
    DROP_ON_LINES(&listing->sum.branches, &marked->lines);
    DROP_ON_LINES(&listing->sum.decisions, &marked->lines);
    DROP_ON_LINES(&listing->sum.branches, &marked->branches);
    DROP_ON_LINES(&listing->sum.decisions, &marked->branches);
    pk_coverage_totals kept = listing->data.totals = tally_listing(listing);
    listing->data.excluded = (pk_coverage_totals){
        tally_less(all.lines, kept.lines),         tally_less(all.functions, kept.functions),
        tally_less(all.instances, kept.instances), tally_less(all.regions, kept.regions),
        tally_less(all.branches, kept.branches),   tally_less(all.conditions, kept.conditions)};
    return NULL;
}

pk_error *cov_listing_build(struct cov_listing *listing, const pk_coverage *coverage, uint32_t file)
{
    struct cov_view *view = &listing->view;
    struct cov_union *sum = &listing->sum;
    listing->file = file;
    listing->lines.count = listing->functions.count = listing->instances.count = 0;
    cov_union_clear(sum);
    TRY(cov_view_file(view, coverage, file));
    TRY(cov_segments_lines(&view->segments, &listing->lines));
    TRY_ALLOC(vec_reserve(&listing->instances, view->instances.count));
    for (size_t first = 0, end; first < view->instances.count; first = end) {
        end = cov_group_end(view, first);
        TRY(add_group(listing, coverage, view->instances.items + first, end - first));
    }
    TRY(sort_by_range(listing, sum->branches.items, sum->branches.count, sizeof(pk_branch)));
    TRY(sort_by_range(listing, sum->decisions.items, sum->decisions.count, sizeof(pk_decision)));
    listing->data = (pk_listing){.totals = tally_listing(listing)};
    if (listing->exclusions.lines.count || listing->exclusions.branches.count)
        TRY(apply_exclusions(listing));
    listing->data = (pk_listing){.path = coverage->map->files[file].path.data,
                                 .local_path = coverage->map->files[file].local_path,
                                 .lines = listing->lines.items,
                                 .line_run_count = listing->lines.count,
                                 .segments = view->segments.list.items,
                                 .segment_count = view->segments.list.count,
                                 .functions = listing->functions.items,
                                 .function_count = listing->functions.count,
                                 .regions = sum->regions.items,
                                 .region_count = sum->regions.count,
                                 .branches = sum->branches.items,
                                 .branch_count = sum->branches.count,
                                 .decisions = sum->decisions.items,
                                 .decision_count = sum->decisions.count,
                                 .totals = listing->data.totals,
                                 .excluded = listing->data.excluded};
    return NULL;
}
