/* Heap blocks and growable arrays. All blocks are released with free(). */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/common.h"

/*
 * Like malloc, calloc and realloc, but never NULL for size 0, and large blocks get huge pages:
 * faulting small pages in costs more than most of our passes over them.
 */
MUST_USE void *mem_alloc(size_t count, size_t item_size);
MUST_USE void *mem_zeroed(size_t count, size_t item_size);
MUST_USE void *mem_resize(void *block, size_t count, size_t item_size);

#define NEW_ARRAY(type, count) ((type *)mem_alloc(count, sizeof(type)))
#define NEW_ZEROED(type, count) ((type *)mem_zeroed(count, sizeof(type)))

static inline void free_pointed_to(void *pointer)
{
    void *block;
    memcpy((void *)&block, pointer, sizeof block);
    free(block);
}

/* Frees a pointer variable, or the items of a VEC variable, when its scope ends. */
#define AUTO_FREE SCOPED(free_pointed_to)

/* A growable array; {0} is empty. The macros evaluate their first argument more than once. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

MUST_USE bool vec_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `extra` more items. These give false when memory runs out. */
#define vec_reserve(vec, extra)                                                                    \
    (LIKELY((vec)->capacity - (vec)->count >= (extra)) ||                                          \
     vec_grow((void *)&(vec)->items, &(vec)->capacity, saturating_add((vec)->count, extra),        \
              sizeof *(vec)->items))
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))
#define vec_free(vec)                                                                              \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
