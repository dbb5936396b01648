/*
 * Cobertura's XML, after coverage-04.dtd. A package is a directory, a class a file, and a method a
 * function with its first line.
 */
#include "base/output.h"
#include "base/parallel.h"
#include "model/coverage/totals.h"
#include "ops/cov_report/writers/writers.h"

#include <inttypes.h>

enum { RATE_SCALE = 10000 };

/* XML has no way to write most control characters, or U+FFFE and U+FFFF. */
static void put_text(struct buffer *to, struct str text)
{
    static const char *const escapes[INT8_MAX + 1] = {
        ['<'] = "&lt;",  ['>'] = "&gt;",   ['&'] = "&amp;", ['"'] = "&quot;",
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;"};
    while (text.size) {
        char byte = *text.data;
        size_t size = is_ascii(byte) ? byte >= ' ' : str_utf8_size(text);
        if (is_ascii(byte) && escapes[(uint8_t)byte])
            buffer_c_str(to, escapes[(uint8_t)byte]);
        else if (!size || str_starts_with(text, STR("\xef\xbf\xbe")) ||
                 str_starts_with(text, STR("\xef\xbf\xbf")))
            buffer_c_str(to, "\xef\xbf\xbd");
        else
            buffer_bytes(to, text.data, size);
        text = str_from(text, MAX(size, 1));
    }
}

static void put_rate(struct buffer *to, const char *name, pk_tally tally)
{
    unsigned rate = tally.count ? (unsigned)(tally.covered * RATE_SCALE / tally.count) : RATE_SCALE;
    buffer_printf(to, " %s-rate=\"%u.%04u\"", name, rate / RATE_SCALE, rate % RATE_SCALE);
}

static void put_rates(struct buffer *to, pk_tally lines, pk_tally branches)
{
    put_rate(to, "line", lines);
    put_rate(to, "branch", branches);
    buffer_c_str(to, " complexity=\"0\"");
}

static void put_line(struct buffer *to, uint32_t number, uint64_t hits, pk_tally branches)
{
    buffer_c_str(to, "<line number=\"");
    buffer_decimal(to, number);
    buffer_c_str(to, "\" hits=\"");
    buffer_decimal(to, hits);
    if (branches.count)
        buffer_printf(to,
                      "\" branch=\"true\" condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64
                      ")\"/>\n",
                      100 * branches.covered / branches.count, branches.covered, branches.count);
    else
        buffer_c_str(to, "\" branch=\"false\"/>\n");
}

/* A branch belongs to the first line of code from its own on, or else to the file's last. */
static void put_lines(struct buffer *to, const pk_listing *listing)
{
    size_t next = 0;
    for (size_t i = 0; i < listing->line_run_count; i++) {
        pk_line_run run = listing->lines[i];
        for (uint32_t line = run.first; line <= run.last; line++) {
            bool is_last = line == run.last && i + 1 == listing->line_run_count;
            pk_tally branches = {0};
            for (; next < listing->branch_count &&
                   (listing->branches[next].range.line <= line || is_last);
                 next++)
                for (size_t side = 0; side < 2; side++)
                    tally_add(&branches, !listing->branches[next].is_folded[side],
                              listing->branches[next].counts[side] != 0);
            put_line(to, line, run.count, branches);
        }
    }
}

void write_cobertura_class(struct buffer *to, const struct file_view *file)
{
    const pk_listing *listing = &file->listing->data;
    struct str path = str_of(file->summary->figures.path);
    buffer_c_str(to, "<class name=\"");
    put_text(to, path);
    buffer_c_str(to, "\" filename=\"");
    put_text(to, path);
    buffer_char(to, '"');
    put_rates(to, listing->totals.lines, listing->totals.branches);
    buffer_c_str(to, ">\n<methods>\n");
    for (size_t i = 0; i < listing->function_count; i++) {
        const pk_function *function = &listing->functions[i];
        pk_tally entered = {1, function->count != 0};
        buffer_c_str(to, "<method name=\"");
        put_text(to, (struct str){function->instances->name, function->instances->name_size});
        buffer_c_str(to, "\" signature=\"\"");
        put_rates(to, entered, entered);
        buffer_c_str(to, "><lines>");
        put_line(to, function->range.line, function->count, (pk_tally){0});
        buffer_c_str(to, "</lines></method>\n");
    }
    buffer_c_str(to, "</methods>\n<lines>\n");
    put_lines(to, listing);
    buffer_c_str(to, "</lines>\n</class>\n");
}

static void put_start(struct buffer *to, const struct summary *summary,
                      const pk_coverage_totals *totals)
{
    pk_coverage_totals sum = {0};
    for (size_t i = 0; i < summary->file_count; i++)
        cov_totals_add(&sum, &totals[i]);
    buffer_c_str(to, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
    put_rates(to, sum.lines, sum.branches);
    buffer_printf(to,
                  " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64
                  "\" branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64
                  "\" version=\"profkit " PK_VERSION "\" timestamp=\"%" PRIu64
                  "\">\n<sources><source>",
                  sum.lines.covered, sum.lines.count, sum.branches.covered, sum.branches.count,
                  summary->run_time);
    put_text(to, str_of(summary->root));
    buffer_c_str(to, "</source></sources>\n<packages>\n");
}

pk_error *write_cobertura(pk_output *output, const struct summary *summary, struct buffer *classes,
                          const pk_coverage_totals *totals)
{
    size_t count = summary->file_count;
    AUTO_FREE struct str *directories = NEW_ARRAY(struct str, count);
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(directories && order);
    for (uint32_t i = 0; i < count; i++) {
        struct str path = str_of(summary->files[i].figures.path);
        size_t slash = str_find_last(path, '/');
        directories[i] = slash < path.size ? str_before(path, slash) : STR(".");
        order[i] = i;
    }
    TRY(sort_by_text(&ONE_THREAD, order, count, directories));
    SCOPED(buffer_free) struct buffer text = {0};
    put_start(&text, summary, totals);
    for (size_t first = 0, end = 0; first < count; first = end) {
        pk_coverage_totals sum = {0};
        while (end < count && str_equal(directories[order[end]], directories[order[first]]))
            cov_totals_add(&sum, &totals[order[end++]]);
        buffer_c_str(&text, "<package name=\"");
        put_text(&text, directories[order[first]]);
        buffer_char(&text, '"');
        put_rates(&text, sum.lines, sum.branches);
        buffer_c_str(&text, ">\n<classes>\n");
        TRY(output_drain(output, &text));
        for (size_t i = first; i < end; i++)
            TRY(output_drain(output, &classes[order[i]]));
        buffer_c_str(&text, "</classes>\n</package>\n");
    }
    buffer_c_str(&text, "</packages>\n</coverage>\n");
    return output_drain(output, &text);
}
