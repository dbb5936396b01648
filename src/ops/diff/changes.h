/* How each function's share of the total differs between two profiles. */
#ifndef OPS_DIFF_CHANGES_H
#define OPS_DIFF_CHANGES_H

#include "ops/weights/weights.h"

/* A function has CHANGE_CODE if it ran in both profiles, with another hash or probe checksum. */
enum change_status {
    CHANGE_CODE,
    CHANGE_HOTTER,
    CHANGE_COLDER,
    CHANGE_NEW,
    CHANGE_GONE,
    CHANGE_STATUSES
};

struct change {
    struct str symbol; /* borrowed from one of the profiles */
    enum change_status status;
    uint64_t old_weight, new_weight;
    double old_share, new_share;
};

/* {0} is empty. */
struct changes {
    VEC(struct change) list; /* by falling change_size() */
    size_t visible;          /* how many of them are large enough not to read as 0.00 */
    size_t counts[CHANGE_STATUSES];
    double moved;        /* the share of the total that went from some functions to others */
    double changed_code; /* the share of the old total in functions with CHANGE_CODE */
};

/* The difference of the shares; for changed code, the larger share. */
double change_size(const struct change *change);

MUST_USE pk_error *changes_find(const pk_env *env, const struct weights *before,
                                const struct weights *after, struct changes *changes);
const char *change_status_name(enum change_status status);
/* All fields but the name, into an open object. */
void change_render_json(const struct change *change, struct json *json);

static inline void changes_free(struct changes *changes)
{
    vec_free(&changes->list);
}

#endif
