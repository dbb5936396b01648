/* The table for a terminal. On a narrow one it drops columns, and then shortens the paths. */
#include "ops/cov_report/writers/words.h"
#include "ops/cov_report/writers/writers.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DEFAULT_WIDTH = 100,
    LEAST_WIDTH = 40,
    MOST_FILES = 40,
    GAP = 2,
    LEAST_PATH_WIDTH = 12,
    COMFORTABLE_PATH_WIDTH = 32,
    LEAST_RANGES_WIDTH = 16,
    GOOD_PERCENT = 80,
    POOR_PERCENT = 50,
};

struct table {
    struct buffer *to;
    const struct summary *summary;
    bool color;
    size_t width, path_width, tally_width, ranges_width;
    size_t measure_widths[MEASURES]; /* 0 for one that is not shown */
};

static size_t columns_of(struct str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xc0) != 0x80;
    return count;
}

static const char *tally_text(pk_tally tally, char text[FIGURE_SIZE])
{
    (void)snprintf(text, FIGURE_SIZE, "%" PRIu64 "/%" PRIu64, tally.covered, tally.count);
    return text;
}

static size_t figures_width(const struct table *table)
{
    size_t width = GAP + table->tally_width;
    for (size_t i = 0; i < MEASURES; i++)
        width += table->measure_widths[i] ? GAP + table->measure_widths[i] : 0;
    return width;
}

static void lay_out(struct table *table, const bool *shown)
{
    static const size_t dropped_first[] = {2, 1, 4, 3};
    const struct summary *summary = table->summary;
    char text[FIGURE_SIZE];
    size_t longest = strlen("Total");
    for (size_t i = 0; i < summary->file_count; i++)
        if (shown[i])
            longest = MAX(longest, columns_of(str_of(summary->files[i].figures.path)));
    pk_tally lines = summary->total.totals.lines;
    table->tally_width = MAX(strlen(tally_text(lines, text)), strlen("Covered"));
    for (size_t i = 0; i < MEASURES; i++) {
        struct measure measure = measure_of(&summary->total.totals, i);
        if (measure.tally.count || !i)
            table->measure_widths[i] = MAX(strlen(measure.name), strlen("100.0%"));
    }
    size_t wanted = MIN(longest, COMFORTABLE_PATH_WIDTH) + GAP + LEAST_RANGES_WIDTH;
    for (size_t i = 0; i < COUNT_OF(dropped_first); i++)
        if (wanted + figures_width(table) > table->width)
            table->measure_widths[dropped_first[i]] = 0;
    size_t left = table->width - MIN(figures_width(table) + GAP, table->width);
    table->path_width =
        MIN(longest, MAX(left, LEAST_PATH_WIDTH + LEAST_RANGES_WIDTH) - LEAST_RANGES_WIDTH);
    table->ranges_width = left - MIN(table->path_width, left);
}

/* A long path loses its start. */
static void put_path(const struct table *table, const char *whole)
{
    struct str path = str_of(whole);
    size_t columns = columns_of(path);
    if (columns > table->path_width) {
        buffer_c_str(table->to, "...");
        for (columns += strlen("..."); columns > table->path_width || (*path.data & 0xc0) == 0x80;
             path = str_from(path, 1))
            columns -= (*path.data & 0xc0) != 0x80;
    }
    put_printable(table->to, path);
    buffer_repeat(table->to, ' ', table->path_width - columns);
}

static void put_percent(const struct table *table, pk_tally tally, size_t width)
{
    char text[FIGURE_SIZE];
    bool has_color = table->color && tally.count;
    if (has_color)
        buffer_c_str(table->to, 100 * tally.covered >= GOOD_PERCENT * tally.count   ? "\033[32m"
                                : 100 * tally.covered >= POOR_PERCENT * tally.count ? "\033[33m"
                                                                                    : "\033[31m");
    buffer_printf(table->to, "%*s%s", (int)width, percent_text(tally, text),
                  has_color ? "\033[0m" : "");
}

