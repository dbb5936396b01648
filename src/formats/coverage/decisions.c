/*
 * A condition belongs to the innermost decision around it, or around the macro that it is in. A
 * fold expression repeats one decision at one place, and then the copies fill up in their order.
 */
#include "formats/coverage/decisions.h"

#include "base/search.h"
#include "model/coverage/mcdc.h"

struct draft {
    const struct mcdc_event *event;
    uint32_t *index_of_id;            /* from id 1; NO_INDEX for id 0 and for those still missing */
    struct cov_condition *conditions; /* `next` still holds ids */
    uint32_t found, next_index;
};

struct assembly {
    struct cov_body *body;
    bool is_llvm_18;
    struct cov_decision *decisions;
    struct draft *drafts; /* by scope, then by start */
    size_t draft_count;
};

static uint32_t condition_count(const struct draft *draft)
{
    return draft->event->numbers[1];
}

static size_t count_drafts_up_to(const struct assembly *job, uint32_t scope, cov_place start)
{
    size_t low = 0;
    for (size_t high = job->draft_count; low < high;) {
        const struct mcdc_event *middle = job->drafts[(low + high) / 2].event;
        if (middle->scope < scope || (middle->scope == scope && middle->start <= start))
            low = ((low + high) / 2) + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static struct draft *find_in_scope(const struct assembly *job, uint32_t scope, cov_place start,
                                   cov_place end, uint32_t id)
{
    struct draft *best = NULL;
    for (size_t i = count_drafts_up_to(job, scope, start); i--;) {
        struct draft *draft = &job->drafts[i];
        if (draft->event->scope != scope || (best && draft->event->start != best->event->start))
            break;
        if (draft->event->end >= end && id <= condition_count(draft) &&
            draft->index_of_id[id] == NO_INDEX && (!best || draft->event->end <= best->event->end))
            best = draft;
    }
    return best;
}

static struct draft *find_decision(const struct assembly *job, const struct mcdc_event *condition)
{
    const struct cov_body *body = job->body;
    uint32_t id = condition->numbers[0];
    uint32_t scope = condition->scope;
    struct draft *draft = find_in_scope(job, scope, condition->start, condition->end, id);
    while (!draft && body->scopes[scope].site != NO_INDEX) {
        uint32_t site = body->scopes[scope].site;
        scope = (uint32_t)COUNT_UP_TO(body->scopes, body->scope_count, first_region, site) - 1;
        draft = find_in_scope(job, scope, body->regions[site].start, body->regions[site].end, id);
    }
    return draft;
}

static pk_error *finish_decision(struct assembly *job, const struct draft *draft)
{
    const struct mcdc_event *event = draft->event;
    uint32_t count = condition_count(draft);
    for (uint32_t edge = 0; edge < 2 * count; edge++) {
        int32_t *next = &draft->conditions[edge / 2].next[edge % 2];
        if ((uint32_t)*next > count)
            return NULL;
        *next = (int32_t)draft->index_of_id[*next];
    }
    uint32_t bit_count;
    TRY(cov_number_vectors(draft->conditions, count, job->is_llvm_18, &bit_count));
    /* LLVM 18 gives the byte at which the bits start, and later versions the bit after them. */
    int64_t first_bit =
        job->is_llvm_18 ? (int64_t)event->numbers[0] * 8 : (int64_t)event->numbers[0] - bit_count;
    if (bit_count && first_bit >= 0 && first_bit <= UINT32_MAX)
        job->decisions[job->body->decision_count++] = (struct cov_decision){
            event->start, event->end,          draft->conditions, count,
            event->scope, (uint32_t)first_bit, bit_count,         job->is_llvm_18};
    return NULL;
}

/* The condition that is evaluated first comes first, and the others keep the record's order. */
static pk_error *take_condition(struct assembly *job, const struct mcdc_event *event)
{
    uint32_t id = event->numbers[0];
    struct draft *draft = id ? find_decision(job, event) : NULL;
    if (!draft)
        return NULL;
    draft->index_of_id[id] = id == 1 ? 0 : ++draft->next_index;
    draft->conditions[draft->index_of_id[id]] =
        (struct cov_condition){.branch = event->branch,
                               .id = id - 1,
                               .next = {(int32_t)event->numbers[2], (int32_t)event->numbers[1]}};
    return ++draft->found == condition_count(draft) ? finish_decision(job, draft) : NULL;
}

pk_error *assemble_decisions(const struct mcdc_event *events, size_t count, struct arena *arena,
                             struct cov_body *body)
{
    AUTO_FREE struct draft *drafts = NEW_ARRAY(struct draft, count);
    AUTO_FREE uint32_t *indices = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(drafts && indices);
    memset(indices, 0xff, count * sizeof *indices);
    struct assembly job = {.body = body, .drafts = drafts};
    size_t listed = 0;
    size_t claimed = 0; /* a decision and its conditions are one event each */
    for (const struct mcdc_event *event = events; event < events + count; event++) {
        uint32_t size = event->numbers[1];
        listed += event->branch == NO_INDEX;
        if (event->branch != NO_INDEX || size > MAX_CONDITIONS || claimed + size >= count)
            continue;
        /* The mapping's version does not tell, but only LLVM 18 has a decision at place 0. */
        job.is_llvm_18 |= !event->numbers[0];
        drafts[job.draft_count] = (struct draft){.event = event, .index_of_id = indices + claimed};
        TRY_ALLOC(drafts[job.draft_count++].conditions =
                      ARENA_ARRAY(arena, struct cov_condition, size));
        claimed += size + 1;
    }
    TRY_ALLOC(body->decisions = job.decisions = ARENA_ARRAY(arena, struct cov_decision, listed));
    for (size_t i = 0; i < count; i++)
        if (events[i].branch != NO_INDEX)
            TRY(take_condition(&job, &events[i]));
    body->lost_decisions = body->decision_count != listed;
    return NULL;
}
