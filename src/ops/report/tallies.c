#include "ops/report/tallies.h"

/* Adds to a pair's weight, and gives its index. */
static pk_error *add_to_pair(struct u64_map *map, uint32_t first, uint32_t second, uint64_t weight,
                             uint32_t *index)
{
    uint64_t *sum = u64_map_insert(map, (uint64_t)first << 32 | second, 0);
    TRY_ALLOC(sum);
    *sum = saturating_add(*sum, weight);
    *index = (uint32_t)((size_t)((char *)sum - (char *)map->entries.items) / sizeof(struct keyed));
    return NULL;
}

static pk_error *add_tree(struct u64_map *frames, uint32_t parent, const pk_sample_node *node)
{
    uint32_t frame;
    TRY(add_to_pair(frames, parent, node->name, own_weight(node), &frame));
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            TRY(add_tree(frames, frame, &node->inlinees[i]));
    return NULL;
}

static pk_error *add_sample_frames(const pk_sample_profile *samples, struct u64_map *frames)
{
    for (size_t i = 0; i < samples->functions.count; i++) {
        const struct sample_function *function = &samples->functions.items[i];
        uint32_t parent = NO_INDEX;
        for (uint32_t caller = 0; caller + 1 < function->frame_count; caller++)
            TRY(add_to_pair(frames, parent, function->frames[caller].name, 0, &parent));
        TRY(add_tree(frames, parent, &function->node));
    }
    struct keyed *all = frames->entries.items;
    for (size_t i = frames->entries.count; i--;) {
        uint32_t parent = pair_first(all[i].key);
        if (parent != NO_INDEX)
            all[parent].value = saturating_add(all[parent].value, all[i].value);
    }
    return NULL;
}

pk_error *tally_frames(const struct weights *weights, struct u64_map *frames)
{
    if (weights->samples)
        return add_sample_frames(weights->samples, frames);
    for (size_t rank = 0; rank < weights->covered; rank++) {
        name_id name = weights_ranked(weights, rank);
        uint32_t frame;
        TRY(add_to_pair(frames, NO_INDEX, name, weights->of[name].weight, &frame));
    }
    return NULL;
}

static pk_error *add_call(struct call_tally *calls, name_id caller, uint32_t place, name_id callee,
                          uint64_t count)
{
    uint32_t index;
    TRY(add_to_pair(&calls->sites, caller, place, count, &index));
    return add_to_pair(&calls->targets, index, callee, count, &index);
}

static pk_error *add_tree_calls(struct call_tally *calls, const pk_sample_node *node)
{
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_CALL)
            TRY(add_call(calls, node->name, sample_loc_line(record->loc), record->name,
                         record->count));
    }
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            TRY(add_tree_calls(calls, &node->inlinees[i]));
    return NULL;
}

static pk_error *add_record_calls(struct call_tally *calls, const pk_instr_profile *profile,
                                  const struct instr_record *record)
{
    for (uint32_t i = 0; i < record->value_count && record->values[i].kind == PK_VALUE_CALL_TARGET;
         i++) {
        const pk_value *value = &record->values[i];
        name_id callee = names_find_key(&profile->dictionary->names, value->value);
        TRY(add_call(calls, record->name, value->site, callee, value->count));
    }
    return NULL;
}

pk_error *tally_calls(const struct weights *weights, struct call_tally *calls)
{
    const pk_instr_profile *profile = weights->instr.profile;
    for (size_t i = 0; profile && i < profile->records.count; i++)
        TRY(add_record_calls(calls, profile, &profile->records.items[i]));
    for (size_t i = 0; weights->samples && i < weights->samples->functions.count; i++)
        TRY(add_tree_calls(calls, &weights->samples->functions.items[i].node));
    return NULL;
}

void call_tally_free(struct call_tally *calls)
{
    u64_map_free(&calls->sites);
    u64_map_free(&calls->targets);
}
