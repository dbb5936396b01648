/* cmocka, and what most unit tests need. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <profkit.h>
#include <stdlib.h>
#include <string.h>

/* cmocka's failures jump away, which the static analyser cannot see without the abort. */
#define assert_ok(...)                                                                             \
    do {                                                                                           \
        pk_error *unexpected = (__VA_ARGS__);                                                      \
        if (unexpected) {                                                                          \
            fail_msg("%s", pk_error_message(unexpected));                                          \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static inline void assert_error(pk_error *error, pk_code code, const char *part_of_message)
{
    assert_non_null(error);
    if (!strstr(pk_error_message(error), part_of_message))
        fail_msg("'%s' lacks '%s'", pk_error_message(error), part_of_message);
    assert_int_equal(pk_error_code(error), code);
    pk_error_free(error);
}

static inline pk_input text_input(const char *text)
{
    return (pk_input){.path = "test", .data = text, .size = strlen(text)};
}

/* SplitMix64: property tests are seeded. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

#endif
