#include "ops/diff/changes.h"

#include "base/sort.h"

#include <math.h>

const char *change_status_name(enum change_status status)
{
    static const char *const names[CHANGE_STATUSES] = {"hotter", "colder", "new", "gone"};
    return names[status];
}

void change_render_json(const struct change *change, struct json *json)
{
    json_c_str(json, "status", change_status_name(change->status));
    json_u64(json, "old_weight", change->old_weight);
    json_u64(json, "new_weight", change->new_weight);
    json_real(json, "old_share", change->old_share);
    json_real(json, "new_share", change->new_share);
}

/* Whether a function of `other`, which has no name in `weights`, is not among the idle ones. */
static bool lacks(const struct weights *weights, const struct weights *other, name_id name)
{
    return !idle_functions_have(&weights->instr.idle, other->names.keys[name]);
}

/* A name is NO_NAME in the profile that does not rank the function. */
static pk_error *add_change(struct changes *changes, const struct weights *before, name_id old_name,
                            const struct weights *after, name_id new_name)
{
    struct change change = {0};
    if (old_name != NO_NAME) {
        change.symbol = before->names.texts[old_name];
        change.old_weight = before->of[old_name].weight;
    }
    if (new_name != NO_NAME) {
        if (old_name == NO_NAME || !after->samples || !sample_name_is_key(after->samples, new_name))
            change.symbol = after->names.texts[new_name];
        change.new_weight = after->of[new_name].weight;
    }
    /* In whole numbers, so that a profile that only grew has no changes. */
    int order = COMPARE((uint128)change.new_weight * MAX(before->total, 1),
                        (uint128)change.old_weight * MAX(after->total, 1));
    if (!order)
        return NULL;
    if (order > 0)
        change.status =
            old_name == NO_NAME && lacks(before, after, new_name) ? CHANGE_NEW : CHANGE_HOTTER;
    else
        change.status =
            new_name == NO_NAME && lacks(after, before, old_name) ? CHANGE_GONE : CHANGE_COLDER;
    change.old_share = share_of(change.old_weight, before->total);
    change.new_share = share_of(change.new_weight, after->total);
    changes->counts[change.status]++;
    changes->moved += fabs(change.new_share - change.old_share) / 2;
    TRY_ALLOC(vec_push(&changes->list, change));
    return NULL;
}

static pk_error *sort_by_size(struct changes *changes)
{
    size_t count = changes->list.count;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    AUTO_FREE struct change *copy = NEW_ARRAY(struct change, count);
    TRY_ALLOC(order && copy);
    for (size_t i = 0; i < count; i++) {
        copy[i] = changes->list.items[i];
        order[i] = (struct keyed){falling_key(fabs(copy[i].new_share - copy[i].old_share)), i};
    }
    TRY_ALLOC(sort_keyed(order, count));
    for (size_t i = 0; i < count; i++)
        changes->list.items[i] = copy[order[i].value];
    return NULL;
}

pk_error *changes_find(const pk_env *env, struct weights *before, struct weights *after,
                       struct changes *changes)
{
    AUTO_FREE name_id *old_names = NULL;
    AUTO_FREE bool *remains = NEW_ZEROED(bool, before->names.count);
    TRY_ALLOC(remains);
    TRY(idle_functions_index(env, &before->instr.idle));
    TRY(idle_functions_index(env, &after->instr.idle));
    TRY(match_names(env, after->names, before->names, &old_names));
    for (size_t rank = 0; rank < after->ranking.count; rank++) {
        name_id name = weights_ranked(after, rank);
        name_id old_name = old_names[name];
        if (old_name == NO_NAME || !before->of[old_name].parts || remains[old_name])
            old_name = NO_NAME;
        else
            remains[old_name] = true;
        TRY(add_change(changes, before, old_name, after, name));
    }
    for (size_t rank = 0; rank < before->covered; rank++)
        if (!remains[weights_ranked(before, rank)])
            TRY(add_change(changes, before, weights_ranked(before, rank), after, NO_NAME));
    return sort_by_size(changes);
}
