/* The single lines of `llvm-cov show`: source text, region markers, branches and decisions. */
#ifndef OPS_COVERAGE_LLVM_TEXT_LINES_H
#define OPS_COVERAGE_LLVM_TEXT_LINES_H

#include "ops/coverage/llvm/writing.h"

struct printer {
    const struct writing *job;
    struct buffer *to;
    struct buffer *trace; /* NULL without one */
    bool is_binary;       /* counts show as 0 or 1 */
};

/* `depth` is the number of bars before a line of a nested view. */
void put_indent(const struct printer *printer, unsigned depth);
void put_divider(const struct printer *printer, unsigned depth);

struct shown_line {
    uint32_t number;
    struct str text;
    struct cov_line counts;
    uint32_t macro_column; /* the use of a macro to highlight, or 0 */
};

void put_source_line(const struct printer *printer, unsigned depth, const struct shown_line *line);
/* The line again, without its number and count, above another of its macros. */
void put_macro_site(const struct printer *printer, unsigned depth, const struct shown_line *line);

void put_branch(const struct printer *printer, unsigned depth, const struct cov_branch *branch,
                const struct cov_counts *counts);
void put_decision(const struct printer *printer, unsigned depth, const pk_decision *decision);

#endif
