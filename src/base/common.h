/* Small definitions that every part of the library uses. */
#ifndef BASE_COMMON_H
#define BASE_COMMON_H

#include "os/libc.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(index, first) OS_PRINTF_LIKE(index, first)

/* Calls release(&variable) when the variable's scope ends, which keeps TRY free of leaks. */
#define SCOPED(release) __attribute__((cleanup(release)))

typedef unsigned __int128 uint128;

/* Apple's lines have 128 bytes, and x86 fetches its lines in pairs. */
enum { CACHE_LINE = 64, FALSE_SHARING_SPAN = 128 };
/* For what one thread writes often. malloc() does not align so: see base/per_worker.h. */
#define CACHE_ALIGNED _Alignas(FALSE_SHARING_SPAN)

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t saturating_mul(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* alignment is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t power_of_two_at_least(uint64_t value)
{
    return value <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(value - 1));
}

/* Unaligned little-endian access. Files of either byte order are read, on little-endian hosts. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a little-endian host is required");

#define DEFINE_LOAD_STORE(bits)                                                                    \
    static inline uint##bits##_t load_u##bits(const void *from)                                    \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    static inline void store_u##bits(void *to, uint##bits##_t value)                               \
    {                                                                                              \
        memcpy(to, &value, sizeof value);                                                          \
    }
DEFINE_LOAD_STORE(16)
DEFINE_LOAD_STORE(32)
DEFINE_LOAD_STORE(64)

/* memcpy, for arrays that may be NULL when empty. */
static inline void copy_bytes(void *to, const void *from, size_t size)
{
    if (size)
        memcpy(to, from, size);
}

#endif
