/*
 * Building bytes or text in memory, with a sticky failure: append freely, then ask buffer_check()
 * once. For a tight loop, take buffer_space(), fill it with put_*() and end with buffer_advance().
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"
#include "base/str.h"

enum { MAX_ULEB_SIZE = 10, MAX_DECIMAL_SIZE = 20 };

/* {0} is empty. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

static inline MUST_USE pk_error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}

static inline struct str buffer_text(const struct buffer *buffer)
{
    return (struct str){buffer->data ? buffer->data : "", buffer->size};
}

/* Room for `size` bytes at the end, or NULL. */
static inline char *buffer_space(struct buffer *buffer, size_t size)
{
    if (UNLIKELY(buffer->capacity - buffer->size <= size) && !buffer_grow(buffer, size))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_advance(struct buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

/* Each put_*() returns the end of what it wrote. */
static inline char *put_bytes(char *to, const void *data, size_t size)
{
    copy_bytes(to, data, size);
    return to + size;
}

static inline char *put_u64(char *to, uint64_t value)
{
    return put_bytes(to, &value, sizeof value);
}

static inline char *put_uleb(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

char *put_long_decimal(char *to, uint64_t value);

static inline char *put_decimal(char *to, uint64_t value)
{
    if (value >= 10)
        return put_long_decimal(to, value);
    *to = (char)('0' + value);
    return to + 1;
}

static inline void buffer_bytes(struct buffer *buffer, const void *data, size_t size)
{
    char *to = buffer_space(buffer, size);
    if (to)
        buffer_advance(buffer, put_bytes(to, data, size));
}

static inline void buffer_str(struct buffer *buffer, struct str text)
{
    buffer_bytes(buffer, text.data, text.size);
}

static inline void buffer_c_str(struct buffer *buffer, const char *text)
{
    buffer_str(buffer, str_of(text));
}

static inline void buffer_char(struct buffer *buffer, char byte)
{
    buffer_bytes(buffer, &byte, 1);
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_bytes(buffer, &value, sizeof value);
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
    buffer_bytes(buffer, &value, sizeof value);
}

static inline void buffer_uleb(struct buffer *buffer, uint64_t value)
{
    char *to = buffer_space(buffer, MAX_ULEB_SIZE);
    if (to)
        buffer_advance(buffer, put_uleb(to, value));
}

static inline void buffer_decimal(struct buffer *buffer, uint64_t value)
{
    char *to = buffer_space(buffer, MAX_DECIMAL_SIZE);
    if (to)
        buffer_advance(buffer, put_decimal(to, value));
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count);
/* Two lower-case digits for each byte. */
void buffer_hex(struct buffer *buffer, const void *data, size_t size);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

#endif
