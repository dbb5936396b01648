/* GitHub's flavor of Markdown. It is kept short, since a comment there holds 65,536 characters. */
#include "ops/cov_report/writers/words.h"
#include "ops/cov_report/writers/writers.h"

#include <inttypes.h>

enum { MOST_FILES = 100, RANGES_WIDTH = 80, CHANGED_RANGES_WIDTH = 200 };

/* In a code span a path cannot become markup, a link or a mention. */
static void put_span(struct buffer *to, struct str path, bool in_table)
{
    size_t longest = 0;
    for (size_t i = 0, ticks = 0; i < path.size; i++) {
        ticks = path.data[i] == '`' ? ticks + 1 : 0;
        longest = MAX(longest, ticks);
    }
    buffer_repeat(to, '`', longest + 1);
    buffer_repeat(to, ' ', longest != 0);
    for (size_t bar; in_table && (bar = str_find(path, '|')) < path.size;) {
        put_printable(to, str_before(path, bar));
        buffer_c_str(to, "\\|");
        path = str_from(path, bar + 1);
    }
    put_printable(to, path);
    buffer_repeat(to, ' ', longest != 0);
    buffer_repeat(to, '`', longest + 1);
}

static void put_path(struct buffer *to, struct str path)
{
    put_span(to, path, false);
}

static void put_cell(struct buffer *to, pk_tally tally)
{
    char text[FIGURE_SIZE];
    buffer_printf(to, " %s", percent_text(tally, text));
    if (tally.count)
        buffer_printf(to, " (%" PRIu64 "/%" PRIu64 ")", tally.covered, tally.count);
    buffer_c_str(to, " |");
}

static void put_heading(struct buffer *to, const struct summary *summary, bool of_files)
{
    for (int is_rule = 0; is_rule < 2; is_rule++) {
        buffer_c_str(to, !of_files ? "|" : is_rule ? "|---|" : "| File |");
        for (size_t i = 0; i < MEASURES; i++) {
            struct measure measure = measure_of(&summary->total.totals, i);
            if (measure.tally.count || !i)
                buffer_printf(to, " %s |", is_rule ? "--:" : measure.name);
        }
        buffer_c_str(to, !of_files ? "\n" : is_rule ? "---|\n" : " Uncovered lines |\n");
    }
}

static void put_cells(struct buffer *to, const struct summary *summary,
                      const pk_coverage_totals *totals)
{
    for (size_t i = 0; i < MEASURES; i++)
        if (measure_of(&summary->total.totals, i).tally.count || !i)
            put_cell(to, measure_of(totals, i).tally);
}

static void start_row(struct buffer *to, const struct file_summary *file)
{
    buffer_c_str(to, "| ");
    put_span(to, str_of(file->figures.path), true);
    buffer_c_str(to, " |");
}

static void end_row(struct buffer *to, struct line_list lines, size_t width)
{
    buffer_char(to, ' ');
    put_line_ranges(to, lines, width);
    buffer_c_str(to, " |\n");
}

static void put_changes(struct buffer *to, const struct summary *summary)
{
    pk_tally changed = summary->total.changed_lines;
    char text[FIGURE_SIZE];
    if (!changed.count) {
        buffer_c_str(to, "No line of code has changed.\n\n");
        return;
    }
    buffer_printf(to, "**Changed lines:** %s covered (%" PRIu64 "/%" PRIu64 ").\n\n",
                  percent_text(changed, text), changed.covered, changed.count);
    size_t rows = 0;
    for (const struct file_summary *file = summary->files;
         file < summary->files + summary->file_count; file++) {
        if (!file->uncovered_changes.count || ++rows > MOST_FILES)
            continue;
        if (rows == 1)
            buffer_c_str(to, "| File | Changed lines | No test ran |\n|---|--:|---|\n");
        start_row(to, file);
        put_cell(to, file->figures.changed_lines);
        end_row(to, file->uncovered_changes, CHANGED_RANGES_WIDTH);
    }
    if (rows > MOST_FILES)
        buffer_printf(to, "\nAnd %zu more.\n", rows - MOST_FILES);
    buffer_repeat(to, '\n', rows != 0);
}

pk_error *write_markdown(struct buffer *to, const struct summary *summary)
{
    AUTO_FREE bool *shown = NEW_ARRAY(bool, summary->file_count);
    TRY_ALLOC(shown);
    size_t hidden;
    TRY(choose_files(summary, MOST_FILES, shown, &hidden));
    buffer_c_str(to, "## Coverage\n\n");
    put_heading(to, summary, false);
    buffer_char(to, '|');
    put_cells(to, summary, &summary->total.totals);
    buffer_c_str(to, "\n\n");
    put_remarks(to, summary, put_path, "\n\n");
    if (summary->has_changes)
        put_changes(to, summary);
    buffer_c_str(to, "<details><summary>");
    if (hidden)
        buffer_printf(to, "The %d with the most uncovered lines, of ", MOST_FILES);
    buffer_printf(to, "%zu file%s</summary>\n\n", summary->file_count, plural(summary->file_count));
    put_heading(to, summary, true);
    for (size_t i = 0; i < summary->file_count; i++) {
        if (!shown[i])
            continue;
        start_row(to, &summary->files[i]);
        put_cells(to, summary, &summary->files[i].figures.totals);
        end_row(to, summary->files[i].uncovered, RANGES_WIDTH);
    }
    buffer_c_str(to, "\n</details>\n");
    return NULL;
}
