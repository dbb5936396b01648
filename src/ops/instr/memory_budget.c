#include "ops/instr/memory_budget.h"

#include "os/system.h"

enum {
    USUAL_ALLOWANCE = 256 << 20,
    LARGE_INPUTS_AT_ONCE = 4,
    /* Small merges are over in the time that finding the limit takes. */
    ALWAYS_ALLOWED = 8 << 20,
};

bool budget_allows(struct memory_budget *budget, uint64_t bytes, uint64_t cost)
{
    if (bytes <= ALWAYS_ALLOWED)
        return true;
    if (!budget->limit)
        budget->limit = os_memory_limit() / 4;
    return bytes <= MIN(MAX(USUAL_ALLOWANCE, LARGE_INPUTS_AT_ONCE * cost), budget->limit);
}

static bool has_room(struct memory_budget *budget, uint64_t cost)
{
    return !budget->in_use ||
           (budget->last_cost && budget_allows(budget, budget->in_use + cost, cost));
}

uint64_t budget_reserve_to_open(struct memory_budget *budget)
{
    os_lock(&budget->lock);
    while (!has_room(budget, budget->last_cost))
        os_wait(&budget->freed, &budget->lock);
    uint64_t reserved = MAX(budget->last_cost, 1);
    budget->in_use += reserved;
    os_unlock(&budget->lock);
    return reserved;
}

uint64_t budget_reserve_to_read(struct memory_budget *budget, uint64_t reserved, uint64_t size)
{
    uint64_t cost = (2 * size) + 1;
    os_lock(&budget->lock);
    budget->in_use -= reserved;
    if (cost != budget->last_cost)
        os_wake_all(&budget->freed);
    budget->last_cost = cost;
    while (cost > reserved && !has_room(budget, cost))
        os_wait(&budget->freed, &budget->lock);
    budget->in_use += cost;
    os_unlock(&budget->lock);
    return cost;
}

void budget_release(struct memory_budget *budget, uint64_t reserved)
{
    os_lock(&budget->lock);
    budget->in_use -= reserved;
    os_wake_all(&budget->freed);
    os_unlock(&budget->lock);
}
