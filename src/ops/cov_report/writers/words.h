/* Figures, line ranges and sentences that the table and the Markdown share. */
#ifndef OPS_COV_REPORT_WRITERS_WORDS_H
#define OPS_COV_REPORT_WRITERS_WORDS_H

#include "ops/cov_report/writers/summary.h"

enum { FIGURE_SIZE = 48, MEASURES = 5 };

/* Such as "87.5%", rounded down so that only all is 100%; "-" for an empty tally. */
const char *percent_text(pk_tally tally, char text[FIGURE_SIZE]);

struct measure {
    const char *name;
    pk_tally tally;
};

/* Lines, functions, regions, branches and MC/DC conditions. */
struct measure measure_of(const pk_coverage_totals *totals, size_t index);

/* Such as "3, 7-9, ..." in at most `room` columns. */
void put_line_ranges(struct buffer *to, struct line_list lines, size_t room);
/* Control characters and bytes that are not UTF-8 become "?". */
void put_printable(struct buffer *to, struct str text);

typedef void path_writer(struct buffer *to, struct str path);

/* Sentences on what was left out and on staleness, each followed by `end`. */
void put_remarks(struct buffer *to, const struct summary *summary, path_writer *put_path,
                 const char *end);

/* Sets shown[i] for at most `most` files: all, or else those with the most uncovered lines. */
MUST_USE pk_error *choose_files(const struct summary *summary, size_t most, bool *shown,
                                size_t *hidden);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
