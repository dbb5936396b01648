#include "formats/sample/text_line.h"

/* Names are long and numbers short, so it looks from the end. */
static bool take_last_number(struct str *text, uint64_t *number)
{
    size_t start = text->size;
    while (start && is_digit(text->data[start - 1]))
        start--;
    struct str before = str_trim_end(str_before(*text, start));
    if (!before.size || before.data[before.size - 1] != ':' ||
        !str_to_u64(str_from(*text, start), number))
        return false;
    *text = str_trim_end(str_before(before, before.size - 1));
    return true;
}

static bool skip_byte(struct str *text, char byte)
{
    bool found = text->size && *text->data == byte;
    *text = str_from(*text, found);
    return found;
}

static void skip_blanks(struct str *text)
{
    while (text->size && is_blank(*text->data))
        *text = str_from(*text, 1);
}

static bool take_location(struct str *text, sample_loc *loc, bool *has_discriminator)
{
    uint64_t line;
    uint64_t discriminator = 0;
    if (!str_take_u64(text, &line))
        return false;
    *has_discriminator = skip_byte(text, '.');
    if (*has_discriminator && !str_take_u64(text, &discriminator))
        return false;
    *loc = sample_loc_of((uint32_t)line, (uint32_t)discriminator);
    return (line | discriminator) <= UINT32_MAX;
}

bool text_parse_header(struct str line, struct str *name, uint64_t *total, uint64_t *head)
{
    *name = line;
    return take_last_number(name, head) && take_last_number(name, total) && name->size;
}

bool text_parse_metadata(struct str line, enum text_line_kind *kind, uint64_t *number)
{
    if (str_skip(&line, STR("!CFGChecksum:"))) {
        *kind = TEXT_CHECKSUM;
        return str_to_u64(str_trim(line), number);
    }
    if (str_skip(&line, STR("!Attributes:"))) {
        *kind = TEXT_ATTRIBUTES;
        return str_to_u64(str_trim(line), number) && *number <= UINT32_MAX;
    }
    *kind = TEXT_FLAT;
    return str_equal(line, STR("!Flat"));
}

bool text_parse_body(struct str line, struct text_line *parsed)
{
    bool has_discriminator;
    if (!take_location(&line, &parsed->loc, &has_discriminator) || !skip_byte(&line, ':') ||
        (!has_discriminator && sample_loc_line(parsed->loc) > SAMPLE_MAX_LINE))
        return false;
    skip_blanks(&line);
    struct str rest = line;
    bool is_number = str_take_u64(&rest, &parsed->number);
    if (is_number && (!rest.size || is_blank(*rest.data))) {
        skip_blanks(&rest);
        parsed->kind = TEXT_COUNT;
        parsed->text = rest;
        return true;
    }
    parsed->text = line;
    if (str_skip(&parsed->text, STR("vtables "))) {
        skip_blanks(&parsed->text);
        parsed->kind = TEXT_VTABLES;
        return true;
    }
    parsed->kind = TEXT_INLINEE;
    /* The only name that starts with a digit is an MD5. */
    return take_last_number(&parsed->text, &parsed->number) && parsed->text.size &&
           (!is_digit(*line.data) || (is_number && parsed->text.size == line.size - rest.size));
}

bool text_take_target(struct str *list, struct str *name, uint64_t *count)
{
    for (size_t colon = str_find(*list, ':'); colon && colon < list->size;) {
        struct str rest = str_from(*list, colon + 1);
        struct str after = rest;
        if (str_take_u64(&after, count) && (!after.size || is_blank(*after.data))) {
            *name = str_before(*list, colon);
            skip_blanks(&after);
            *list = after;
            return true;
        }
        colon += 1 + str_find(rest, ':');
    }
    return false;
}

/* Older llvm-profgen wrote a line before the function's start as a negative offset. */
static bool parse_call_site(struct str text, sample_loc *site)
{
    bool negative = skip_byte(&text, '-');
    bool has_discriminator;
    if (!take_location(&text, site, &has_discriminator) || text.size)
        return false;
    if (negative)
        *site = sample_loc_of(-sample_loc_line(*site), sample_loc_discriminator(*site));
    return true;
}

static size_t find_frame_end(struct str context)
{
    for (size_t at = str_find(context, '@'); at < context.size;) {
        struct str rest = str_from(context, at + 1);
        if (at && context.data[at - 1] == ' ' && rest.size && *rest.data == ' ')
            return at;
        at += 1 + str_find(rest, '@');
    }
    return context.size;
}

bool text_take_frame(struct str *context, struct str *name, sample_loc *site)
{
    size_t end = find_frame_end(*context);
    *name = str_trim(str_before(*context, end));
    *context = str_from(*context, MIN(end + 1, context->size));
    size_t colon = str_find_last(*name, ':');
    if (colon < name->size && parse_call_site(str_from(*name, colon + 1), site))
        *name = str_before(*name, colon);
    else
        *site = 0;
    return name->size > 0;
}
