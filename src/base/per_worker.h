/*
 * One item for each worker of a parallel job, zeroed and on cache lines of its own.
 *
 *     struct job { PER_WORKER(struct buffer) buffers; };          {0} is empty
 *     TRY_ALLOC(per_worker_reserve(&job.buffers, env));           before parallel_for(env, ...)
 *     struct buffer *own = per_worker_at(&job->buffers, worker);  in a task
 *     FOR_EACH_WORKER (buffer, &job.buffers) ...                  afterwards
 *     per_worker_free(&job.buffers, buffer_free);
 *
 * Like those of VEC, the macros evaluate their first argument more than once.
 */
#ifndef BASE_PER_WORKER_H
#define BASE_PER_WORKER_H

#include "base/parallel.h"

#define PER_WORKER(type)                                                                           \
    struct {                                                                                       \
        struct {                                                                                   \
            CACHE_ALIGNED type item;                                                               \
        } *slots;                                                                                  \
        void *block;                                                                               \
        unsigned count;                                                                            \
    }

MUST_USE bool per_worker_grow(void *slots_pointer, void **block, unsigned *count, unsigned needed,
                              size_t slot_size);

/* Adds zeroed items until env's workers have one each, which moves the older items. */
#define per_worker_reserve(set, env) per_worker_reserve_count(set, parallel_workers(env))
/* The same for a number of items, such as the stripes of a locked table. */
#define per_worker_reserve_count(set, needed)                                                      \
    per_worker_grow((void *)&(set)->slots, &(set)->block, &(set)->count, needed,                   \
                    sizeof *(set)->slots)

#define per_worker_at(set, worker) (&(set)->slots[worker].item)
/* A view of the items from `first` on, for a job within that worker's task. It owns nothing. */
#define per_worker_from(set, first)                                                                \
    ((__typeof__(*(set))){.slots = (set)->slots + (first), .count = (set)->count - (first)})

/* Declares `each`, which points to one item after another. */
#define FOR_EACH_WORKER(each, set)                                                                 \
    for (__typeof__((set)->slots->item) *each = (void *)(set)->slots;                              \
         (void *)each != (void *)((set)->count ? (set)->slots + (set)->count : NULL);              \
         each = (void *)((char *)each + sizeof *(set)->slots))

/* Calls release(&item) for each item. Pass (void) for items that own nothing. */
#define per_worker_free(set, release)                                                              \
    do {                                                                                           \
        for (unsigned freed_worker = 0; freed_worker < (set)->count; freed_worker++)               \
            release(per_worker_at(set, freed_worker));                                             \
        free((set)->block);                                                                        \
        (set)->block = (set)->slots = NULL;                                                        \
        (set)->count = 0;                                                                          \
    } while (0)

#endif
