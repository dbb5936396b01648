#include "base/json.h"

#include <math.h>
#include <stdio.h>

/* Writes the first character, which may need care, and returns its size. */
static size_t write_special(struct buffer *to, struct str text)
{
    uint8_t byte = (uint8_t)*text.data;
    if (byte >= 0x80) {
        size_t size = str_utf8_size(text);
        buffer_str(to, size ? str_before(text, size) : STR("\xef\xbf\xbd"));
        return MAX(size, 1);
    }
    static const char plain[] = "\"\\\t\n\r";
    const char *known = memchr(plain, byte, sizeof plain - 1);
    if (known)
        buffer_printf(to, "\\%c", "\"\\tnr"[known - plain]);
    else if (byte == '<' && !str_starts_with(text, STR("</")) && !str_starts_with(text, STR("<!")))
        buffer_char(to, '<');
    else
        buffer_printf(to, "\\u%04x", byte);
    return 1;
}

static bool is_special(const struct json *json, uint8_t byte)
{
    return byte < 0x20 || byte >= 0x80 || byte == '"' || byte == '\\' ||
           (byte == '<' && json->in_html);
}

static void write_string(struct json *json, struct str text)
{
    buffer_char(json->to, '"');
    while (text.size) {
        size_t run = 0;
        while (run < text.size && !is_special(json, (uint8_t)text.data[run]))
            run++;
        buffer_bytes(json->to, text.data, run);
        text = str_from(text, run);
        if (text.size)
            text = str_from(text, write_special(json->to, text));
    }
    buffer_char(json->to, '"');
}

static void new_line(struct json *json)
{
    if (!json->compact) {
        buffer_char(json->to, '\n');
        buffer_repeat(json->to, ' ', 2 * (size_t)json->depth);
    }
}

static void start_value(struct json *json, const char *key)
{
    if (json->has_items)
        buffer_char(json->to, ',');
    json->has_items = true;
    if (json->depth)
        new_line(json);
    if (key) {
        write_string(json, str_of(key));
        buffer_str(json->to, json->compact ? STR(":") : STR(": "));
    }
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
    start_value(json, key);
    buffer_char(json->to, bracket);
    json->depth++;
    json->has_items = false;
}

static void close_bracket(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_items)
        new_line(json);
    json->has_items = true;
    buffer_char(json->to, bracket);
}

void json_object(struct json *json, const char *key)
{
    open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
    close_bracket(json, '}');
}

void json_array(struct json *json, const char *key)
{
    open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
    close_bracket(json, ']');
}

void json_str(struct json *json, const char *key, struct str text)
{
    start_value(json, key);
    write_string(json, text);
}

void json_error(struct json *json, const char *key, const pk_error *error, pk_speller *spell)
{
    pk_error *spelled = error ? pk_error_spell(error, spell) : NULL;
    json->to->failed |= spelled && pk_error_code(spelled) != pk_error_code(error);
    json_c_str(json, key, spelled ? pk_error_message(spelled) : NULL);
    pk_error_free(spelled);
}

void json_c_str(struct json *json, const char *key, const char *text)
{
    start_value(json, key);
    if (text)
        write_string(json, str_of(text));
    else
        buffer_c_str(json->to, "null");
}

void json_hex(struct json *json, const char *key, const void *data, size_t size)
{
    start_value(json, key);
    buffer_char(json->to, '"');
    buffer_hex(json->to, data, size);
    buffer_char(json->to, '"');
}

void json_base64(struct json *json, const char *key, struct str bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    start_value(json, key);
    char *to = buffer_space(json->to, (bytes.size / 3 * 4) + sizeof "\"A===\"");
    if (!to)
        return;
    *to++ = '"';
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t size = MIN(bytes.size - i, 3);
        uint32_t group = 0;
        for (size_t j = 0; j < size; j++)
            group |= (uint32_t)(uint8_t)bytes.data[i + j] << (16 - (8 * j));
        for (size_t j = 0; j < 4; j++)
            *to++ = (char)(j <= size ? digits[group >> (18 - (6 * j)) & 63] : '=');
    }
    *to++ = '"';
    buffer_advance(json->to, to);
}

void json_numbers(struct json *json, const uint64_t *values, size_t count)
{
    start_value(json, NULL);
    char *to = buffer_space(json->to, count * (MAX_DECIMAL_SIZE + 1));
    if (!to)
        return;
    for (size_t i = 0; i < count; i++) {
        to = put_decimal(to, values[i]);
        *to++ = ',';
    }
    buffer_advance(json->to, to - 1);
}

void json_binary_ids(struct json *json, const pk_bytes *ids, size_t count)
{
    json_array(json, "binary_ids");
    for (size_t i = 0; i < count; i++)
        json_hex(json, NULL, ids[i].data, ids[i].size);
    json_end_array(json);
}

void json_u64(struct json *json, const char *key, uint64_t value)
{
    start_value(json, key);
    buffer_decimal(json->to, value);
}

void json_real(struct json *json, const char *key, double value)
{
    char digits[32] = "null";
    if (isfinite(value))
        (void)snprintf(digits, sizeof digits, "%.9g", value);
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    start_value(json, key);
    buffer_c_str(json->to, digits);
}

void json_bool(struct json *json, const char *key, bool value)
{
    start_value(json, key);
    buffer_c_str(json->to, value ? "true" : "false");
}
