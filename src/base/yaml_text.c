#include "base/yaml_text.h"

enum { KEY_WIDTH = 16, WRAP_COLUMN = 80 };

void yaml_key(struct buffer *to, const char *lead, struct str key)
{
    buffer_c_str(to, lead);
    buffer_str(to, key);
    buffer_bytes(to, ":                ", 1 + (key.size < KEY_WIDTH ? KEY_WIDTH - key.size : 1));
}

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static size_t skip_any(struct str *text, const char *set)
{
    size_t count = 0;
    while (count < text->size && is_one_of(text->data[count], set))
        count++;
    *text = str_from(*text, count);
    return count;
}

static bool looks_like_number(struct str text)
{
    static const char digits[] = "0123456789";
    if (!is_digit(*text.data) && *text.data != '.')
        return false;
    if (str_skip(&text, STR("0x")))
        return skip_any(&text, "0123456789abcdefABCDEF") && !text.size;
    if (str_skip(&text, STR("0o")))
        return skip_any(&text, "01234567") && !text.size;
    size_t mantissa = skip_any(&text, digits);
    if (str_skip(&text, STR(".")))
        mantissa += skip_any(&text, digits);
    if (str_skip(&text, STR("e")) || str_skip(&text, STR("E"))) {
        str_skip(&text, STR("-"));
        if (!skip_any(&text, digits))
            return false;
    }
    return mantissa && !text.size;
}

static bool is_reserved_word(struct str text)
{
    static const char *const words[] = {"null", "Null",  "NULL",  "true",  "True",
                                        "TRUE", "false", "False", "FALSE", ".nan",
                                        ".NaN", ".NAN",  ".inf",  ".Inf",  ".INF"};
    for (size_t i = 0; text.size <= strlen("false") && i < COUNT_OF(words); i++)
        if (str_equal(text, str_of(words[i])))
            return true;
    return false;
}

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == 0x7f;
}

/* The quote character that the text needs, or 0. */
static char quote_for(struct str text)
{
    bool plain = text.size && !is_one_of(*text.data, "-, \t") &&
                 !is_blank(text.data[text.size - 1]) && !is_reserved_word(text) &&
                 !looks_like_number(text);
    static const bool is_plain[256] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true,
        ['-'] = true,         ['^'] = true,         ['.'] = true,         [','] = true,
        [' '] = true,         ['\t'] = true};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (is_plain[byte])
            continue;
        if (is_control((char)byte) || byte >= 0x80)
            return '"';
        plain = false;
    }
    return plain ? '\0' : '\'';
}

static void put_escaped(struct buffer *to, char byte)
{
    if (byte == '"' || byte == '\\')
        buffer_printf(to, "\\%c", byte);
    else if (byte >= '\a' && byte <= '\r')
        buffer_printf(to, "\\%c", "abtnvfr"[byte - '\a']);
    else if (is_control(byte))
        buffer_printf(to, "\\x%02X", (unsigned)byte);
    else
        buffer_char(to, byte);
}

void yaml_string(struct buffer *to, struct str text)
{
    char quote = quote_for(text);
    if (!quote) {
        buffer_str(to, text);
        return;
    }
    buffer_char(to, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (quote == '"')
            put_escaped(to, text.data[i]);
        else if (text.data[i] == quote)
            buffer_c_str(to, "''");
        else
            buffer_char(to, text.data[i]);
    }
    buffer_char(to, quote);
}

void yaml_hex(struct buffer *to, uint64_t value, bool upper_case)
{
    const char *digits = upper_case ? "0123456789ABCDEF" : "0123456789abcdef";
    char text[sizeof "0x" + 16] = "0x";
    size_t size = 2;
    for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
        text[size++] = digits[value >> shift & 15];
    buffer_bytes(to, text, size);
}

void yaml_string_line(struct buffer *to, const char *lead, struct str key, struct str value)
{
    yaml_key(to, lead, key);
    yaml_string(to, value);
    buffer_char(to, '\n');
}

void yaml_number_line(struct buffer *to, const char *lead, struct str key, uint64_t value)
{
    yaml_key(to, lead, key);
    buffer_decimal(to, value);
    buffer_char(to, '\n');
}

struct yaml_flow yaml_flow_open(struct buffer *to, char bracket)
{
    size_t newline = str_find_last(buffer_text(to), '\n');
    size_t line_start = newline < to->size ? newline + 1 : 0;
    buffer_char(to, bracket);
    buffer_char(to, ' ');
    return (struct yaml_flow){to, line_start, to->size - line_start, 0};
}

void yaml_flow_item(struct yaml_flow *flow)
{
    if (flow->items++)
        buffer_c_str(flow->to, ", ");
    if (flow->to->size - flow->line_start > WRAP_COLUMN) {
        buffer_char(flow->to, '\n');
        flow->line_start = flow->to->size;
        buffer_repeat(flow->to, ' ', flow->indent);
    }
}

void yaml_flow_close(struct yaml_flow *flow, char bracket)
{
    buffer_bytes(flow->to, (char[]){' ', bracket, '\n'}, 3);
}
