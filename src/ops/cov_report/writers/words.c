#include "ops/cov_report/writers/words.h"

#include <inttypes.h>
#include <stdio.h>

enum { PERMILLE = 1000, MOST_NAMED = 5 };

const char *percent_text(pk_tally tally, char text[FIGURE_SIZE])
{
    if (!tally.count)
        return "-";
    unsigned permille = (unsigned)(tally.covered * PERMILLE / tally.count);
    (void)snprintf(text, FIGURE_SIZE, "%u.%u%%", permille / 10, permille % 10);
    return text;
}

struct measure measure_of(const pk_coverage_totals *totals, size_t index)
{
    const struct measure measures[MEASURES] = {{"Lines", totals->lines},
                                               {"Functions", totals->functions},
                                               {"Regions", totals->regions},
                                               {"Branches", totals->branches},
                                               {"MC/DC", totals->conditions}};
    return measures[index];
}

void put_line_ranges(struct buffer *to, struct line_list lines, size_t room)
{
    size_t start = to->size;
    for (size_t i = 0; i < lines.count; i++) {
        size_t before = to->size;
        buffer_printf(to, "%s%u", i ? ", " : "", lines.runs[i].first);
        if (lines.runs[i].last > lines.runs[i].first)
            buffer_printf(to, "-%u", lines.runs[i].last);
        if (to->size - start + (i + 1 < lines.count ? STR(", ...").size : 0) > room) {
            to->size = before;
            buffer_c_str(to, i ? ", ..." : "...");
            return;
        }
    }
}

void put_printable(struct buffer *to, struct str text)
{
    while (text.size) {
        uint8_t byte = (uint8_t)*text.data;
        size_t size = is_ascii(*text.data) ? byte >= ' ' && byte != 0x7f : str_utf8_size(text);
        bool is_c1_control = size == 2 && byte == 0xc2 && (uint8_t)text.data[1] < 0xa0;
        buffer_str(to, size && !is_c1_control ? str_before(text, size) : STR("?"));
        text = str_from(text, MAX(size, 1));
    }
}

struct part {
    uint64_t count;
    const char *noun, *ending, *rest;
};

static void put_parts(struct buffer *to, const char *lead, const struct part *parts, size_t count,
                      const char *end)
{
    size_t start = to->size;
    for (size_t i = 0; i < count; i++)
        if (parts[i].count)
            buffer_printf(to, "%s%" PRIu64 " %s%s%s", to->size == start ? lead : ", ",
                          parts[i].count, parts[i].noun, parts[i].count == 1 ? "" : parts[i].ending,
                          parts[i].rest);
    if (to->size > start)
        buffer_printf(to, ".%s", end);
}

void put_remarks(struct buffer *to, const struct summary *summary, path_writer *put_path,
                 const char *end)
{
    const struct part excluded[] = {
        {summary->total.excluded.lines.count, "line", "s", " by markers"},
        {summary->total.excluded.branches.count, "branch", "es", " by markers"},
        {summary->excluded_functions, "function", "s", " by name"},
        {summary->excluded_files, "file", "s", " by path"},
        {summary->outside_files, "file", "s", " outside the root"},
    };
    put_parts(to, "Excluded: ", excluded, COUNT_OF(excluded), end);
    const struct part older[] = {{summary->older_programs, "program", "s", ""},
                                 {summary->older_profiles, "profile", "s", ""}};
    put_parts(to, "Left out as of older builds: ", older, COUNT_OF(older), end);
    for (size_t i = 0; i < MIN(summary->unmapped_count, MOST_NAMED); i++) {
        buffer_c_str(to, i ? ", " : "Changed, but in no instrumented program: ");
        put_path(to, str_of(summary->unmapped[i]));
    }
    if (summary->unmapped_count > MOST_NAMED)
        buffer_printf(to, " and %zu more", summary->unmapped_count - MOST_NAMED);
    if (summary->unmapped_count)
        buffer_printf(to, ".%s", end);
    if (summary->staleness)
        buffer_printf(to, "These figures are stale: %s.%s", summary->staleness, end);
}

pk_error *choose_files(const struct summary *summary, size_t most, bool *shown, size_t *hidden)
{
    size_t count = summary->file_count;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++) {
        pk_tally lines = summary->files[i].figures.totals.lines;
        order[i] = (struct keyed){~(lines.count - lines.covered), i};
    }
    TRY_ALLOC(sort_keyed(order, count));
    for (size_t i = 0; i < count; i++)
        shown[order[i].value] = i < most;
    *hidden = count - MIN(count, most);
    return NULL;
}
