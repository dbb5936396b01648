/*
 * A sweep over the sorted spans keeps those that are open on a stack. Compilers do not always nest
 * regions properly, so a span may end beneath the top: each entry knows the earliest end from the
 * bottom up to itself, which tells how deep to look.
 */
#include "model/coverage/segments.h"

enum { SHORT_RUN = 16 };

struct open_span {
    const struct cov_span *span;
    cov_place earliest_end;
};

void cov_segments_free(struct cov_segments *segments)
{
    vec_free(&segments->list);
    vec_free(&segments->spans);
    vec_free(&segments->open);
    vec_free(&segments->order);
}

/* A stable sort of part of the spans, which borrows as much room again behind them. */
static bool sort_spans(struct cov_segments *segments, size_t first, size_t count, bool by_end)
{
    if (!vec_reserve(&segments->order, 2 * count) || !vec_reserve(&segments->spans, count))
        return false;
    struct cov_span *spans = segments->spans.items + first;
    struct cov_span *copy = segments->spans.items + segments->spans.count;
    struct keyed *order = segments->order.items;
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){by_end ? ~spans[i].end : spans[i].start, i};
    sort_with_scratch(order, count, order + count);
    copy_bytes(copy, spans, count * sizeof *spans);
    for (size_t i = 0; i < count; i++)
        spans[i] = copy[order[i].value];
    return true;
}

static bool sort_run_by_end(struct cov_segments *segments, size_t first, size_t end)
{
    if (end - first > SHORT_RUN)
        return sort_spans(segments, first, end - first, true);
    struct cov_span *spans = segments->spans.items;
    for (size_t i = first + 1; i < end; i++) {
        struct cov_span span = spans[i];
        size_t at = i;
        for (; at > first && spans[at - 1].end < span.end; at--)
            spans[at] = spans[at - 1];
        spans[at] = span;
    }
    return true;
}

pk_error *cov_segments_sort(struct cov_segments *segments)
{
    size_t count = segments->spans.count;
    size_t sorted = 1;
    while (sorted < count &&
           segments->spans.items[sorted - 1].start <= segments->spans.items[sorted].start)
        sorted++;
    if (sorted < count)
        TRY_ALLOC(sort_spans(segments, 0, count, false));
    size_t kept = 0;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1;
             end < count && segments->spans.items[end].start == segments->spans.items[first].start;)
            end++;
        if (end - first > 1)
            TRY_ALLOC(sort_run_by_end(segments, first, end));
        struct cov_span *spans = segments->spans.items;
        spans[kept++] = spans[first];
        for (size_t i = first + 1; i < end; i++) {
            if (spans[i].end == spans[kept - 1].end)
                cov_span_absorb(&spans[kept - 1], spans[i].kind, spans[i].count);
            else
                spans[kept++] = spans[i];
        }
    }
    segments->spans.count = kept;
    return NULL;
}

/* Room has been reserved. */
static void put_blank(struct cov_segments *segments, cov_place place, bool is_entry)
{
    segments->list.items[segments->list.count++] =
        (pk_segment){line_of(place), column_of(place), 0, false, is_entry, false};
}

static ALWAYS_INLINE void put_count(struct cov_segments *segments, cov_place place,
                                    const struct cov_span *span, bool is_entry)
{
    bool has_count = span->kind != REGION_SKIPPED;
    pk_segment *to = segments->list.items + segments->list.count;
    if (!is_entry && segments->list.count && !to[-1].is_entry && to[-1].has_count == has_count &&
        to[-1].count == span->count)
        return;
    *to = (pk_segment){line_of(place), column_of(place), has_count ? span->count : 0,
                       has_count,      is_entry,         span->kind == REGION_GAP};
    segments->list.count++;
}

static void push_open(struct cov_segments *segments, const struct cov_span *span)
{
    struct open_span *top = segments->open.items + segments->open.count;
    cov_place earliest = segments->open.count++ ? MIN(top[-1].earliest_end, span->end) : span->end;
    *top = (struct open_span){span, earliest};
}

/* Closes the spans that end at `place` or before it. At least one does. */
static void close_until(struct cov_segments *segments, cov_place place)
{
    struct open_span *open = segments->open.items;
    size_t top = segments->open.count;
    while (segments->open.count && open[segments->open.count - 1].earliest_end <= place)
        segments->open.count--;
    struct keyed *closed = segments->order.items;
    size_t count = 0;
    for (size_t i = segments->open.count; i < top; i++) {
        if (open[i].span->end <= place)
            closed[count++] =
                (struct keyed){open[i].span->end, (size_t)(open[i].span - segments->spans.items)};
        else
            push_open(segments, open[i].span);
    }
    if (count > 1)
        sort_with_scratch(closed, count, closed + count);
    /* From each end to the next, the innermost of the spans that end at the next one shows. */
    cov_place end = closed[0].key;
    for (size_t i = 1; i < count; i++) {
        if (closed[i].key != end && (i + 1 == count || closed[i + 1].key != closed[i].key)) {
            put_count(segments, end, &segments->spans.items[closed[i].value], false);
            end = closed[i].key;
        }
    }
    if (end == place)
        return;
    if (segments->open.count)
        put_count(segments, end, open[segments->open.count - 1].span, false);
    else
        put_blank(segments, end, false);
}

