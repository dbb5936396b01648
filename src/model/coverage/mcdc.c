/*
 * A decision is a diagram whose nodes are its conditions, and a test vector is a path through it.
 * The instrumented code adds up a number along the path and sets that bit. The numbering must be
 * the compiler's (LLVM's TVIdxBuilder): the paths into a node are numbered in the order in which a
 * breadth-first walk reaches their last edges, and the exits get their blocks widest first.
 */
#include "model/coverage/mcdc.h"

#include "base/buffer.h"
#include "model/coverage/segments.h"

struct node {
    uint32_t waiting; /* edges into it that the walk has not taken yet */
    uint64_t paths;
};

pk_error *cov_number_vectors(struct cov_condition *conditions, uint32_t count, bool is_llvm_18,
                             uint32_t *vector_count)
{
    *vector_count = 0;
    AUTO_FREE struct node *nodes = NEW_ZEROED(struct node, count);
    AUTO_FREE uint32_t *queue = NEW_ARRAY(uint32_t, count);
    AUTO_FREE struct keyed *exits = NEW_ARRAY(struct keyed, 2 * (size_t)count);
    TRY_ALLOC(nodes && queue && exits);
    for (uint32_t edge = 0; edge < 2 * count; edge++)
        if (conditions[edge / 2].next[edge % 2] >= 0)
            nodes[conditions[edge / 2].next[edge % 2]].waiting++;
    size_t queued = !nodes[0].waiting;
    size_t exit_count = 0;
    queue[0] = 0;
    nodes[0].paths = 1;
    for (size_t taken = 0; taken < 2 * queued; taken++) {
        uint32_t from = queue[taken / 2];
        int32_t to = conditions[from].next[taken % 2];
        if (to < 0) {
            exits[exit_count++] =
                (struct keyed){~nodes[from].paths, (2 * (size_t)from) + (taken % 2)};
            continue;
        }
        conditions[from].bits[taken % 2] = (uint32_t)nodes[to].paths;
        nodes[to].paths = saturating_add(nodes[to].paths, nodes[from].paths);
        if (!--nodes[to].waiting)
            queue[queued++] = (uint32_t)to;
    }
    TRY_ALLOC(sort_keyed(exits, exit_count));
    uint64_t total = 0;
    for (size_t i = 0; i < exit_count; i++) {
        conditions[exits[i].value / 2].bits[exits[i].value % 2] = (uint32_t)total;
        total = saturating_add(total, ~exits[i].key);
    }
    if (queued < count || total > INT32_MAX || (is_llvm_18 && count > 30))
        return NULL;
    *vector_count = is_llvm_18 ? UINT32_C(1) << count : (uint32_t)total;
    return NULL;
}

static bool bit_is_set(const uint8_t *bits, size_t bit)
{
    return bits[bit / 8] >> bit % 8 & 1;
}

pk_error *cov_add_vectors(struct vector_set *set, const struct cov_decision *decision,
                          const struct cov_counts *counts, struct arena *arena)
{
    if ((uint64_t)decision->first_bit + decision->bit_count > (uint64_t)counts->bitmap_size * 8)
        return NULL;
    if (!set->bits) {
        set->size = decision->bit_count;
        TRY_ALLOC(set->bits = ARENA_ZEROED(arena, uint8_t, (set->size / 8) + 1));
    }
    for (size_t bit = 0; bit < set->size; bit++)
        if (bit_is_set(counts->bitmap, decision->first_bit + bit))
            set->bits[bit / 8] |= (uint8_t)(1U << bit % 8);
    return NULL;
}

struct path_step {
    uint32_t condition;
    uint32_t number, true_ids; /* of the path so far; the ids are a set of bits */
};

/* The vectors that ran. Each key has the decision's result above the vector's number. */
struct found_vectors {
    struct buffer values;
    VEC(struct keyed) order;
};

static void found_vectors_free(struct found_vectors *found)
{
    buffer_free(&found->values);
    vec_free(&found->order);
}

