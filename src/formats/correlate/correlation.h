/* What a program says about the functions whose counters it writes. */
#ifndef FORMATS_CORRELATE_CORRELATION_H
#define FORMATS_CORRELATE_CORRELATION_H

#include "formats/name_blob.h"
#include "object/object.h"

/* Offsets are in bytes from the start of a raw profile's counters, and of its bitmaps. */
struct correlated_function {
    uint64_t key, hash;
    uint64_t counter_offset, bitmap_offset;
    uint32_t counter_count, bitmap_size;
};

/* {0} is empty. Each function's first counter lies in the section; it has no value sites. */
struct correlation {
    const char *path;
    struct str build_id;
    uint64_t counters_size;
    bool may_end_within_counter; /* a raw profile then rounds the size up to whole counters */
    VEC(struct correlated_function) functions; /* no two have the same counters */
    str_list names;
    struct arena arena;
};

void correlation_free(struct correlation *correlation);

/* Reads a program that is instrumented, with or without correlation. Else gives PK_NOT_FOUND. */
MUST_USE pk_error *correlation_read_any(const pk_env *env, const struct object *object,
                                        struct correlation *correlation);

#endif
