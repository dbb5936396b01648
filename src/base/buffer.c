#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = MAX(saturating_add(saturating_add(buffer->size, extra), 1), 256);
    if (!buffer->failed && !vec_grow((void *)&buffer->data, &buffer->capacity, needed, 1))
        buffer->failed = true;
    return !buffer->failed;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *put_long_decimal(char *to, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    size_t digits = 2;
    for (uint64_t bound = 100; digits < MAX_DECIMAL_SIZE && value >= bound; bound *= 10)
        digits++;
    char *at = to + digits;
    for (; value >= 10; value /= 100) {
        at -= 2;
        memcpy(at, pairs + (2 * (value % 100)), 2);
    }
    if (at != to)
        *to = (char)('0' + value);
    return to + digits;
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    char *to = buffer_space(buffer, count);
    if (to)
        buffer_advance(buffer, (char *)memset(to, byte, count) + count);
}

void buffer_hex(struct buffer *buffer, const void *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;
    char *to = buffer_space(buffer, 2 * size);
    if (!to)
        return;
    for (size_t i = 0; i < size; i++) {
        *to++ = digits[bytes[i] >> 4];
        *to++ = digits[bytes[i] & 15];
    }
    buffer_advance(buffer, to);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 128; buffer_space(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list list;
        va_start(list, format);
        int size = vsnprintf(buffer->data + buffer->size, room, format, list);
        va_end(list);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        needed = (size_t)size;
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}
