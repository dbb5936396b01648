/* What the writers of llvm-cov's outputs share. Other tools parse these, so each byte is LLVM's. */
#ifndef OPS_COVERAGE_LLVM_WRITING_H
#define OPS_COVERAGE_LLVM_WRITING_H

#include "base/per_worker.h"
#include "ops/coverage/list.h"
#include "ops/coverage/llvm/in_order.h"

struct writing {
    const pk_env *env;
    const pk_coverage *coverage;
    const pk_coverage_write_options *options;
    pk_output *output;
    const uint32_t *files; /* the map's files, in the order to print them in */
    size_t file_count;

    PER_WORKER(struct cov_lister) listers;
    uint8_t *source_states;       /* for each of the map's files */
    struct shared_source *shared; /* likewise; see shared_source() */
};

MUST_USE pk_error *write_table(struct writing *job);
MUST_USE pk_error *write_function_table(struct writing *job);
MUST_USE pk_error *write_text_index(struct writing *job);
MUST_USE pk_error *write_json(struct writing *job);
MUST_USE pk_error *write_lcov(struct writing *job);
MUST_USE pk_error *write_text(struct writing *job);
MUST_USE pk_error *write_html(struct writing *job);

/* A source that macros come from, read once for all threads. NULL if it cannot be read. */
MUST_USE pk_error *shared_source(struct writing *job, uint32_t file,
                                 const struct cov_source **source);

/* Writes a page that name_pages() has named into the directory, with the format's extension. */
MUST_USE pk_error *write_page(const struct writing *job, struct str page, struct buffer *text);

enum color { NO_COLOR, RED = 31, GREEN, YELLOW, MAGENTA = 35, CYAN, ON_RED = 41, ON_CYAN = 46 };

static inline void start_color(struct buffer *to, enum color color)
{
    if (color != NO_COLOR) {
        buffer_c_str(to, "\033[0;");
        buffer_decimal(to, color);
        buffer_char(to, 'm');
    }
}

static inline void end_color(struct buffer *to, enum color color)
{
    if (color != NO_COLOR)
        buffer_c_str(to, "\033[0m");
}

static inline enum color color_if(const struct writing *job, bool applies, enum color color)
{
    return applies && job->options->colors ? color : NO_COLOR;
}

void put_colored(struct buffer *to, enum color color, struct str text);
/* Like "%*.2f" and "%.17g", whatever the locale. */
void put_fixed(struct buffer *to, size_t width, double value);
void put_exact(struct buffer *to, double value);
/* A path as llvm-cov shows it: without "." and "..", and with forward slashes. */
void put_path(struct buffer *to, struct str path);

#endif
