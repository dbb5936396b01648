/* Functions of glibc that other C libraries lack. In the library, base/str.h wraps them. */
#ifndef OS_LIBC_H
#define OS_LIBC_H

#include <stdarg.h>
#include <stddef.h>

/* mingw's own printf is C99's, where the one that GCC checks by default there is Microsoft's. */
#if defined(__MINGW32__) && !defined(__clang__)
#define OS_PRINTF_LIKE(index, first) __attribute__((format(gnu_printf, index, first)))
#else
#define OS_PRINTF_LIKE(index, first) __attribute__((format(printf, index, first)))
#endif

const void *os_memmem(const void *data, size_t size, const void *part, size_t part_size);
const void *os_memrchr(const void *data, char byte, size_t size);

/* Like vasprintf and asprintf, but they give the text, or NULL when memory runs out. */
OS_PRINTF_LIKE(1, 0) char *os_vformat(const char *format, va_list list);
OS_PRINTF_LIKE(1, 2) char *os_format(const char *format, ...);

#endif
