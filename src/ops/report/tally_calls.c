/* Calls are dealt into buckets by their caller, and each bucket is then added up on its own. */
#include "base/per_worker.h"
#include "ops/report/tallies.h"

enum { BUCKETS = 64, RECORDS_PER_TASK = 4096 };

struct call {
    uint64_t count;
    uint64_t position; /* in the profile */
    sample_loc place;
    name_id caller, callee;
};

struct hand {
    VEC(struct call) buckets[BUCKETS];
    uint64_t position;
};

struct tallying {
    const struct weights *weights;
    PER_WORKER(struct hand) hands;
    struct leaders *calls, *indirect_calls;
};

static void hand_free(struct hand *hand)
{
    for (size_t i = 0; i < BUCKETS; i++)
        vec_free(&hand->buckets[i]);
}

static void tallying_free(struct tallying *job)
{
    per_worker_free(&job->hands, hand_free);
}

static pk_error *deal(struct hand *hand, name_id caller, sample_loc place, name_id callee,
                      uint64_t count)
{
    if (count)
        TRY_ALLOC(vec_push(&hand->buckets[caller % BUCKETS],
                           (struct call){count, hand->position++, place, caller, callee}));
    return NULL;
}

static pk_error *deal_tree(struct hand *hand, const pk_sample_node *node)
{
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_CALL)
            TRY(deal(hand, node->name, record->loc, record->name, record->count));
    }
    for (uint32_t i = 0; i < node->inlinee_count; i++) {
        const pk_sample_node *inlinee = &node->inlinees[i];
        TRY(deal(hand, node->name, inlinee->site, inlinee->name,
                 sample_head_estimate(inlinee, true)));
        if (!is_counted_elsewhere(inlinee))
            TRY(deal_tree(hand, inlinee));
    }
    return NULL;
}

static pk_error *deal_record(struct hand *hand, const pk_instr_profile *profile,
                             const struct instr_record *record)
{
    for (uint32_t i = 0; i < record->value_count && record->values[i].kind == PK_VALUE_CALL_TARGET;
         i++) {
        const pk_value *value = &record->values[i];
        name_id callee = names_find_key(&profile->dictionary->names, value->value);
        TRY(deal(hand, record->name, sample_loc_of(value->site, 0), callee, value->count));
    }
    return NULL;
}

static pk_error *deal_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tallying *job = context;
    const pk_instr_profile *profile = job->weights->instr.profile;
    struct hand *hand = per_worker_at(&job->hands, worker);
    hand->position = (uint64_t)begin << 32;
    for (size_t i = begin; i < end; i++)
        TRY(profile ? deal_record(hand, profile, &profile->records.items[i])
                    : deal_tree(hand, &job->weights->samples->functions.items[i].node));
    return NULL;
}

struct site {
    sample_loc place;
    uint64_t weight;
    name_id caller;
    uint32_t targets;
};

struct sums {
    VEC(struct site) sites;
    struct hash_index site_index;
    struct u64_map targets; /* by site and callee */
    row_list rows;          /* by target */
};

static void sums_free(struct sums *sums)
{
    vec_free(&sums->sites);
    hash_index_free(&sums->site_index);
    u64_map_free(&sums->targets);
    vec_free(&sums->rows);
}

static pk_error *add_call(struct sums *sums, struct call call)
{
    uint32_t at, target;
    TRY_ALLOC(HASH_FIND_OR_PUSH(
        &sums->site_index, &sums->sites, hash_pair(call.caller, call.place), at,
        sums->sites.items[at].caller == call.caller && sums->sites.items[at].place == call.place,
        (struct site){.place = call.place, .caller = call.caller}));
    struct site *site = &sums->sites.items[at];
    TRY(number_pair(&sums->targets, at, call.callee, &target));
    if (target == sums->rows.count) {
        TRY_ALLOC(vec_push(&sums->rows, (struct row){0, call.position, call.callee,
                                                     .caller = call.caller, .place = call.place}));
        site->targets++;
    }
    struct row *row = &sums->rows.items[target];
    row->weight = saturating_add(row->weight, call.count);
    row->id = MIN(row->id, call.position);
    site->weight = saturating_add(site->weight, call.count);
    return NULL;
}

static pk_error *add_up_bucket(void *context, size_t bucket, unsigned worker)
{
    const struct tallying *job = context;
    SCOPED(sums_free) struct sums sums = {0};
    FOR_EACH_WORKER (hand, &job->hands)
        for (size_t i = 0; i < hand->buckets[bucket].count; i++)
            TRY(add_call(&sums, hand->buckets[bucket].items[i]));
    AUTO_FREE row_list indirect = {0};
    for (size_t i = 0; i < sums.rows.count; i++) {
        struct row *row = &sums.rows.items[i];
        const struct site *site = &sums.sites.items[sums.targets.entries.items[i].key >> 32];
        row->site_weight = site->weight;
        row->site_targets = site->targets;
        if (site->targets > 1)
            TRY_ALLOC(vec_push(&indirect, *row));
    }
    TRY(leaders_offer(job->indirect_calls, &indirect, indirect.count));
    return leaders_offer(job->calls, &sums.rows, sums.rows.count);
}

pk_error *tally_calls(const pk_env *env, const struct weights *weights, struct leaders *calls,
                      struct leaders *indirect_calls)
{
    size_t count = weights->samples ? weights->samples->functions.count
                                    : weights->instr.profile->records.count;
    size_t grain = weights->samples ? SAMPLE_GRAIN : RECORDS_PER_TASK;
    env = threads_if(count > grain, env);
    SCOPED(tallying_free)
    struct tallying job = {weights, .calls = calls, .indirect_calls = indirect_calls};
    TRY_ALLOC(per_worker_reserve(&job.hands, env));
    TRY(parallel_ranges(env, count, grain, deal_range, &job));
    TRY(parallel_for(env, BUCKETS, add_up_bucket, &job));
    leaders_sort(calls);
    leaders_sort(indirect_calls);
    return NULL;
}
