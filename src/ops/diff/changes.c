#include "ops/diff/changes.h"

#include "base/parallel.h"
#include "base/u64_map.h"
#include "symbol/name.h"

#include <math.h>

const char *change_status_name(enum change_status status)
{
    static const char *const names[CHANGE_STATUSES] = {"changed", "hotter", "colder", "new",
                                                       "gone"};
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

double change_size(const struct change *change)
{
    return change->status == CHANGE_CODE ? MAX(change->old_share, change->new_share)
                                         : fabs(change->new_share - change->old_share);
}

/* One of the two profiles. The arrays go by its names. */
struct side {
    const struct weights *weights;
    name_id *counterparts; /* the same function in the other profile's ranking, or NO_NAME */
    uint8_t *unmatched;    /* bit N: a record with counts and context bit N has no equal there */
    atomic_bool *is_unexecuted_there;
};

static void side_free(struct side *side)
{
    free(side->counterparts);
    free(side->unmatched);
    free((void *)side->is_unexecuted_there);
}

static bool is_ir(const struct weights *weights)
{
    return !weights->samples && weights->instr.profile->flags & PK_INSTR_IR;
}

/* The key by which the other profile may know a function, if it is from another clang. */
static pk_error *second_key(const struct weights *weights, const struct weights *other,
                            name_id name, uint64_t *key)
{
    struct str text = weights->names.texts[name];
    *key = weights->names.keys[name];
    return (is_ir(weights) || is_ir(other)) && split_name(text).separator
               ? key_of_other_spelling(text, key)
               : NULL;
}

static void pair(struct side *before, name_id old_name, struct side *after, name_id new_name)
{
    if (old_name == NO_NAME || !before->weights->of[old_name].parts ||
        before->counterparts[old_name] != NO_NAME)
        return;
    before->counterparts[old_name] = new_name;
    after->counterparts[new_name] = old_name;
}

static pk_error *pair_names(const pk_env *env, struct side *before, struct side *after)
{
    const struct weights *weights = after->weights;
    AUTO_FREE name_id *old_names = NULL;
    TRY(match_names(env, weights->names, before->weights->names, &old_names));
    for (size_t rank = 0; rank < weights->ranking.count; rank++)
        pair(before, old_names[weights_ranked(weights, rank)], after,
             weights_ranked(weights, rank));
    bool has_ir = is_ir(weights) || is_ir(before->weights);
    for (size_t rank = 0; has_ir && rank < weights->ranking.count; rank++) {
        name_id name = weights_ranked(weights, rank);
        if (after->counterparts[name] != NO_NAME)
            continue;
        uint64_t key;
        TRY(second_key(weights, before->weights, name, &key));
        pair(before, names_find_key(&before->weights->instr.profile->dictionary->names, key), after,
             name);
    }
    return NULL;
}

static void find_unmatched_records(struct side *own, const struct weights *other)
{
    const pk_instr_profile *profile = own->weights->instr.profile;
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        name_id name = own->counterparts[record->name];
        if (name == NO_NAME)
            continue;
        const struct instr_record *equal = named_records_find(&other->instr, name, record->hash);
        if (!equal && !is_ir(own->weights))
            equal = named_records_find(&other->instr, name, cut_hash(record->hash));
        if ((!equal || equal->counter_count != record->counter_count) && instr_record_total(record))
            own->unmatched[record->name] |=
                is_ir(own->weights) && instr_has_context_bit(record) ? 2 : 1;
    }
}

/* A name may have several records. Its code changed if each profile has one that the other lacks.
 */
static bool has_other_code(const struct side *before, name_id old_name, const struct side *after,
                           name_id new_name)
{
    uint64_t old_checksum = before->weights->of[old_name].checksum;
    uint64_t new_checksum = after->weights->of[new_name].checksum;
    return before->unmatched[old_name] & after->unmatched[new_name] ||
           (old_checksum && new_checksum && old_checksum != new_checksum);
}

enum { FILTER_BITS = 1 << 20 };

struct unexecuted_search {
    struct side *own;
    const struct unexecuted_functions *others;
    const struct u64_map *unpaired; /* key -> name */
    const uint8_t
        *filter; /* a bit for the low bits of each of those keys, which is how files sort them */
};

static pk_error *search_unexecuted(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct unexecuted_search *job = context;
    for (size_t i = begin; i < end; i++) {
        uint64_t key = job->others->all.items[i].key;
        if (!(job->filter[key % FILTER_BITS / 8] >> key % 8 & 1))
            continue;
        const uint64_t *name = u64_map_find(job->unpaired, key);
        if (name)
            job->own->is_unexecuted_there[*name] = true;
    }
    return NULL;
}

