#include "model/memprof/profile.h"

void memprof_free(struct memprof *profile)
{
    memprof_stacks_free(&profile->stacks);
    u64_map_free(&profile->functions);
    vec_free(&profile->context_stacks);
    buffer_free(&profile->context_stats);
    vec_free(&profile->allocations);
    vec_free(&profile->calls);
    vec_free(&profile->callees);
    hash_index_free(&profile->call_index);
    data_access_free(&profile->data);
}

struct memprof *memprof_new(bool full)
{
    struct memprof *profile = malloc(sizeof *profile);
    if (profile)
        *profile = EMPTY_MEMPROF(full);
    return profile;
}

pk_error *memprof_copy(const struct memprof *from, struct memprof **copy)
{
    TRY_ALLOC(*copy = memprof_new(from->full));
    pk_error *error = memprof_append(*copy, from);
    if (error) {
        memprof_delete(*copy);
        *copy = NULL;
    }
    return error;
}

void memprof_delete(struct memprof *profile)
{
    if (!profile || profile->other_owners--)
        return;
    memprof_free(profile);
    free(profile);
}

void memprof_stats(const struct memprof *profile, size_t context, struct memprof_block *block)
{
    if (profile->full)
        memcpy(block, memprof_packed_stats(profile, context), sizeof *block);
    else
        memprof_unpack_brief(memprof_packed_stats(profile, context), block);
}

void memprof_set_stats(struct memprof *profile, size_t context, const struct memprof_block *block)
{
    if (profile->full)
        memcpy(memprof_packed_stats(profile, context), block, sizeof *block);
    else
        memprof_pack_brief(block, memprof_packed_stats(profile, context));
}

pk_error *memprof_change_schema(struct memprof *profile, bool full)
{
    if (profile->full == full)
        return NULL;
    struct memprof changed = {.full = full};
    size_t size = profile->context_stacks.count * memprof_stats_size(&changed);
    TRY_ALLOC(buffer_space(&changed.context_stats, size));
    changed.context_stats.size = size;
    for (size_t i = 0; i < profile->context_stacks.count; i++) {
        struct memprof_block block = {0};
        memprof_stats(profile, i, &block);
        memprof_set_stats(&changed, i, &block);
    }
    buffer_free(&profile->context_stats);
    profile->context_stats = changed.context_stats;
    profile->full = full;
    return NULL;
}

static pk_error *check_room(size_t count)
{
    return count < INT32_MAX ? NULL : error_new(PK_LIMIT, "more than %d MemProf sites", INT32_MAX);
}

pk_error *memprof_add_function(struct memprof *profile, uint64_t key, uint32_t *function)
{
    const uint64_t *index =
        u64_map_insert(&profile->functions, key, memprof_function_count(profile));
    TRY_ALLOC(index);
    *function = (uint32_t)*index;
    return check_room(*index);
}

pk_error *memprof_expect_contexts(struct memprof *profile, size_t count)
{
    TRY_ALLOC(buffer_space(&profile->context_stats, count * memprof_stats_size(profile)) &&
              vec_reserve(&profile->context_stacks, count) &&
              vec_reserve(&profile->allocations, count));
    return NULL;
}

pk_error *memprof_add_context(struct memprof *profile, uint32_t stack, uint32_t *context)
{
    *context = (uint32_t)profile->context_stacks.count;
    TRY_ALLOC(buffer_space(&profile->context_stats, memprof_stats_size(profile)) &&
              vec_push(&profile->context_stacks, stack));
    profile->context_stats.size += memprof_stats_size(profile);
    return NULL;
}

pk_error *memprof_add_allocation(struct memprof *profile, uint32_t function, uint32_t context)
{
    TRY_ALLOC(vec_push(&profile->allocations, (struct memprof_allocation){function, context}));
    return check_room(profile->allocations.count);
}

pk_error *memprof_add_call(struct memprof *profile, uint32_t function, uint32_t stack,
                           size_t first_callee)
{
    struct memprof_call call = {function, stack, (uint32_t)first_callee,
                                (uint32_t)(profile->callees.count - first_callee)};
    TRY_ALLOC(vec_push(&profile->calls, call));
    return check_room(MAX(profile->calls.count, profile->callees.count));
}

