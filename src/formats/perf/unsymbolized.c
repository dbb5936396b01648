#include "formats/perf/unsymbolized.h"

#include "formats/perf/script_line.h"

#include <inttypes.h>

static bool parse_count(struct str line, bool is_branch, struct address_count *count)
{
    return take_hex(&line, &count->from) && str_skip(&line, is_branch ? STR("->") : STR("-")) &&
           take_hex(&line, &count->to) && str_skip(&line, STR(":")) &&
           str_to_u64(str_trim(line), &count->count) && (is_branch || count->from <= count->to);
}

static bool is_context(struct str line)
{
    return str_starts_with(line, STR("[")) && str_ends_with(line, STR("]"));
}

bool is_unsymbolized_profile(struct str start)
{
    struct lines lines = {.rest = start};
    struct str line;
    uint64_t ranges, branches;
    struct address_count count;
    if (!lines_next_content(&lines, &line))
        return false;
    /* A context can be longer than the start. That of a sample profile ends in counts. */
    if (*line.data == '[')
        return is_context(line) || !lines.rest.size;
    if (!str_to_u64(line, &ranges) || !lines_next_content(&lines, &line))
        return false;
    return ranges ? str_contains(line, STR(":")) && take_hex(&line, &count.from) &&
                        str_skip(&line, STR("-"))
                  : str_to_u64(line, &branches);
}

static pk_error *invalid(const struct lines *lines, struct str line, const char *expected)
{
    pk_error *error =
        line.size ? error_new(PK_MALFORMED, "expected %s, not '%.*s'", expected, STR_EXCERPT(line))
                  : error_new(PK_TRUNCATED, "the file ends before %s", expected);
    error = error_remedy(error, "write it again with " OPERATION(pk_gen_unsymbolized));
    return error_at_line(error_headline(error, "Invalid raw profile"), lines->number);
}

/* Empty at the end. */
static struct str next_line(struct lines *lines)
{
    struct str line;
    return lines_next_content(lines, &line) ? line : STR("");
}

static pk_error *parse_counts(struct lines *lines, struct str line, bool is_branch,
                              const struct unsymbolized_visitor *visitor)
{
    uint64_t left;
    if (!str_to_u64(line, &left))
        return invalid(lines, line, is_branch ? "the number of branches" : "the number of ranges");
    for (; left; left--) {
        struct address_count count;
        line = next_line(lines);
        if (!parse_count(line, is_branch, &count))
            return invalid(lines, line, is_branch ? "FROM->TO:COUNT" : "a rising FIRST-LAST:COUNT");
        TRY(visitor->on_count(visitor->context, is_branch, count));
    }
    return NULL;
}

pk_error *unsymbolized_parse(struct str text, const struct unsymbolized_visitor *visitor)
{
    struct lines lines = {.rest = text};
    for (struct str line; lines_next_content(&lines, &line);) {
        struct str context =
            is_context(line) ? (struct str){line.data + 1, line.size - 2} : (struct str){0};
        TRY(error_at_line(visitor->on_context(visitor->context, context), lines.number));
        TRY(parse_counts(&lines, context.data ? next_line(&lines) : line, false, visitor));
        TRY(parse_counts(&lines, next_line(&lines), true, visitor));
    }
    return NULL;
}

void unsymbolized_render(struct buffer *to, bool in_context, bool is_branch,
                         const struct address_count *counts, size_t count)
{
    const char *indent = in_context ? "  " : "";
    buffer_printf(to, "%s%zu\n", indent, count);
    for (size_t i = 0; i < count; i++)
        buffer_printf(to, "%s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent, counts[i].from,
                      is_branch ? "->" : "-", counts[i].to, counts[i].count);
}
