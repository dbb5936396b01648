/*
 * Writing JSON straight into a buffer, laid out as LLVM does it. A tree library such as json-c
 * would hold a whole profile twice, and would pass a name that is not UTF-8 into the output.
 *
 * Each value takes its key, which is NULL in an array and at the top.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"

/* Start as {.to = &buffer}. To continue an array in another buffer, set depth and has_items too. */
struct json {
    struct buffer *to;
    bool compact; /* no white space */
    bool in_html; /* nothing in a string can end a <script> element */
    bool has_items;
    uint32_t depth;
};

void json_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_str(struct json *json, const char *key, struct str text);
/* The message in the speller's words, or null. Both may be NULL. */
void json_error(struct json *json, const char *key, const pk_error *error, pk_speller *spell);
/* NULL gives null. */
void json_c_str(struct json *json, const char *key, const char *text);
/* As a string of hex digits. */
void json_hex(struct json *json, const char *key, const void *data, size_t size);
void json_base64(struct json *json, const char *key, struct str bytes);
void json_binary_ids(struct json *json, const pk_bytes *ids, size_t count);
void json_u64(struct json *json, const char *key, uint64_t value);
/* One or more items of an open array, on one line. */
void json_numbers(struct json *json, const uint64_t *values, size_t count);
#define JSON_NUMBERS(json, ...)                                                                    \
    json_numbers(json, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))
/* Nine significant digits, whatever the locale. */
void json_real(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);

#endif