static void put_row(const struct table *table, const char *name, const pk_coverage_totals *totals,
                    struct line_list uncovered)
{
    char text[FIGURE_SIZE];
    put_path(table, name);
    buffer_printf(table->to, "%*s", (int)(GAP + table->tally_width),
                  tally_text(totals->lines, text));
    for (size_t i = 0; i < MEASURES; i++)
        if (table->measure_widths[i])
            put_percent(table, measure_of(totals, i).tally, GAP + table->measure_widths[i]);
    if (uncovered.count && table->ranges_width >= strlen("...")) {
        buffer_repeat(table->to, ' ', GAP);
        put_line_ranges(table->to, uncovered, table->ranges_width);
    }
    buffer_char(table->to, '\n');
}

static void put_heading(const struct table *table)
{
    put_path(table, "File");
    buffer_printf(table->to, "%*s", (int)(GAP + table->tally_width), "Covered");
    for (size_t i = 0; i < MEASURES; i++)
        if (table->measure_widths[i])
            buffer_printf(table->to, "%*s", (int)(GAP + table->measure_widths[i]),
                          measure_of(&table->summary->total.totals, i).name);
    if (table->ranges_width >= strlen("Uncovered"))
        buffer_printf(table->to, "%*sUncovered%s", GAP, "",
                      table->ranges_width >= strlen("Uncovered lines") ? " lines" : "");
    buffer_char(table->to, '\n');
}

/* All of them are listed, as FILE:LINE, which editors and terminals can follow. */
static void put_changes(const struct table *table)
{
    const struct summary *summary = table->summary;
    pk_tally changed = summary->total.changed_lines;
    char tally[FIGURE_SIZE];
    char percent[FIGURE_SIZE];
    if (!changed.count) {
        buffer_c_str(table->to, "\nNo line of code has changed.\n");
        return;
    }
    buffer_printf(table->to, "\nChanged lines: %s covered (%s).%s\n", tally_text(changed, tally),
                  percent_text(changed, percent),
                  changed.covered < changed.count ? " No test ran these:" : "");
    for (size_t i = 0; i < summary->file_count; i++) {
        struct line_list lines = summary->files[i].uncovered_changes;
        for (size_t j = 0; j < lines.count; j++) {
            buffer_repeat(table->to, ' ', GAP);
            put_printable(table->to, str_of(summary->files[i].figures.path));
            buffer_char(table->to, ':');
            put_line_ranges(table->to, (struct line_list){lines.runs + j, 1}, SIZE_MAX);
            buffer_char(table->to, '\n');
        }
    }
}

/* Breaks the lines from `start` on at blanks. */
static void wrap(struct buffer *text, size_t start, size_t width)
{
    for (size_t at = start, line = start, blank = 0; at < text->size; at++) {
        if (text->data[at] == '\n')
            line = at + 1;
        else if (text->data[at] == ' ')
            blank = at;
        if (at >= line + width && blank > line) {
            text->data[blank] = '\n';
            line = blank + 1;
        }
    }
}

pk_error *write_summary_table(struct buffer *to, const struct summary *summary,
                              const pk_cov_outputs *style)
{
    AUTO_FREE bool *shown = NEW_ARRAY(bool, summary->file_count);
    TRY_ALLOC(shown);
    size_t hidden;
    TRY(choose_files(summary, style->all_files ? SIZE_MAX : MOST_FILES, shown, &hidden));
    struct table table = {to, summary, style->color,
                          .width = style->table_width ? MAX(style->table_width, LEAST_WIDTH)
                                                      : DEFAULT_WIDTH};
    lay_out(&table, shown);
    put_heading(&table);
    for (size_t i = 0; i < summary->file_count; i++) {
        const struct file_summary *file = &summary->files[i];
        if (shown[i])
            put_row(&table, file->figures.path, &file->figures.totals, file->uncovered);
    }
    put_row(&table, "Total", &summary->total.totals, (struct line_list){0});
    size_t start = to->size;
    if (hidden)
        buffer_printf(to, "The total includes %zu more file%s with fewer uncovered lines.\n",
                      hidden, plural(hidden));
    put_remarks(to, summary, put_printable, "\n");
    if (summary->has_changes)
        put_changes(&table);
    wrap(to, start, table.width);
    return NULL;
}
