/* The records of an lcov tracefile, as geninfo(1) of lcov 2 describes them. */
#ifndef OPS_COVERAGE_LCOV_RECORDS_H
#define OPS_COVERAGE_LCOV_RECORDS_H

#include "model/coverage/listing.h"

struct lcov_style {
    struct str test; /* for a TN line, unless it is empty */
    struct str path;
    bool summary_only, skip_functions, skip_branches;
    bool moves_branches; /* as branch_lines.h says */
    bool zeroes_lines;   /* other sections have the lines' counts */
    bool decisions;      /* MCDC lines, which only lcov 2.3 and later read */
};

/*
 * Appends a file's section, whose totals count its records. A function of the source has one FN
 * line, with the name of its first instance. The caller checks the buffer.
 */
void lcov_put_listing(struct buffer *to, const struct cov_listing *listing,
                      const struct lcov_style *style);

/* The parts that llvm-cov's flavor shares. */
void lcov_put_line(struct buffer *to, struct str tag, struct str text);
void lcov_put_named(struct buffer *to, struct str tag, uint64_t number, struct str name);
/* `found` and `hit` are tags, such as "LF:". */
void lcov_put_tally(struct buffer *to, struct str found, struct str hit, pk_tally tally);
void lcov_put_lines(struct buffer *to, const pk_line_run *runs, size_t count);
void lcov_put_decisions(struct buffer *to, const pk_listing *listing, bool summary_only);

/* Numbers the branches of each line. Start with {0}. */
struct branch_numbers {
    uint32_t line, block, branch;
};

/* Lines must not fall. A side that is skipped gets no record. */
void lcov_put_branch(struct buffer *to, struct branch_numbers *numbers, uint32_t line,
                     const uint64_t counts[2], const bool skips[2]);

#endif