static pk_error *walk_paths(const struct cov_decision *decision, struct vector_set set,
                            struct arena *arena, struct found_vectors *found)
{
    uint8_t *values = ARENA_ARRAY(arena, uint8_t, decision->condition_count);
    struct path_step *path = ARENA_ARRAY(arena, struct path_step, decision->condition_count);
    TRY_ALLOC(values && path);
    memset(values, PK_CONDITION_SKIPPED, decision->condition_count);
    path[0] = (struct path_step){0};
    for (size_t depth = 1; depth;) {
        struct path_step step = path[depth - 1];
        uint8_t *value = &values[step.condition];
        *value = (uint8_t)((*value + 1) % (PK_CONDITION_SKIPPED + 1));
        if (*value == PK_CONDITION_SKIPPED) {
            depth--;
            continue;
        }
        const struct cov_condition *condition = &decision->conditions[step.condition];
        uint32_t number = step.number + condition->bits[*value];
        uint32_t true_ids =
            step.true_ids | (decision->is_llvm_18 ? (uint32_t)*value << condition->id : 0);
        if (condition->next[*value] >= 0) {
            path[depth++] = (struct path_step){(uint32_t)condition->next[*value], number, true_ids};
        } else if (bit_is_set(set.bits, decision->is_llvm_18 ? true_ids : number)) {
            TRY_ALLOC(vec_push(&found->order, (struct keyed){(uint64_t)*value << 32 | number,
                                                             found->values.size}));
            buffer_bytes(&found->values, values, decision->condition_count);
        }
    }
    return buffer_check(&found->values);
}

/* The one condition that is true in one vector and false in the other, or NO_INDEX. */
static uint32_t sole_difference(const uint8_t *a, const uint8_t *b, uint32_t count)
{
    uint32_t found = NO_INDEX;
    for (uint32_t i = 0; i < count; i++) {
        if (a[i] + b[i] != PK_CONDITION_FALSE + PK_CONDITION_TRUE)
            continue;
        if (found != NO_INDEX)
            return NO_INDEX;
        found = i;
    }
    return found;
}

static void find_pairs(const pk_decision *decision, pk_condition *conditions)
{
    uint32_t count = decision->condition_count;
    uint32_t missing = count;
    for (uint32_t yes = decision->false_vector_count; yes < decision->vector_count && missing;
         yes++) {
        for (uint32_t no = 0; no < decision->false_vector_count; no++) {
            uint32_t shown = sole_difference(decision->vectors + ((size_t)yes * count),
                                             decision->vectors + ((size_t)no * count), count);
            if (shown != NO_INDEX && !conditions[shown].pair[0]) {
                conditions[shown].pair[0] = no + 1;
                conditions[shown].pair[1] = yes + 1;
                missing--;
            }
        }
    }
}

pk_error *cov_judge_vectors(const struct cov_body *body, const struct cov_decision *decision,
                            struct vector_set set, struct arena *arena, pk_decision *result)
{
    uint32_t count = decision->condition_count;
    pk_condition *conditions = ARENA_ARRAY(arena, pk_condition, count);
    TRY_ALLOC(conditions);
    for (uint32_t i = 0; i < count; i++) {
        const struct cov_branch *branch = &body->branches[decision->conditions[i].branch];
        conditions[i] = (pk_condition){.range = range_between(branch->start, branch->end),
                                       .is_folded = !branch->values[0] || !branch->values[1]};
    }
    *result = (pk_decision){.range = range_between(decision->start, decision->end),
                            .conditions = conditions,
                            .condition_count = count};
    if (!set.bits)
        return NULL;
    SCOPED(found_vectors_free) struct found_vectors found = {0};
    TRY(walk_paths(decision, set, arena, &found));
    uint8_t *vectors = ARENA_ARRAY(arena, uint8_t, found.values.size);
    TRY_ALLOC(vectors && sort_keyed(found.order.items, found.order.count));
    for (size_t i = 0; i < found.order.count; i++) {
        memcpy(vectors + (i * count), found.values.data + found.order.items[i].value, count);
        result->false_vector_count += found.order.items[i].key <= UINT32_MAX;
    }
    result->vectors = vectors;
    result->vector_count = (uint32_t)found.order.count;
    find_pairs(result, conditions);
    return NULL;
}

pk_error *cov_decide(const struct cov_body *body, const struct cov_decision *decision,
                     const struct cov_counts *counts, struct arena *arena, pk_decision *result)
{
    struct vector_set set = {0};
    TRY(cov_add_vectors(&set, decision, counts, arena));
    return cov_judge_vectors(body, decision, set, arena, result);
}

pk_tally cov_decision_tally(const pk_decision *decision)
{
    pk_tally tally = {0};
    for (uint32_t i = 0; i < decision->condition_count; i++)
        tally_add(&tally, !decision->conditions[i].is_folded, decision->conditions[i].pair[0] != 0);
    return tally;
}
