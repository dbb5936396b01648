/* The text of source files: reading it, its exclusion markers, and whether it still fits. */
#ifndef OPS_COVERAGE_SOURCE_H
#define OPS_COVERAGE_SOURCE_H

#include "model/coverage/listing.h"

/* The bytes keep their places, because columns count bytes. {0} is empty. */
struct cov_source {
    char *text;
    VEC(size_t) line_starts; /* and one more, at the end of the text */
};

/* Replaces the content. On failure it is empty, and the error names the file. */
MUST_USE pk_error *cov_source_read(struct cov_source *source, const struct cov_file *file);
void cov_source_free(struct cov_source *source);

static inline size_t cov_source_line_count(const struct cov_source *source)
{
    return source->line_starts.count ? source->line_starts.count - 1 : 0;
}

/* A line, counted from 1, without its LF or CRLF. */
static inline struct str cov_source_line(const struct cov_source *source, size_t number)
{
    const size_t *starts = source->line_starts.items + number;
    struct str line = {source->text + starts[-1], starts[0] - starts[-1]};
    line.size -= str_ends_with(line, STR("\r\n")) ? 2 : str_ends_with(line, STR("\n"));
    return line;
}

enum source_state {
    SOURCE_FITS,
    SOURCE_IS_NEWER, /* than every program that was built from it */
    SOURCE_MISFITS,  /* a function starts or ends outside its text */
    SOURCE_IS_MISSING,
    SOURCE_STATES
};

/* For a source that has been read. `file` is an index into the map's files. */
enum source_state cov_source_check(const struct cov_source *source, const pk_coverage *coverage,
                                   uint32_t file);

/* One warning for each bad state. states[i] is that of the coverage's files[i]. */
MUST_USE pk_error *cov_warn_of_sources(const pk_env *env, const pk_coverage *coverage,
                                       const uint8_t *states);

/* Replaces the exclusions with what the markers of lcov and gcovr say. *unclosed is the line of a
 * block that never ends, or 0. */
MUST_USE pk_error *cov_find_markers(const struct cov_source *source, struct cov_exclusions *marked,
                                    uint32_t *unclosed);

#endif
