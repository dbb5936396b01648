/*
 * In source order, with macros expanded, a decision comes before its conditions. One decision can
 * lie within a condition of another, so a condition belongs to the latest decision that still
 * lacks some.
 */
#include "formats/coverage/decisions.h"

#include "base/search.h"
#include "model/coverage/mcdc.h"

struct open_decision {
    const struct mcdc_event *event;
    size_t first; /* of its conditions among the pending ones */
};

struct assembly {
    const struct mcdc_event *events;
    size_t count;
    struct cov_body *body;
    struct arena *arena;
    bool is_llvm_18;
    struct cov_decision *decisions;
    VEC(struct open_decision) open;
    VEC(const struct mcdc_event *) pending;
};

/* Turns the compiler's ids into indices. False if they are not 1 to `count`, each once. */
static bool link_conditions(const struct mcdc_event *const *events, uint32_t count,
                            uint32_t *index_of_id, struct cov_condition *conditions)
{
    memset(index_of_id, 0xff, (count + 1) * sizeof *index_of_id);
    uint32_t next_index = 1;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *ids = events[i]->numbers;
        if (!ids[0] || MAX(ids[0], MAX(ids[1], ids[2])) > count || index_of_id[ids[0]] != NO_INDEX)
            return false;
        index_of_id[ids[0]] = ids[0] == 1 ? 0 : next_index++;
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *ids = events[i]->numbers;
        conditions[index_of_id[ids[0]]] = (struct cov_condition){
            .branch = events[i]->branch,
            .id = ids[0] - 1,
            .next = {(int32_t)index_of_id[ids[2]], (int32_t)index_of_id[ids[1]]}};
    }
    return true;
}

static pk_error *finish_decision(struct assembly *job, struct open_decision open)
{
    const struct mcdc_event *event = open.event;
    uint32_t count = event->numbers[1];
    struct cov_condition *conditions = ARENA_ARRAY(job->arena, struct cov_condition, count);
    AUTO_FREE uint32_t *index_of_id = NEW_ARRAY(uint32_t, count + 1);
    TRY_ALLOC(conditions && index_of_id);
    uint32_t bit_count = 0;
    if (count <= MAX_CONDITIONS &&
        link_conditions(job->pending.items + open.first, count, index_of_id, conditions))
        TRY(cov_number_vectors(conditions, count, job->is_llvm_18, &bit_count));
    /* LLVM 18 gives the byte at which the bits start, and later versions the bit after them. */
    int64_t first_bit =
        job->is_llvm_18 ? (int64_t)event->numbers[0] * 8 : (int64_t)event->numbers[0] - bit_count;
    if (bit_count && first_bit >= 0 && first_bit <= UINT32_MAX)
        job->decisions[job->body->decision_count++] =
            (struct cov_decision){event->start, event->end,          conditions, count,
                                  event->scope, (uint32_t)first_bit, bit_count};
    return NULL;
}

static pk_error *take_event(struct assembly *job, const struct mcdc_event *event)
{
    if (event->branch == NO_INDEX) {
        TRY_ALLOC(vec_push(&job->open, (struct open_decision){event, job->pending.count}));
        return NULL;
    }
    if (!job->open.count)
        return NULL;
    TRY_ALLOC(vec_push(&job->pending, event));
    struct open_decision open = job->open.items[job->open.count - 1];
    if (job->pending.count - open.first != open.event->numbers[1])
        return NULL;
    job->open.count--;
    job->pending.count = open.first;
    return finish_decision(job, open);
}

static pk_error *walk_scope(struct assembly *job, uint32_t scope)
{
    const struct cov_body *body = job->body;
    size_t next = scope ? COUNT_UP_TO(job->events, job->count, scope, scope - 1) : 0;
    for (uint32_t region = body->scopes[scope].first_region;; region++) {
        for (; next < job->count && job->events[next].scope == scope &&
               job->events[next].regions_before == region;
             next++)
            TRY(take_event(job, &job->events[next]));
        if (region == body->scopes[scope + 1].first_region)
            return NULL;
        if (cov_region_expands(body, &body->regions[region]))
            TRY(walk_scope(job, body->regions[region].expanded));
    }
}

pk_error *assemble_decisions(const struct mcdc_event *events, size_t count, struct arena *arena,
                             struct cov_body *body)
{
    struct assembly job = {.events = events, .count = count, .body = body, .arena = arena};
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        listed += events[i].branch == NO_INDEX;
        /* The mapping's version does not tell, but only LLVM 18's first decision has the place 0.
         */
        job.is_llvm_18 |= events[i].branch == NO_INDEX && !events[i].numbers[0];
    }
    TRY_ALLOC(body->decisions = job.decisions = ARENA_ARRAY(arena, struct cov_decision, listed));
    pk_error *error = NULL;
    for (uint32_t scope = 0; scope < body->scope_count && !error; scope++)
        if (body->scopes[scope].site == NO_INDEX)
            error = walk_scope(&job, scope);
    body->lost_decisions = body->decision_count != listed;
    vec_free(&job.open);
    vec_free(&job.pending);
    return error;
}
