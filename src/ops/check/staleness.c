#include "ops/check/staleness.h"

#include "base/atomics.h"
#include "base/md5.h"
#include "symbol/name.h"

enum { NAMES_PER_TASK = 4096 };

/* One of the profile's names, as the program has it. */
struct fate {
    uint64_t key;
    bool exists, has_traits;
    _Atomic uint64_t lost;
};

struct matching {
    const struct weights *profile;
    const struct program *program;
    struct fate *fates; /* by name */
};

static pk_error *look_up_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct matching *matching = context;
    const struct program *program = matching->program;
    for (size_t name = begin; name < end; name++) {
        struct fate *fate = &matching->fates[name];
        fate->key = matching->profile->names.keys[name];
        const uint64_t *has_traits = u64_map_find(&program->functions, fate->key);
        if (!has_traits && program->method != MATCH_HASHES) {
            fate->key = md5_key(
                strip_clone_suffixes(without_file_prefix(matching->profile->names.texts[name])));
            has_traits = u64_map_find(&program->functions, fate->key);
        }
        fate->exists = has_traits;
        fate->has_traits = has_traits && *has_traits;
    }
    return NULL;
}

static bool has_trait(const struct matching *matching, const struct fate *fate, uint64_t trait)
{
    return fate->exists && (!fate->has_traits ||
                            u64_map_find(&matching->program->traits, trait_key(fate->key, trait)));
}

static pk_error *match_records(const struct matching *matching)
{
    const pk_instr_profile *profile = matching->profile->instr.profile;
    AUTO_FREE bool *matched = NEW_ZEROED(bool, matching->profile->names.count);
    TRY_ALLOC(matched);
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        struct fate *fate = &matching->fates[record->name];
        if (has_trait(matching, fate, shape_trait(record->hash, record->counter_count)))
            matched[record->name] = true;
        else
            atomic_saturating_add(&fate->lost, instr_record_total(record));
    }
    /* A program is instrumented for one of the two passes, so it can vouch for only one record. */
    for (size_t name = 0;
         profile->flags & PK_INSTR_CONTEXT_SENSITIVE && name < matching->profile->names.count;
         name++)
        if (matched[name])
            matching->fates[name].lost = 0;
    return NULL;
}

static uint64_t tree_weight(const pk_sample_node *node)
{
    uint64_t weight = own_weight(node);
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            weight = saturating_add(weight, tree_weight(&node->inlinees[i]));
    return weight;
}

/* The part of the node's own weight that lies on lines which have no code now. */
static uint64_t weight_off_lines(const struct matching *matching, const pk_sample_node *node)
{
    uint64_t missed = 0;
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_LINE && record->count &&
            !has_trait(matching, &matching->fates[node->name], sample_loc_line(record->loc)))
            missed = saturating_add(missed, record->count);
    }
    return missed ? (uint64_t)((uint128)own_weight(node) * missed / sum_own_lines(node).sum) : 0;
}

/* What is inlined at a place that no longer matches is lost with it, as in the compiler. */
static void match_tree(const struct matching *matching, const pk_sample_node *node)
{
    struct fate *fate = &matching->fates[node->name];
    bool by_lines = matching->program->method == MATCH_LINES;
    if (by_lines ? !fate->exists : !has_trait(matching, fate, node->checksum)) {
        atomic_saturating_add(&fate->lost, tree_weight(node));
        return;
    }
    if (!fate->has_traits)
        return;
    if (by_lines)
        atomic_saturating_add(&fate->lost, weight_off_lines(matching, node));
    for (uint32_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        if (is_counted_elsewhere(inlinee))
            continue;
        if (by_lines && !has_trait(matching, fate, sample_loc_line(inlinee->site)))
            atomic_saturating_add(&fate->lost, tree_weight(inlinee));
        else
            match_tree(matching, inlinee);
    }
}

static pk_error *match_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct matching *matching = context;
    for (size_t i = begin; i < end; i++)
        match_tree(matching, &matching->profile->samples->functions.items[i].node);
    return NULL;
}

static pk_error *rank_losses(const struct matching *matching, struct staleness *staleness)
{
    const struct weights *profile = matching->profile;
    AUTO_FREE VEC(struct keyed) order = {0};
    for (size_t rank = 0; rank < profile->ranking.count; rank++) {
        name_id name = weights_ranked(profile, rank);
        if (matching->fates[name].lost)
            TRY_ALLOC(vec_push(&order, (struct keyed){~matching->fates[name].lost, name}));
    }
    TRY_ALLOC(sort_keyed(order.items, order.count));
    for (size_t i = 0; i < order.count; i++) {
        const struct fate *fate = &matching->fates[order.items[i].value];
        staleness->lost = saturating_add(staleness->lost, fate->lost);
        TRY_ALLOC(vec_push(&staleness->functions,
                           (struct stale_function){profile->names.texts[order.items[i].value],
                                                   fate->lost, !fate->exists}));
    }
    return NULL;
}

pk_error *staleness_measure(const pk_env *env, const struct weights *profile, const char *binary,
                            struct staleness *staleness)
{
    SCOPED(program_free) struct program program = {0};
    TRY(program_read(env, binary, profile, &program));
    staleness->method = program.method;
    AUTO_FREE struct fate *fates = NEW_ZEROED(struct fate, profile->names.count);
    TRY_ALLOC(fates);
    struct matching matching = {profile, &program, fates};
    TRY(parallel_ranges(env, profile->names.count, NAMES_PER_TASK, look_up_names, &matching));
    if (profile->samples)
        TRY(parallel_ranges(env, profile->samples->functions.count, SAMPLE_GRAIN, match_trees,
                            &matching));
    else
        TRY(match_records(&matching));
    return rank_losses(&matching, staleness);
}