/* The functions that ran in only one profile are far fewer than those that never ran. */
static pk_error *find_unexecuted(const pk_env *env, struct side *own, const struct weights *other)
{
    enum { KEYS_PER_TASK = 32768 };
    const struct weights *weights = own->weights;
    SCOPED(u64_map_free) struct u64_map unpaired = {0};
    for (size_t rank = 0; rank < weights->covered; rank++) {
        name_id name = weights_ranked(weights, rank);
        if (own->counterparts[name] != NO_NAME)
            continue;
        uint64_t key;
        TRY(second_key(weights, other, name, &key));
        TRY_ALLOC(u64_map_insert(&unpaired, weights->names.keys[name], name) &&
                  u64_map_insert(&unpaired, key, name));
    }
    AUTO_FREE uint8_t *filter = NEW_ZEROED(uint8_t, FILTER_BITS / 8);
    TRY_ALLOC(filter);
    for (size_t i = 0; i < unpaired.entries.count; i++) {
        uint64_t key = unpaired.entries.items[i].key;
        filter[key % FILTER_BITS / 8] |= (uint8_t)(1 << key % 8);
    }
    struct unexecuted_search job = {own, &other->instr.unexecuted, &unpaired, filter};
    return parallel_ranges(env, unpaired.entries.count ? job.others->all.count : 0, KEYS_PER_TASK,
                           search_unexecuted, &job);
}

/* A name is NO_NAME in the profile that does not rank the function. */
static pk_error *add_change(struct changes *changes, const struct side *old_side, name_id old_name,
                            const struct side *new_side, name_id new_name)
{
    const struct weights *before = old_side->weights, *after = new_side->weights;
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
    bool missing = (old_name == NO_NAME && !new_side->is_unexecuted_there[new_name]) ||
                   (new_name == NO_NAME && !old_side->is_unexecuted_there[old_name]);
    if (change.old_weight && change.new_weight &&
        has_other_code(old_side, old_name, new_side, new_name))
        change.status = CHANGE_CODE;
    else if (order > 0)
        change.status = missing ? CHANGE_NEW : CHANGE_HOTTER;
    else if (order < 0)
        change.status = missing ? CHANGE_GONE : CHANGE_COLDER;
    else
        return NULL;
    change.old_share = share_of(change.old_weight, before->total);
    change.new_share = share_of(change.new_weight, after->total);
    changes->counts[change.status]++;
    changes->moved += fabs(change.new_share - change.old_share) / 2;
    changes->changed_code += change.status == CHANGE_CODE ? change.old_share : 0;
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
        order[i] = (struct keyed){falling_key(change_size(&copy[i])), i};
    }
    TRY_ALLOC(sort_keyed(order, count));
    for (size_t i = 0; i < count; i++) {
        changes->list.items[i] = copy[order[i].value];
        changes->visible += change_size(&changes->list.items[i]) >= LEAST_VISIBLE_SHARE;
    }
    return NULL;
}

static pk_error *side_start(const struct weights *weights, struct side *side)
{
    size_t count = weights->names.count;
    side->weights = weights;
    TRY_ALLOC((side->counterparts = NEW_ARRAY(name_id, count)) &&
              (side->unmatched = NEW_ZEROED(uint8_t, count)) &&
              (side->is_unexecuted_there = NEW_ZEROED(atomic_bool, count)));
    memset(side->counterparts, 0xff, count * sizeof *side->counterparts);
    return NULL;
}

pk_error *changes_find(const pk_env *env, const struct weights *before, const struct weights *after,
                       struct changes *changes)
{
    SCOPED(side_free) struct side old_side = {0};
    SCOPED(side_free) struct side new_side = {0};
    TRY(side_start(before, &old_side));
    TRY(side_start(after, &new_side));
    TRY(pair_names(env, &old_side, &new_side));
    /* The front end's hashes never equal those of IR. */
    if (!before->samples && is_ir(before) == is_ir(after)) {
        find_unmatched_records(&old_side, after);
        find_unmatched_records(&new_side, before);
    }
    if (!before->samples) {
        TRY(find_unexecuted(env, &old_side, after));
        TRY(find_unexecuted(env, &new_side, before));
    }
    for (size_t rank = 0; rank < after->ranking.count; rank++) {
        name_id name = weights_ranked(after, rank);
        TRY(add_change(changes, &old_side, new_side.counterparts[name], &new_side, name));
    }
    for (size_t rank = 0; rank < before->covered; rank++) {
        name_id name = weights_ranked(before, rank);
        if (old_side.counterparts[name] == NO_NAME)
            TRY(add_change(changes, &old_side, name, &new_side, NO_NAME));
    }
    return sort_by_size(changes);
}
