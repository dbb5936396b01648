#include "model/coverage/view.h"

#include "base/search.h"

/* In the owner of a span, which is a function, or NO_INDEX for a macro. */
#define WAS_LENT (UINT32_C(1) << 31)

void cov_view_free(struct cov_view *view)
{
    cov_segments_free(&view->segments);
    cov_segments_free(&view->other);
    vec_free(&view->instances);
    hash_index_free(&view->span_index);
}

pk_error *cov_scope_segments(struct cov_segments *segments, const struct cov_body *body,
                             const struct cov_counts *counts, uint32_t scope)
{
    segments->spans.count = 0;
    TRY_ALLOC(vec_reserve(&segments->spans,
                          body->scopes[scope + 1].first_region - body->scopes[scope].first_region));
    FOR_EACH_REGION (region, body, scope)
        segments->spans.items[segments->spans.count++] = (struct cov_span){
            region->start, region->end, cov_value(counts, region->value), region->kind, 0};
    TRY(cov_segments_sort(segments));
    return cov_segments_build(segments);
}

pk_error *cov_view_instances(struct cov_view *view, const pk_coverage *coverage, uint32_t file)
{
    const struct cov_file *entry = &coverage->map->files[file];
    view->instances.count = 0;
    TRY_ALLOC(vec_reserve(&view->instances, 2 * (size_t)entry->function_count));
    for (uint32_t i = 0; i < entry->function_count; i++) {
        cov_prefetch(coverage, entry->functions, i, entry->function_count);
        uint32_t id = entry->functions[i];
        const struct cov_function *function = &coverage->map->functions.items[id];
        if (function->file == file && cov_is_visible(coverage, id))
            view->instances.items[view->instances.count++] =
                (struct keyed){function->body->start, id};
    }
    if (view->instances.count)
        sort_with_scratch(view->instances.items, view->instances.count,
                          view->instances.items + view->instances.count);
    return NULL;
}

bool cov_same_outline(const struct cov_body *a, const struct cov_body *b)
{
    if (a == b)
        return true;
    const struct cov_scope *scope = &b->scopes[b->main_scope];
    const struct cov_region *other = b->regions + scope->first_region;
    const struct cov_region *other_end = b->regions + scope[1].first_region;
    FOR_EACH_REGION (region, a, a->main_scope) {
        if (other == other_end || region->start != other->start || region->end != other->end)
            return false;
        other++;
    }
    return other == other_end;
}

/* A header's regions come thousands of times over, so they are added up before they are sorted. */
static pk_error *add_scope(struct cov_view *view, const struct cov_body *body,
                           const struct cov_counts *counts, uint32_t scope, uint32_t function)
{
    __typeof__(view->segments.spans) *spans = &view->segments.spans;
    uint32_t owner = scope == body->main_scope ? function : NO_INDEX;
    FOR_EACH_REGION (region, body, scope) {
        uint32_t at;
        TRY_ALLOC(HASH_FIND_OR_PUSH(
            &view->span_index, spans, hash_pair(region->start, region->end), at,
            spans->items[at].start == region->start && spans->items[at].end == region->end,
            (struct cov_span){region->start, region->end, 0, region->kind, owner}));
        cov_span_absorb(&spans->items[at], region->kind, cov_value(counts, region->value));
    }
    return NULL;
}

static bool has_one_outline(const pk_coverage *coverage, const struct keyed *group, size_t count)
{
    const struct cov_body *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct cov_body *body = coverage->map->functions.items[group[i].value].body;
        if (!coverage->counts[group[i].value].values)
            continue;
        if (first && !cov_same_outline(first, body))
            return false;
        first = body;
    }
    return true;
}

/*
 * Under `if constexpr` or #ifdef, instances have different regions. One that reads 0 in the
 * instances that have it would hide the count that the others have there, so it gets theirs. It
 * cannot hide the count of the function's first line.
 */
static pk_error *lend_counts(struct cov_view *view, const pk_coverage *coverage, uint32_t lender)
{
    const struct cov_function *functions = coverage->map->functions.items;
    const struct cov_body *body = functions[lender].body;
    TRY(cov_scope_segments(&view->other, body, &coverage->counts[lender], body->main_scope));
    const pk_segment *segment = view->other.list.items;
    const pk_segment *last = segment + view->other.list.count - 1;
    struct cov_span *spans = view->segments.spans.items;
    for (size_t i = COUNT_UP_TO(spans, view->segments.spans.count, start, body->start);
         i < view->segments.spans.count && spans[i].start < body->end; i++) {
        struct cov_span *span = &spans[i];
        if (span->owner == NO_INDEX || span->kind == REGION_SKIPPED ||
            line_of(span->end) == line_of(body->start) ||
            functions[span->owner & ~WAS_LENT].body->start != body->start ||
            (span->count && !(span->owner & WAS_LENT)))
            continue;
        while (segment < last && segment_place(segment + 1) <= span->start)
            segment++;
        /* The lender may have skipped the text in which the span starts. */
        const pk_segment *counted = segment;
        while (counted < last && !counted->has_count && segment_place(counted + 1) < span->end)
            counted++;
        span->count = saturating_add(span->count, counted->count);
        span->owner |= WAS_LENT;
    }
    return NULL;
}

pk_error *cov_view_file(struct cov_view *view, const pk_coverage *coverage, uint32_t file)
{
    const struct cov_map *map = coverage->map;
    view->segments.spans.count = 0;
    clear_for_reuse(&view->span_index);
    for (uint32_t i = 0; i < map->files[file].function_count; i++) {
        cov_prefetch(coverage, map->files[file].functions, i, map->files[file].function_count);
        uint32_t id = map->files[file].functions[i];
        const struct cov_body *body = map->functions.items[id].body;
        for (uint32_t scope = 0; cov_is_visible(coverage, id) && scope < body->scope_count; scope++)
            if (cov_scope_file(map, &body->scopes[scope]) == file)
                TRY(add_scope(view, body, &coverage->counts[id], scope, id));
    }
    TRY(cov_segments_sort(&view->segments));
    TRY(cov_view_instances(view, coverage, file));
    return cov_view_segments(view, coverage);
}

pk_error *cov_view_segments(struct cov_view *view, const pk_coverage *coverage)
{
    for (size_t first = 0, end; first < view->instances.count; first = end) {
        end = cov_group_end(view, first);
        if (has_one_outline(coverage, view->instances.items + first, end - first))
            continue;
        for (size_t i = first; i < end; i++)
            if (coverage->counts[view->instances.items[i].value].values)
                TRY(lend_counts(view, coverage, (uint32_t)view->instances.items[i].value));
    }
    return cov_segments_build(&view->segments);
}