static void put_empty_span(struct cov_segments *segments, const struct cov_span *span,
                           const struct cov_span *next)
{
    const struct cov_span *outer =
        segments->open.count ? segments->open.items[segments->open.count - 1].span : NULL;
    bool is_entry = span->kind != REGION_GAP;
    if (!next || span->kind == REGION_SKIPPED) {
        put_blank(segments, span->start, is_entry);
        if (outer)
            put_count(segments, span->start, outer, false);
        return;
    }
    put_count(segments, span->start, outer ? outer : span, is_entry);
    /* LLVM leaves this one open, so that the comments after it read as code that never ran. */
    if (!outer && line_of(next->start) > line_of(span->start))
        put_blank(segments, span->start, false);
}

/*
 * A gap is there to give the next statement's line the count of that statement. After a goto, clang
 * gives it the count of the label, with which a line that never ran would read as covered.
 */
static void mend_gap(struct cov_span *gap, const struct cov_span *end)
{
    const struct cov_span *next = gap + 1;
    while (next < end && next->kind == REGION_SKIPPED && next->start < gap->end)
        next++;
    if (next < end && next->start == gap->end && next->kind == REGION_CODE && !next->count)
        gap->count = 0;
}

pk_error *cov_segments_build(struct cov_segments *segments)
{
    size_t count = segments->spans.count;
    segments->list.count = segments->open.count = 0;
    TRY_ALLOC(vec_reserve(&segments->list, 2 * count) && vec_reserve(&segments->open, count) &&
              vec_reserve(&segments->order, 2 * count));
    for (size_t i = 0; i < count; i++) {
        struct cov_span *span = &segments->spans.items[i];
        const struct cov_span *next = i + 1 < count ? span + 1 : NULL;
        if (segments->open.count &&
            segments->open.items[segments->open.count - 1].earliest_end <= span->start)
            close_until(segments, span->start);
        if (span->start == span->end) {
            put_empty_span(segments, span, next);
            continue;
        }
        if (span->kind == REGION_GAP && span->count && line_of(span->start) != line_of(span->end))
            mend_gap(span, segments->spans.items + count);
        if (!next || next->start != span->start)
            put_count(segments, span->start, span, span->kind != REGION_GAP);
        push_open(segments, span);
    }
    if (segments->open.count)
        close_until(segments, UINT64_MAX);
    return NULL;
}

/* Takes the next line on which a segment starts, and the lines from there to the next such. */
static ALWAYS_INLINE size_t take_runs(struct line_cursor *cursor, pk_line_run runs[2])
{
    size_t count = 0;
    uint32_t number = cursor->next->line;
    struct cov_line line = line_cursor_take(cursor, number);
    if (line.is_code)
        runs[count++] = (pk_line_run){number, number, line.count};
    if (cursor->next != cursor->end && cursor->next[-1].has_count &&
        cursor->next->line > number + 1)
        runs[count++] = (pk_line_run){number + 1, cursor->next->line - 1, cursor->next[-1].count};
    return count;
}

pk_error *cov_segments_lines(const struct cov_segments *segments, line_runs *runs)
{
    TRY_ALLOC(vec_reserve(runs, 2 * segments->list.count));
    size_t first = runs->count;
    for (struct line_cursor cursor = line_cursor_over(segments); cursor.next != cursor.end;) {
        pk_line_run taken[2];
        for (size_t i = 0, count = take_runs(&cursor, taken); i < count; i++) {
            pk_line_run *to = runs->items + runs->count;
            if (runs->count > first && to[-1].last + 1 == taken[i].first &&
                to[-1].count == taken[i].count)
                to[-1].last = taken[i].last;
            else
                runs->items[runs->count++] = taken[i];
        }
    }
    return NULL;
}

pk_tally cov_segments_tally(const struct cov_segments *segments)
{
    pk_tally tally = {0};
    for (struct line_cursor cursor = line_cursor_over(segments); cursor.next != cursor.end;) {
        pk_line_run taken[2];
        for (size_t i = 0, count = take_runs(&cursor, taken); i < count; i++)
            tally_add(&tally, taken[i].last - taken[i].first + 1, taken[i].count != 0);
    }
    return tally;
}
