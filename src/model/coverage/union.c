/*
 * Each region, branch and decision of a body gets a slot in the sum, found by a hash of its place.
 * Instances mostly share their body, and then the slots of the instance before still hold.
 */
#include "model/coverage/union.h"

#include "model/coverage/segments.h"

struct pending_decision {
    const struct cov_body *body;
    const struct cov_decision *decision;
    pk_source_range range;
    struct vector_set vectors;
};

struct placing {
    struct cov_union *sum;
    const struct cov_map *map;
    const struct cov_body *body;
    bool is_only_body;
    uint64_t previous, repeats;
};

void cov_union_clear(struct cov_union *sum)
{
    sum->regions.count = sum->branches.count = sum->decisions.count = 0;
    arena_reset(&sum->arena);
}

void cov_union_free(struct cov_union *sum)
{
    vec_free(&sum->regions);
    vec_free(&sum->branches);
    vec_free(&sum->decisions);
    arena_free(&sum->arena);
    u64_map_free(&sum->places);
    vec_free(&sum->slots);
    vec_free(&sum->pending);
}

pk_source_range cov_shown_range(const struct cov_map *map, const struct cov_body *body,
                                uint32_t scope, cov_place start, cov_place end)
{
    const struct cov_scope *entry = &body->scopes[scope];
    if (entry->top != body->main_scope && cov_scope_file(map, &body->scopes[entry->top]) !=
                                              cov_scope_file(map, &body->scopes[body->main_scope]))
        return range_between(body->start, body->start);
    if (entry->top_site == NO_INDEX)
        return range_between(start, end);
    return range_between(body->regions[entry->top_site].start, body->regions[entry->top_site].end);
}

/* Pushes the slot of a place, which is `unused` if the place is new. Room has been reserved. */
static bool take_slot(struct placing *job, uint32_t scope, cov_place start, cov_place end,
                      uint64_t kind, size_t unused)
{
    uint64_t slot = unused;
    if (!job->is_only_body) {
        uint64_t key = hash_pair(hash_pair(start, end), job->body->scopes[scope].trail + kind);
        job->repeats = key == job->previous ? job->repeats + 1 : 0;
        job->previous = key;
        slot = *u64_map_insert(&job->sum->places, key + job->repeats, unused);
    }
    job->sum->slots.items[job->sum->slots.count++] = (uint32_t)slot;
    return slot == unused;
}

static uint64_t diagram_hash(const struct cov_decision *decision)
{
    uint64_t hash = hash_pair(decision->bit_count, decision->is_llvm_18);
    for (uint32_t i = 0; i < decision->condition_count; i++)
        hash = hash_pair(hash, load_u64(decision->conditions[i].next));
    return hash;
}

static pk_error *place_body(struct placing *job)
{
    struct cov_union *sum = job->sum;
    const struct cov_body *body = job->body;
    const struct cov_scope *ends = &body->scopes[body->scope_count];
    size_t most = (size_t)ends->first_region + ends->first_branch + body->decision_count;
    sum->slots.count = 0;
    TRY_ALLOC(vec_reserve(&sum->slots, most) && vec_reserve(&sum->regions, ends->first_region) &&
              vec_reserve(&sum->branches, ends->first_branch) &&
              vec_reserve(&sum->pending, body->decision_count) &&
              (job->is_only_body || u64_map_reserve(&sum->places, most)));
    for (uint32_t scope = 0; scope < body->scope_count; scope++)
        FOR_EACH_REGION (region, body, scope)
            if (region->kind == REGION_CODE &&
                take_slot(job, scope, region->start, region->end, REGION_CODE, sum->regions.count))
                sum->regions.items[sum->regions.count++] = (pk_region){
                    cov_shown_range(job->map, job->body, scope, region->start, region->end), 0};
    for (uint32_t scope = 0; scope < body->scope_count; scope++)
        FOR_EACH_BRANCH (branch, body, scope)
            if (take_slot(job, scope, branch->start, branch->end, REGION_BRANCH,
                          sum->branches.count))
                sum->branches.items[sum->branches.count++] =
                    (pk_branch){.range = cov_shown_range(job->map, job->body, scope, branch->start,
                                                         branch->end),
                                .is_folded = {true, true},
                                .is_in_macro = scope != body->main_scope};
    for (uint32_t i = 0; i < body->decision_count; i++) {
        const struct cov_decision *decision = &body->decisions[i];
        if (take_slot(job, decision->scope, decision->start, decision->end, diagram_hash(decision),
                      sum->pending.count))
            sum->pending.items[sum->pending.count++] =
                (struct pending_decision){body,
                                          decision,
                                          cov_shown_range(job->map, job->body, decision->scope,
                                                          decision->start, decision->end),
                                          {0}};
    }
    return NULL;
}

