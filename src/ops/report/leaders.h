/* The heaviest of the rows that many threads offer. Which those are depends on no schedule. */
#ifndef OPS_REPORT_LEADERS_H
#define OPS_REPORT_LEADERS_H

#include "base/names.h"
#include "os/thread.h"

#define NO_PARENT UINT64_MAX

/* A frame of the flame graph, or a call target. */
struct row {
    uint64_t weight;
    uint64_t id;  /* unique; of equal weights, the lower id leads */
    name_id name; /* NO_NAME for an unknown target */
    union {
        uint64_t parent; /* a frame's: an id, or NO_PARENT */
        struct {
            name_id caller;
            uint32_t site_targets;
            uint64_t place; /* a sample_loc; the number of an instrumented site is its line */
            uint64_t site_weight;
        };
    };
};

typedef VEC(struct row) row_list;

struct leaders {
    size_t limit;
    size_t total; /* of all rows with any weight, kept or not */
    row_list rows;
    _Atomic uint64_t least; /* a lighter row has no chance, and need not be offered */
    struct os_mutex lock;
};

#define LEADERS(most) {.limit = (most), .least = 1}

/* `total` also counts the rows that were held back. */
MUST_USE pk_error *leaders_offer(struct leaders *leaders, const row_list *rows, size_t total);
/* After the last offer: leaves at most `limit` rows, heaviest first. */
void leaders_sort(struct leaders *leaders);

static inline void leaders_free(struct leaders *leaders)
{
    vec_free(&leaders->rows);
}

#endif
