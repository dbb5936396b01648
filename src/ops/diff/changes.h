/* How each function's share of the total differs between two profiles. */
#ifndef OPS_DIFF_CHANGES_H
#define OPS_DIFF_CHANGES_H

#include "ops/weights/weights.h"

enum change_status { CHANGE_HOTTER, CHANGE_COLDER, CHANGE_NEW, CHANGE_GONE, CHANGE_STATUSES };

struct change {
    struct str symbol; /* borrowed from one of the profiles */
    enum change_status status;
    uint64_t old_weight, new_weight;
    double old_share, new_share;
};

/* {0} is empty. */
struct changes {
    VEC(struct change) list; /* largest first */
    size_t counts[CHANGE_STATUSES];
    double moved; /* the share of the total that went from some functions to others */
};

/* Call it once for a profile. */
MUST_USE pk_error *changes_find(const pk_env *env, struct weights *before, struct weights *after,
                                struct changes *changes);
const char *change_status_name(enum change_status status);
/* All fields but the name, into an open object. */
void change_render_json(const struct change *change, struct json *json);

static inline void changes_free(struct changes *changes)
{
    vec_free(&changes->list);
}

#endif
