/* Sums and maxima that many threads add to at once. Neither depends on the order. */
#ifndef BASE_ATOMICS_H
#define BASE_ATOMICS_H

#include "base/common.h"

#include <stdatomic.h>

static inline void atomic_saturating_add(_Atomic uint64_t *sum, uint64_t count)
{
    uint64_t seen = atomic_load_explicit(sum, memory_order_relaxed);
    while (count && !atomic_compare_exchange_weak(sum, &seen, saturating_add(seen, count)))
        ;
}

static inline void atomic_raise(_Atomic uint64_t *largest, uint64_t count)
{
    uint64_t seen = atomic_load_explicit(largest, memory_order_relaxed);
    while (count > seen && !atomic_compare_exchange_weak(largest, &seen, count))
        ;
}

#endif
