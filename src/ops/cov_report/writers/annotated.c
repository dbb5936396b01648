/*
 *      7 +     12 | if (a && b)
 *                 |          ^ never false
 *      8    ##### |     return;
 *
 * The line's number, a plus if it has changed, and its count: ##### for 0, and - if it is excluded.
 */
#include "ops/cov_report/writers/words.h"
#include "ops/cov_report/writers/writers.h"

#include <inttypes.h>

enum { NUMBER_WIDTH = 6, COUNT_WIDTH = 9 };

static void put_padded(struct buffer *to, struct str text, size_t width)
{
    buffer_repeat(to, ' ', width - MIN(text.size, width));
    buffer_str(to, text);
}

static void put_number(struct buffer *to, uint64_t number, size_t width)
{
    char digits[MAX_DECIMAL_SIZE];
    put_padded(to, (struct str){digits, (size_t)(put_decimal(digits, number) - digits)}, width);
}

/* Lines are asked for in rising order. */
static const pk_line_run *run_at(struct line_list *list, uint32_t line)
{
    for (; list->count && list->runs->last < line; list->count--)
        list->runs++;
    return list->count && list->runs->first <= line ? list->runs : NULL;
}

static void put_branch_note(struct buffer *to, struct str text, const pk_branch *branch)
{
    for (size_t side = 0; side < 2; side++) {
        if (branch->counts[side] || branch->is_folded[side] || !branch->counts[!side])
            continue;
        put_padded(to, STR(" | "), NUMBER_WIDTH + 2 + COUNT_WIDTH + 3);
        for (size_t i = 0; i + 1 < branch->range.column && i < text.size; i++)
            buffer_repeat(to, text.data[i] == '\t' ? '\t' : ' ', (text.data[i] & 0xc0) != 0x80);
        buffer_printf(to, "^ never %s\n", side ? "false" : "true");
    }
}

void write_annotated_file(struct buffer *to, const struct file_view *file)
{
    enum { LONGEST_NOTED_LINE = 400 };
    const pk_listing *listing = &file->listing->data;
    const pk_cov_figures *figures = &file->summary->figures;
    char percent[FIGURE_SIZE];
    put_printable(to, str_of(figures->path));
    buffer_printf(to, ": %" PRIu64 "/%" PRIu64 " lines (%s)\n", figures->totals.lines.covered,
                  figures->totals.lines.count, percent_text(figures->totals.lines, percent));
    if (!file->source->line_starts.count)
        buffer_c_str(to, "The source cannot be read.\n");
    struct line_list code = {listing->lines, listing->line_run_count};
    struct line_list changed = file->changed;
    struct line_list excluded = {file->listing->exclusions.lines.items,
                                 file->listing->exclusions.lines.count};
    size_t branch = 0;
    for (uint32_t line = 1; line <= cov_source_line_count(file->source); line++) {
        struct str text = cov_source_line(file->source, line);
        const pk_line_run *run = run_at(&code, line);
        put_number(to, line, NUMBER_WIDTH);
        buffer_str(to, run_at(&changed, line) ? STR(" +") : STR("  "));
        if (run && run->count)
            put_number(to, run->count, COUNT_WIDTH);
        else
            put_padded(to, str_of(run ? "#####" : run_at(&excluded, line) ? "-" : ""), COUNT_WIDTH);
        buffer_str(to, text.size ? STR(" | ") : STR(" |"));
        buffer_str(to, text);
        buffer_char(to, '\n');
        for (; branch < listing->branch_count && listing->branches[branch].range.line <= line;
             branch++)
            if (text.size <= LONGEST_NOTED_LINE)
                put_branch_note(to, text, &listing->branches[branch]);
    }
    buffer_char(to, '\n');
}
