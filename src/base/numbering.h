/* Giving dense numbers to the 64-bit keys of many lists, on all cores. */
#ifndef BASE_NUMBERING_H
#define BASE_NUMBERING_H

#include "base/u64_map.h"

struct key_list {
    const void *keys; /* need not be aligned */
    size_t count;
};

typedef struct key_list key_list_getter(const void *context, size_t list);

/* {0} is empty. Keys are numbered in the order in which they first occur. */
struct numbering {
    struct u64_map of_key; /* a key's number is also the index of its entry */
    uint32_t *numbers;     /* list l has numbers[starts[l]] up to numbers[starts[l + 1]] */
    size_t *starts;
};

/* numbering_free() is needed even if this fails. It may be called twice. */
MUST_USE pk_error *number_keys(const pk_env *env, size_t list_count, key_list_getter *get,
                               const void *context, struct numbering *result);
void numbering_free(struct numbering *numbering);

#endif