/* `owner` holds the call's callees. */
static struct str callee_bytes(const struct memprof *owner, const struct memprof_call *call)
{
    if (!call->callee_count)
        return STR("");
    return (struct str){(const char *)&owner->callees.items[call->first_callee],
                        call->callee_count * sizeof(uint64_t)};
}

static uint64_t call_hash(const struct memprof_call *call, struct str callees)
{
    return hash_pair((uint64_t)call->function << 32 | call->stack,
                     hash_bytes(callees.data, callees.size));
}

static pk_error *index_calls(struct memprof *profile)
{
    struct hash_index *index = &profile->call_index;
    TRY_ALLOC(hash_index_reserve(index, profile->calls.count - index->count));
    while (index->count < profile->calls.count) {
        const struct memprof_call *call = &profile->calls.items[index->count];
        hash_index_add(index, call_hash(call, callee_bytes(profile, call)), (uint32_t)index->count);
    }
    return NULL;
}

static pk_error *append_call(struct memprof *profile, const struct memprof_call *call,
                             struct str callees)
{
    const struct memprof_call *known = profile->calls.items;
    uint32_t at;
    if (HASH_FIND(&profile->call_index, call_hash(call, callees), at,
                  known[at].function == call->function && known[at].stack == call->stack &&
                      str_equal(callee_bytes(profile, &known[at]), callees)))
        return NULL;
    size_t first_callee = profile->callees.count;
    for (size_t i = 0; i < callees.size; i += sizeof(uint64_t))
        TRY_ALLOC(vec_push(&profile->callees, load_u64(callees.data + i)));
    return memprof_add_call(profile, call->function, call->stack, first_callee);
}

static pk_error *append_allocations(struct memprof *profile, const struct memprof *from,
                                    const uint32_t *new_function, const uint32_t *new_stack)
{
    uint32_t first_context = (uint32_t)profile->context_stacks.count;
    for (size_t i = 0; i < from->context_stacks.count; i++)
        TRY_ALLOC(vec_push(&profile->context_stacks, new_stack[from->context_stacks.items[i]]));
    buffer_str(&profile->context_stats, buffer_text(&from->context_stats));
    for (size_t i = 0; i < from->allocations.count; i++) {
        struct memprof_allocation site = from->allocations.items[i];
        TRY(memprof_add_allocation(profile, new_function[site.function],
                                   first_context + site.context));
    }
    return buffer_check(&profile->context_stats);
}

/* Only the calls in the index count as known. */
pk_error *memprof_append_chunk(struct memprof *profile, const struct memprof *from)
{
    AUTO_FREE uint32_t *new_stack = NEW_ARRAY(uint32_t, from->stacks.all.count);
    AUTO_FREE uint32_t *new_function = NEW_ARRAY(uint32_t, memprof_function_count(from));
    TRY_ALLOC(new_stack && new_function);
    TRY(memprof_stacks_merge(&profile->stacks, &from->stacks, new_stack));
    for (size_t i = 0; i < memprof_function_count(from); i++)
        TRY(memprof_add_function(profile, memprof_function_key(from, i), &new_function[i]));
    TRY(append_allocations(profile, from, new_function, new_stack));
    for (size_t i = 0; i < from->calls.count; i++) {
        struct memprof_call call = from->calls.items[i];
        call.function = new_function[call.function];
        call.stack = new_stack[call.stack];
        TRY(append_call(profile, &call, callee_bytes(from, &call)));
    }
    return data_access_merge(&profile->data, &from->data);
}

pk_error *memprof_append(struct memprof *profile, const struct memprof *from)
{
    TRY(index_calls(profile));
    return memprof_append_chunk(profile, from);
}

pk_error *memprof_sites_group(const struct memprof *profile, struct memprof_sites *sites)
{
    const struct memprof_allocation *allocations = profile->allocations.items;
    size_t functions = memprof_function_count(profile);
    /* Both kinds of site start with their function. */
    TRY(counting_sort(allocations, sizeof *allocations, profile->allocations.count, functions,
                      &sites->contexts));
    for (size_t i = 0; i < profile->allocations.count; i++)
        sites->contexts.items[i] = allocations[sites->contexts.items[i]].context;
    return counting_sort(profile->calls.items, sizeof *profile->calls.items, profile->calls.count,
                         functions, &sites->calls);
}

void memprof_sites_free(struct memprof_sites *sites)
{
    distribution_free(&sites->contexts);
    distribution_free(&sites->calls);
}
