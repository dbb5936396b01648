/*
 * Flattening nested regions into segments, and segments into lines. Other tools parse both, so the
 * results are those of LLVM's SegmentBuilder and LineCoverageStats, but for the faults named here.
 */
#ifndef MODEL_COVERAGE_SEGMENTS_H
#define MODEL_COVERAGE_SEGMENTS_H

#include "base/sort.h"
#include "model/coverage/map.h"

/* A region with its count. */
struct cov_span {
    cov_place start, end;
    uint64_t count;
    uint32_t kind;
    uint32_t owner; /* for the caller */
};

/* {0} is empty. Reuse one for many builds. */
struct cov_segments {
    VEC(pk_segment) list;
    VEC(struct cov_span) spans; /* the input */

    VEC(struct open_span) open;
    VEC(struct keyed) order;
};

void cov_segments_free(struct cov_segments *segments);

/* Sorts the spans, outer ones first, and adds up those that cover the same text. */
MUST_USE pk_error *cov_segments_sort(struct cov_segments *segments);
/* Replaces `list`, after the sort. */
MUST_USE pk_error *cov_segments_build(struct cov_segments *segments);

/* Of two regions over the same text, code outranks an expansion, which would count it twice. */
static inline void cov_span_absorb(struct cov_span *span, uint32_t kind, uint64_t count)
{
    if (kind == span->kind) {
        span->count = saturating_add(span->count, count);
    } else if (kind < span->kind) {
        span->kind = kind;
        span->count = count;
    }
}

static inline cov_place segment_place(const pk_segment *segment)
{
    return place_at(segment->line, segment->column);
}

struct cov_line {
    const pk_segment *wrapped;  /* the last segment of the lines before, or NULL */
    const pk_segment *segments; /* those that start on it */
    size_t segment_count;
    uint64_t count;
    bool is_code, has_several_regions;
};

/* Start as {first, first, end}. */
struct line_cursor {
    const pk_segment *first, *next, *end;
};

static inline struct line_cursor line_cursor_over(const struct cov_segments *segments)
{
    const pk_segment *first = segments->list.items;
    return (struct line_cursor){first, first, first ? first + segments->list.count : NULL};
}

/* Line numbers must rise, and must not pass over a line on which a segment starts. */
static ALWAYS_INLINE struct cov_line line_cursor_take(struct line_cursor *cursor, uint32_t number)
{
    const pk_segment *first = cursor->next;
    struct cov_line line = {.segments = first};
    if (first == cursor->end)
        return line;
    if (first != cursor->first) {
        line.wrapped = first - 1;
        line.count = line.wrapped->count;
        line.is_code = line.wrapped->has_count;
    }
    /* Text that is skipped from the line's first segment on; or a file's end, past its last line.
     */
    if (first->line == number && !first->has_count &&
        (first->is_entry || (first->column == 1 && first + 1 == cursor->end)))
        line.is_code = false;
    unsigned regions = 0;
    for (; cursor->next != cursor->end && cursor->next->line == number; cursor->next++) {
        if (cursor->next->is_entry && cursor->next->has_count) {
            line.is_code = true;
            regions += !cursor->next->is_gap;
            line.count = MAX(line.count, cursor->next->is_gap ? 0 : cursor->next->count);
        }
    }
    line.segment_count = (size_t)(cursor->next - first);
    line.has_several_regions = regions > 1;
    line.count = line.is_code ? line.count : 0;
    return line;
}

typedef VEC(pk_line_run) line_runs;

/* Appends the lines of code. */
MUST_USE pk_error *cov_segments_lines(const struct cov_segments *segments, line_runs *runs);
pk_tally cov_segments_tally(const struct cov_segments *segments);

/* Clearing an index that one large item has grown would cost each small one as much. */
static inline void clear_for_reuse(struct hash_index *index)
{
    if (index->capacity > (16 * index->count) + 1024)
        hash_index_free(index);
    hash_index_clear(index);
}

static inline void tally_add(pk_tally *tally, uint64_t count, bool is_covered)
{
    tally->count += count;
    tally->covered += is_covered ? count : 0;
}

static inline void tally_join(pk_tally *tally, pk_tally other)
{
    tally->count += other.count;
    tally->covered += other.covered;
}

#endif
