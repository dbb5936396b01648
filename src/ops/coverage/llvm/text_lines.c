#include "ops/coverage/llvm/text_lines.h"

enum { NUMBER_WIDTH = 5, COUNT_WIDTH = 7, INDENT_WIDTH = 3 };

static size_t margin_width(const struct printer *printer)
{
    return NUMBER_WIDTH + 1 + (printer->job->options->no_line_counts ? 0 : COUNT_WIDTH + 1);
}

static char *put_bars(char *at, unsigned depth)
{
    while (depth--)
        at = put_bytes(at, "  |", INDENT_WIDTH);
    return at;
}

void put_indent(const struct printer *printer, unsigned depth)
{
    char *at = buffer_space(printer->to, (size_t)INDENT_WIDTH * depth);
    if (at)
        buffer_advance(printer->to, put_bars(at, depth));
}

void put_divider(const struct printer *printer, unsigned depth)
{
    put_indent(printer, depth);
    buffer_str(printer->to, str_before(STR("  ------------------"), margin_width(printer) + 6));
    buffer_char(printer->to, '\n');
}

/* Three digits and a unit, such as 1.23k, 12.3M or 123G. The rest is cut off. */
static struct str short_count(uint64_t count, char text[MAX_DECIMAL_SIZE])
{
    size_t size = (size_t)(put_decimal(text, count) - text);
    if (size <= 3)
        return (struct str){text, size};
    size_t whole = size % 3;
    if (whole) {
        memmove(text + whole + 1, text + whole, 3 - whole);
        text[whole] = '.';
    }
    text[whole ? 4 : 3] = " kMGTPE"[(size - 1) / 3];
    return (struct str){text, whole ? 5 : 4};
}

static uint64_t shown_count(const struct printer *printer, uint64_t count)
{
    return printer->is_binary ? count != 0 : count;
}

static void put_margin(const struct printer *printer, unsigned depth, const struct shown_line *line)
{
    char *at = buffer_space(printer->to, ((size_t)INDENT_WIDTH * depth) + 32);
    if (!at)
        return;
    at = put_bars(at, depth);
    /* A long number moves its line to the right, where LLVM cuts off its last digits. */
    for (uint32_t rest = line->number; rest > 99999; rest /= 10)
        at++;
    memcpy(at, "     |       |\0", 16);
    uint32_t number = line->number;
    for (char *digit = at + NUMBER_WIDTH; number; number /= 10)
        *--digit = (char)('0' + (number % 10));
    buffer_advance(printer->to, at + margin_width(printer));
    if (printer->job->options->no_line_counts || !line->counts.is_code)
        return;
    char room[MAX_DECIMAL_SIZE];
    struct str count = short_count(shown_count(printer, line->counts.count), room);
    char *start = at + NUMBER_WIDTH + 1 + COUNT_WIDTH - count.size;
    for (size_t i = 0; i < count.size; i++)
        start[i] = count.data[i];
    if (line->counts.has_several_regions && printer->job->options->colors) {
        buffer_advance(printer->to, start);
        put_colored(printer->to, MAGENTA, count);
        buffer_char(printer->to, '|');
    }
}

static void put_highlighted(const struct printer *printer, const struct shown_line *line)
{
    const pk_segment *wrapped = line->counts.wrapped;
    enum color color =
        wrapped && wrapped->has_count && !wrapped->count && !wrapped->is_gap ? ON_RED : NO_COLOR;
    size_t done = 0;
    for (size_t i = 0; i < line->counts.segment_count; i++) {
        const pk_segment *segment = &line->counts.segments[i];
        size_t end =
            MAX(MIN(segment->column - (size_t)(segment->column != 0), line->text.size), done);
        put_colored(printer->to, color_if(printer->job, true, color),
                    str_from(str_before(line->text, end), done));
        if (printer->trace && color != NO_COLOR)
            buffer_printf(printer->trace, "Highlighted line %u, %zu -> %zu\n", line->number,
                          done + 1, end + 1);
        done = end;
        if (segment->has_count && !segment->count && (!segment->is_gap || color == ON_RED))
            color = ON_RED;
        else
            color = done + 1 == line->macro_column ? ON_CYAN : NO_COLOR;
    }
    put_colored(printer->to, color_if(printer->job, true, color), str_from(line->text, done));
    if (printer->trace && color != NO_COLOR)
        buffer_printf(printer->trace, "Highlighted line %u, %zu -> ?\n", line->number, done + 1);
}

static void put_text(const struct printer *printer, const struct shown_line *line)
{
    if (printer->job->options->colors || printer->trace)
        put_highlighted(printer, line);
    else
        buffer_str(printer->to, line->text);
    buffer_char(printer->to, '\n');
}

/* Marks the regions that start and end on the line with a count other than the line's. */
static void put_markers(const struct printer *printer, unsigned depth, const struct cov_line *line)
{
    const pk_segment *end = line->segments + line->segment_count - 1;
    bool is_worth_it = false;
    for (const pk_segment *segment = line->segments; segment < end; segment++)
        is_worth_it |= segment->is_entry && segment->has_count && segment->count != line->count;
    if (!is_worth_it)
        return;
    put_indent(printer, depth);
    buffer_repeat(printer->to, ' ', margin_width(printer));
    size_t column = 1;
    for (const pk_segment *segment = line->segments; segment < end; segment++) {
        if (!segment->is_entry || segment->count == line->count)
            continue;
        char room[MAX_DECIMAL_SIZE];
        struct str count = short_count(segment->count, room);
        /* Only a damaged mapping has a column that would take gigabytes of spaces. */
        buffer_repeat(printer->to, ' ',
                      MIN(MAX(segment->column, column) - column, (size_t)1 << 20));
        buffer_char(printer->to, '^');
        buffer_str(printer->to, count);
        column = (size_t)segment->column + 1 + count.size;
        if (printer->trace) {
            count = short_count(shown_count(printer, segment->count), room);
            buffer_printf(printer->trace, "Marker at %u:%u = %.*s\n", segment->line,
                          segment->column, STR_ARG(count));
        }
    }
    buffer_char(printer->to, '\n');
}

