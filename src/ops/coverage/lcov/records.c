#include "ops/coverage/lcov/records.h"

#include "base/search.h"
#include "ops/coverage/lcov/branch_lines.h"

enum { MOST_RECORD_SIZE = 4 * (MAX_DECIMAL_SIZE + 4) };

/* The format has no escapes, so a line break within a name would start a record. */
static void put_rest_of_line(struct buffer *to, struct str text)
{
    size_t start = to->size;
    buffer_str(to, text);
    for (size_t at = str_find(text, '\n'); at < text.size && !to->failed; at++)
        to->data[start + at] = text.data[at] == '\n' ? ' ' : text.data[at];
    buffer_char(to, '\n');
}

void lcov_put_line(struct buffer *to, struct str tag, struct str text)
{
    buffer_str(to, tag);
    put_rest_of_line(to, text);
}

void lcov_put_named(struct buffer *to, struct str tag, uint64_t number, struct str name)
{
    buffer_str(to, tag);
    buffer_decimal(to, number);
    lcov_put_line(to, STR(","), name);
}

void lcov_put_tally(struct buffer *to, struct str found, struct str hit, pk_tally tally)
{
    buffer_str(to, found);
    buffer_decimal(to, tally.count);
    buffer_char(to, '\n');
    buffer_str(to, hit);
    buffer_decimal(to, tally.covered);
    buffer_char(to, '\n');
}

static char *put_field(char *at, uint64_t number, char after)
{
    at = put_decimal(at, number);
    *at = after;
    return at + 1;
}

void lcov_put_lines(struct buffer *to, const pk_line_run *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (uint32_t line = runs[i].first; line <= runs[i].last; line++) {
            char *at = buffer_space(to, MOST_RECORD_SIZE);
            if (!at)
                return;
            at = put_field(put_bytes(at, "DA:", 3), line, ',');
            buffer_advance(to, put_field(at, runs[i].count, '\n'));
        }
    }
}

void lcov_put_branch(struct buffer *to, struct branch_numbers *numbers, uint32_t line,
                     const uint64_t counts[2], const bool skips[2])
{
    if (line != numbers->line)
        *numbers = (struct branch_numbers){.line = line};
    for (size_t side = 0; side < 2; side++) {
        char *at = skips[side] ? NULL : buffer_space(to, MOST_RECORD_SIZE);
        if (!at)
            continue;
        at = put_field(put_bytes(at, "BRDA:", 5), line, ',');
        at = put_field(put_field(at, numbers->block, ','), numbers->branch++, ',');
        buffer_advance(to, counts[0] || counts[1] ? put_field(at, counts[side], '\n')
                                                  : put_bytes(at, "-\n", 2));
    }
    numbers->block += !skips[0] || !skips[1];
}

/* lcov knows a decision only by its line and size, so those that share both go on numbering. */
static uint64_t first_condition_number(const pk_decision *decisions, size_t index)
{
    uint64_t size = cov_decision_tally(&decisions[index]).count;
    uint64_t number = 0;
    for (size_t i = index; i-- && decisions[i].range.line == decisions[index].range.line;)
        number += cov_decision_tally(&decisions[i]).count == size ? size : 0;
    return number;
}

/* lcov counts each condition twice, once for each sense. One pair of test vectors shows both. */
void lcov_put_decisions(struct buffer *to, const pk_listing *listing, bool summary_only)
{
    for (size_t i = 0; i < listing->decision_count && !summary_only; i++) {
        const pk_decision *decision = &listing->decisions[i];
        uint64_t size = cov_decision_tally(decision).count;
        uint64_t number = first_condition_number(listing->decisions, i);
        for (uint32_t at = 0; at < decision->condition_count; at++) {
            const pk_condition *condition = &decision->conditions[at];
            for (const char *sense = "tf"; *sense && !condition->is_folded; sense++)
                buffer_printf(to, "MCDC:%u,%u,%c,%d,%u,condition at %u:%u\n", decision->range.line,
                              (unsigned)size, *sense, condition->pair[0] != 0, (unsigned)number,
                              condition->range.line, condition->range.column);
            number += !condition->is_folded;
        }
    }
    pk_tally tally = listing->totals.conditions;
    if (tally.count)
        lcov_put_tally(to, STR("MCF:"), STR("MCH:"),
                       (pk_tally){2 * tally.count, 2 * tally.covered});
}

/*
 * genhtml takes all functions that start on one line for one, which must have one last line and
 * has run if any of them has. It refuses one that never ran if one of its lines did, as the first
 * and last lines of a lambda do.
 */
struct function_group {
    size_t end; /* among the listing's functions */
    pk_line_run lines;
    bool shares_its_line; /* it never ran, and its line did */
};

