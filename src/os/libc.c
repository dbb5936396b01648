#include "os/libc.h"

#include <stdio.h>
#include <string.h>

const void *os_memmem(const void *data, size_t size, const void *part, size_t part_size)
{
#ifdef _WIN32
    for (const char *at = data; size >= part_size; at++, size--)
        if (!part_size || (*at == *(const char *)part && memcmp(at, part, part_size) == 0))
            return at;
    return NULL;
#else
    return memmem(data, size, part, part_size);
#endif
}

const void *os_memrchr(const void *data, char byte, size_t size)
{
#ifdef __GLIBC__
    return memrchr(data, byte, size);
#else
    for (const char *bytes = data; size; size--)
        if (bytes[size - 1] == byte)
            return bytes + size - 1;
    return NULL;
#endif
}

char *os_vformat(const char *format, va_list list)
{
    char *text;
    return vasprintf(&text, format, list) < 0 ? NULL : text;
}

char *os_format(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    char *text = os_vformat(format, list);
    va_end(list);
    return text;
}
