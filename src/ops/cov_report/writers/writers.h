/* The report's formats, but for lcov and HTML. Each appends, and the caller checks the buffer. */
#ifndef OPS_COV_REPORT_WRITERS_WRITERS_H
#define OPS_COV_REPORT_WRITERS_WRITERS_H

#include "base/json.h"
#include "ops/cov_report/writers/summary.h"

MUST_USE pk_error *write_summary_table(struct buffer *to, const struct summary *summary,
                                       const pk_cov_outputs *style);
MUST_USE pk_error *write_markdown(struct buffer *to, const struct summary *summary);

/* The source, with a count before each line. */
void write_annotated_file(struct buffer *to, const struct file_view *file);

void write_cobertura_class(struct buffer *to, const struct file_view *file);
/* classes[i] is that of summary->files[i], and `totals` those of their listings. */
MUST_USE pk_error *write_cobertura(pk_output *output, const struct summary *summary,
                                   struct buffer *classes, const pk_coverage_totals *totals);

/* The fields of an open object. */
void write_json_file(struct json *json, const struct file_view *file, bool has_changes);
void write_json_summary(struct json *json, const struct summary *summary);

#endif