/* Narrows the lines to the first of them that never ran. False if all did. */
static bool find_uncovered_lines(const pk_listing *listing, pk_line_run *lines)
{
    const pk_line_run *runs = listing->lines;
    size_t at =
        lines->first ? COUNT_UP_TO(runs, listing->line_run_count, last, lines->first - 1) : 0;
    while (at < listing->line_run_count && runs[at].first <= lines->last && runs[at].count)
        at++;
    if (at == listing->line_run_count || runs[at].first > lines->last)
        return false;
    lines->first = MAX(lines->first, runs[at].first);
    while (at < listing->line_run_count && runs[at].first <= lines->last && !runs[at].count)
        at++;
    lines->last = MIN(lines->last, runs[at - 1].last);
    return true;
}

static struct function_group group_at(const pk_listing *listing, size_t first)
{
    const pk_function *functions = listing->functions;
    uint32_t line = functions[first].range.line;
    struct function_group group = {first, {line, line, 0}, false};
    for (; group.end < listing->function_count && functions[group.end].range.line == line;
         group.end++) {
        group.lines.last = MAX(group.lines.last, functions[group.end].range.end_line);
        group.lines.count |= functions[group.end].count;
    }
    /* Its start must not move as far as that of the next group. */
    group.shares_its_line =
        !group.lines.count && (!find_uncovered_lines(listing, &group.lines) ||
                               (group.end < listing->function_count &&
                                group.lines.first >= functions[group.end].range.line));
    if (group.shares_its_line)
        group.lines = (pk_line_run){line, line, 0};
    return group;
}

/*
 * A function that shares its line passes in C++ under GCC's spelling of a lambda, and in Rust if
 * it has no last line.
 */
static void put_functions(struct buffer *to, const pk_listing *listing, bool is_rust)
{
    for (int pass = 0; pass < 2; pass++) {
        struct function_group group = {0};
        for (size_t i = 0; i < listing->function_count; i++) {
            const pk_function *function = &listing->functions[i];
            struct str name = {function->instances->name, function->instances->name_size};
            if (i == group.end)
                group = group_at(listing, i);
            if (pass) {
                lcov_put_named(to, STR("FNDA:"), function->count, name);
            } else if (group.shares_its_line && is_rust) {
                lcov_put_named(to, STR("FN:"), group.lines.first, name);
            } else {
                buffer_printf(to, "FN:%u,", group.lines.first);
                lcov_put_named(to, STR(""), group.lines.last, name);
            }
            if (group.shares_its_line && !is_rust && !str_contains(name, STR("{lambda(")) &&
                !to->failed) {
                to->size--;
                buffer_c_str(to, " {lambda()}\n");
            }
        }
    }
}

static void put_branches(struct buffer *to, const pk_listing *listing, bool moves)
{
    AUTO_FREE struct keyed *places = moves ? NEW_ARRAY(struct keyed, listing->branch_count) : NULL;
    to->failed |= moves && !(places && place_branches(listing, places));
    struct branch_numbers numbers = {0};
    for (size_t i = 0; i < listing->branch_count && !to->failed; i++) {
        const pk_branch *branch = &listing->branches[places ? places[i].value : i];
        lcov_put_branch(to, &numbers, places ? (uint32_t)places[i].key : branch->range.line,
                        branch->counts, branch->is_folded);
    }
}

void lcov_put_listing(struct buffer *to, const struct cov_listing *listing,
                      const struct lcov_style *style)
{
    const pk_listing *data = &listing->data;
    if (style->test.size)
        lcov_put_line(to, STR("TN:"), style->test);
    lcov_put_line(to, STR("SF:"), style->path);
    if (!style->summary_only && !style->skip_functions)
        put_functions(to, data, str_ends_with(style->path, STR(".rs")));
    lcov_put_tally(to, STR("FNF:"), STR("FNH:"), data->totals.functions);
    for (size_t i = 0; i < data->line_run_count && !style->summary_only; i++) {
        pk_line_run run = data->lines[i];
        run.count = style->zeroes_lines ? 0 : run.count;
        lcov_put_lines(to, &run, 1);
    }
    if (!style->summary_only && !style->skip_branches)
        put_branches(to, data, style->moves_branches);
    if (!style->skip_branches)
        lcov_put_tally(to, STR("BRF:"), STR("BRH:"), data->totals.branches);
    if (style->decisions)
        lcov_put_decisions(to, data, style->summary_only);
    pk_tally lines = data->totals.lines;
    lines.covered = style->zeroes_lines ? 0 : lines.covered;
    lcov_put_tally(to, STR("LF:"), STR("LH:"), lines);
    buffer_c_str(to, "end_of_record\n");
}
