/* Calls are dealt into parts by their caller, and each part is then added up on its own. */
#include "base/parallel.h"
#include "ops/report/tallies.h"

enum { PARTS = 64, RECORDS_PER_TASK = 4096 };

struct call {
    uint64_t count;
    uint64_t position; /* in the profile */
    name_id caller, callee;
    uint32_t place;
};

struct hand {
    VEC(struct call) parts[PARTS];
    uint64_t position;
};

struct tallying {
    const struct weights *weights;
    struct hand *hands; /* by worker */
    size_t hand_count;
    struct leaders *leaders;
};

static void tallying_free(struct tallying *job)
{
    for (size_t i = 0; job->hands && i < job->hand_count * PARTS; i++)
        vec_free(&job->hands[i / PARTS].parts[i % PARTS]);
    free(job->hands);
}

static pk_error *deal(struct hand *hand, name_id caller, uint32_t place, name_id callee,
                      uint64_t count)
{
    TRY_ALLOC(vec_push(&hand->parts[caller % PARTS],
                       (struct call){count, hand->position++, caller, callee, place}));
    return NULL;
}

static pk_error *deal_tree(struct hand *hand, const pk_sample_node *node)
{
    for (uint32_t i = 0; i < node->record_count; i++) {
        const struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_CALL)
            TRY(deal(hand, node->name, sample_loc_line(record->loc), record->name, record->count));
    }
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            TRY(deal_tree(hand, &node->inlinees[i]));
    return NULL;
}

static pk_error *deal_record(struct hand *hand, const pk_instr_profile *profile,
                             const struct instr_record *record)
{
    for (uint32_t i = 0; i < record->value_count && record->values[i].kind == PK_VALUE_CALL_TARGET;
         i++) {
        const pk_value *value = &record->values[i];
        name_id callee = names_find_key(&profile->dictionary->names, value->value);
        TRY(deal(hand, record->name, value->site, callee, value->count));
    }
    return NULL;
}

static pk_error *deal_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct tallying *job = context;
    const pk_instr_profile *profile = job->weights->instr.profile;
    struct hand *hand = &job->hands[worker];
    hand->position = (uint64_t)begin << 32;
    for (size_t i = begin; i < end; i++)
        TRY(profile ? deal_record(hand, profile, &profile->records.items[i])
                    : deal_tree(hand, &job->weights->samples->functions.items[i].node));
    return NULL;
}

struct sums {
    struct u64_map sites;   /* by caller and place */
    struct u64_map targets; /* by site and callee */
    VEC(uint64_t) site_weights;
    row_list rows; /* by target */
};

static void sums_free(struct sums *sums)
{
    u64_map_free(&sums->sites);
    u64_map_free(&sums->targets);
    vec_free(&sums->site_weights);
    vec_free(&sums->rows);
}

static pk_error *add_call(struct sums *sums, struct call call)
{
    uint32_t site, target;
    TRY(number_pair(&sums->sites, call.caller, call.place, &site));
    TRY(number_pair(&sums->targets, site, call.callee, &target));
    if (site == sums->site_weights.count)
        TRY_ALLOC(vec_push(&sums->site_weights, 0));
    if (target == sums->rows.count)
        TRY_ALLOC(vec_push(&sums->rows, (struct row){0, call.position, call.callee,
                                                     .caller = call.caller, .place = call.place}));
    struct row *row = &sums->rows.items[target];
    row->weight = saturating_add(row->weight, call.count);
    row->id = MIN(row->id, call.position);
    sums->site_weights.items[site] = saturating_add(sums->site_weights.items[site], call.count);
    return NULL;
}

static pk_error *add_up_part(void *context, size_t part, unsigned worker)
{
    const struct tallying *job = context;
    SCOPED(sums_free) struct sums sums = {0};
    for (const struct hand *hand = job->hands; hand < job->hands + job->hand_count; hand++)
        for (size_t i = 0; i < hand->parts[part].count; i++)
            TRY(add_call(&sums, hand->parts[part].items[i]));
    size_t total = 0;
    size_t kept = 0;
    for (size_t i = 0; i < sums.rows.count; i++) {
        struct row row = sums.rows.items[i];
        row.site_weight = sums.site_weights.items[sums.targets.entries.items[i].key >> 32];
        total += row.weight != 0;
        if (row.weight >= job->leaders->least)
            sums.rows.items[kept++] = row;
    }
    sums.rows.count = kept;
    return leaders_offer(job->leaders, &sums.rows, total);
}

pk_error *tally_calls(const pk_env *env, const struct weights *weights, struct leaders *calls)
{
    size_t count = weights->samples ? weights->samples->functions.count
                                    : weights->instr.profile->records.count;
    size_t grain = weights->samples ? SAMPLE_GRAIN : RECORDS_PER_TASK;
    env = threads_if(count > grain, env);
    SCOPED(tallying_free) struct tallying job = {weights, NULL, parallel_workers(env), calls};
    TRY_ALLOC(job.hands = NEW_ZEROED(struct hand, job.hand_count));
    TRY(parallel_ranges(env, count, grain, deal_range, &job));
    TRY(parallel_for(env, PARTS, add_up_part, &job));
    leaders_settle(calls);
    return NULL;
}