void put_source_line(const struct printer *printer, unsigned depth, const struct shown_line *line)
{
    put_margin(printer, depth, line);
    put_text(printer, line);
    if (printer->job->options->region_counts && line->counts.segment_count > 1)
        put_markers(printer, depth, &line->counts);
}

void put_macro_site(const struct printer *printer, unsigned depth, const struct shown_line *line)
{
    put_indent(printer, depth);
    buffer_repeat(printer->to, ' ', margin_width(printer) + (depth != 0));
    put_text(printer, line);
}

static void put_place(struct buffer *to, uint32_t line, uint32_t column)
{
    buffer_char(to, '(');
    buffer_decimal(to, line);
    buffer_char(to, ':');
    buffer_decimal(to, column);
    buffer_char(to, ')');
}

void put_branch(const struct printer *printer, unsigned depth, const struct cov_branch *branch,
                const struct cov_counts *counts)
{
    struct buffer *to = printer->to;
    put_indent(printer, depth);
    buffer_c_str(to, "  Branch ");
    put_place(to, line_of(branch->start), column_of(branch->start));
    if (!branch->values[0] && !branch->values[1]) {
        buffer_c_str(to, ": [Folded - Ignored]\n");
        return;
    }
    double total =
        (double)cov_value(counts, branch->values[0]) + (double)cov_value(counts, branch->values[1]);
    for (size_t side = 0; side < 2; side++) {
        uint64_t count = cov_value(counts, branch->values[side]);
        char room[MAX_DECIMAL_SIZE];
        buffer_c_str(to, side ? ", " : ": [");
        buffer_c_str(to, !branch->values[side] ? "Folded" : side ? "False: " : "True: ");
        if (branch->values[side] && printer->job->options->branches == PK_BRANCHES_COUNT) {
            buffer_str(to, short_count(shown_count(printer, count), room));
        } else if (branch->values[side]) {
            put_fixed(to, 0, count ? 100.0 * (double)count / total : 0.0);
            buffer_char(to, '%');
        }
    }
    buffer_c_str(to, "]\n");
}

static void put_row(const struct printer *printer, unsigned depth, const char *text)
{
    put_indent(printer, depth);
    buffer_c_str(printer->to, text);
}

static void put_vectors(const struct printer *printer, unsigned depth, const pk_decision *decision)
{
    struct buffer *to = printer->to;
    uint32_t count = decision->condition_count;
    put_row(printer, depth, "     ");
    for (uint32_t i = 0; i < count && decision->vector_count; i++)
        buffer_printf(to, "%sC%u", i ? ", " : "", i + 1);
    buffer_c_str(to, decision->vector_count ? "    Result\n" : "None.\n");
    for (uint32_t vector = 0; vector < decision->vector_count; vector++) {
        put_row(printer, depth, "  ");
        buffer_decimal(to, vector + 1);
        for (uint32_t i = 0; i < count; i++) {
            buffer_c_str(to, i ? ",  " : " { ");
            size_t value = decision->vectors[((size_t)vector * count) + i];
            buffer_char(to, "FT-C"[decision->conditions[i].is_folded ? 3 : value]);
        }
        buffer_c_str(to,
                     vector < decision->false_vector_count ? "  = F      }\n" : "  = T      }\n");
    }
}

void put_decision(const struct printer *printer, unsigned depth, const pk_decision *decision)
{
    struct buffer *to = printer->to;
    put_row(printer, depth, "---> MC/DC Decision Region ");
    put_place(to, decision->range.line, decision->range.column);
    buffer_c_str(to, " to ");
    put_place(to, decision->range.end_line, decision->range.end_column);
    buffer_char(to, '\n');
    put_row(printer, depth, "\n");
    put_indent(printer, depth);
    buffer_printf(to, "  Number of Conditions: %u\n", decision->condition_count);
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        pk_source_range range = decision->conditions[i].range;
        put_indent(printer, depth);
        buffer_printf(to, "     Condition C%u --> (%u:%u)\n", i + 1, range.line, range.column);
    }
    put_row(printer, depth, "\n");
    put_row(printer, depth, "  Executed MC/DC Test Vectors:\n");
    put_row(printer, depth, "\n");
    put_vectors(printer, depth, decision);
    put_row(printer, depth, "\n");
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        const pk_condition *condition = &decision->conditions[i];
        put_indent(printer, depth);
        buffer_printf(to, "  C%u-Pair: ", i + 1);
        if (condition->pair[0] && !condition->is_folded)
            buffer_printf(to, "covered: (%u,%u)\n", condition->pair[0], condition->pair[1]);
        else
            buffer_c_str(to, condition->is_folded ? "constant folded\n" : "not covered\n");
    }
    float percent = (float)tally_percent(cov_decision_tally(decision));
    enum color color = color_if(printer->job, percent < 100, ON_RED);
    put_row(printer, depth, "  MC/DC Coverage for Decision: ");
    start_color(to, color);
    put_fixed(to, 0, percent);
    buffer_char(to, '%');
    end_color(to, color);
    buffer_char(to, '\n');
    put_row(printer, depth, "\n");
}