static pk_error *add_counts(struct cov_union *sum, const struct cov_body *body,
                            const struct cov_counts *counts)
{
    const struct cov_scope *ends = &body->scopes[body->scope_count];
    const uint32_t *slot = sum->slots.items;
    for (uint32_t i = 0; i < ends->first_region; i++) {
        if (body->regions[i].kind == REGION_CODE) {
            uint64_t *count = &sum->regions.items[*slot++].count;
            *count = saturating_add(*count, cov_value(counts, body->regions[i].value));
        }
    }
    for (uint32_t i = 0; i < ends->first_branch; i++) {
        pk_branch *branch = &sum->branches.items[*slot++];
        for (size_t side = 0; side < 2; side++) {
            uint32_t value = body->branches[i].values[side];
            branch->counts[side] = saturating_add(branch->counts[side], cov_value(counts, value));
            branch->is_folded[side] &= !value;
        }
    }
    for (uint32_t i = 0; i < body->decision_count; i++)
        TRY(cov_add_vectors(&sum->pending.items[*slot++].vectors, &body->decisions[i], counts,
                            &sum->arena));
    return NULL;
}

pk_error *cov_union_add(struct cov_union *sum, const pk_coverage *coverage,
                        const struct keyed *instances, size_t count)
{
    const struct cov_function *functions = coverage->map->functions.items;
    struct placing job = {.sum = sum, .map = coverage->map, .is_only_body = true};
    for (size_t i = 1; i < count; i++)
        job.is_only_body &=
            functions[instances[i].value].body == functions[instances[0].value].body;
    clear_for_reuse(&sum->places.index);
    sum->places.entries.count = sum->pending.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct cov_counts *counts = &coverage->counts[instances[i].value];
        bool is_new_body = job.body != functions[instances[i].value].body;
        job.body = functions[instances[i].value].body;
        job.previous = 0;
        if (is_new_body)
            TRY(place_body(&job));
        if (is_new_body || counts->values)
            TRY(add_counts(sum, job.body, counts));
    }
    TRY_ALLOC(vec_reserve(&sum->decisions, sum->pending.count));
    for (size_t i = 0; i < sum->pending.count; i++) {
        const struct pending_decision *pending = &sum->pending.items[i];
        pk_decision *decision = &sum->decisions.items[sum->decisions.count++];
        TRY(cov_judge_vectors(pending->body, pending->decision, pending->vectors, &sum->arena,
                              decision));
        decision->range = pending->range;
    }
    return NULL;
}

void cov_union_tally(const struct cov_union *sum, pk_coverage_totals *totals)
{
    for (size_t i = 0; i < sum->regions.count; i++)
        tally_add(&totals->regions, 1, sum->regions.items[i].count != 0);
    for (size_t i = 0; i < sum->branches.count; i++)
        for (size_t side = 0; side < 2; side++)
            tally_add(&totals->branches, !sum->branches.items[i].is_folded[side],
                      sum->branches.items[i].counts[side] != 0);
    for (size_t i = 0; i < sum->decisions.count; i++)
        tally_join(&totals->conditions, cov_decision_tally(&sum->decisions.items[i]));
}
