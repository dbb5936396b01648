/* Contexts by DWARF: each inlined call is a context of its own. */
#include "base/atomics.h"
#include "ops/gen/contexts/chains.h"
#include "ops/gen/contexts/contexts.h"
#include "ops/gen/counts/shares.h"

#define BROKEN_CHAIN UINT32_MAX

/* The start-up code's call through the GOT leads to the C library, never into the binary. */
static bool is_call_to_c_library(const struct binary *binary, code_pos call)
{
    const struct code *code = &binary->code;
    code_pos entry = code_instruction(code, binary->object.entry);
    return entry && code_falls_through(code, entry, call) && !code_target(code, call);
}

/*
 * A chain starts anew after a frame without DWARF. A stack that has lost the C library's frames was
 * unwound wrongly, and gets no contexts.
 */
static pk_error *append_frame(struct chains *chains, path_id stack, path_id *chain)
{
    const struct contexts *contexts = chains->contexts;
    code_pos pos = paths_last(&contexts->counts->stacks, stack).item;
    struct line_cursor call = {0};
    line_cursor_move(contexts->locator, &call, pos);
    if (!call.fragment)
        *chain = is_call_to_c_library(contexts->binary, pos) ? BROKEN_CHAIN : EMPTY_PATH;
    if (!call.fragment || *chain == BROKEN_CHAIN)
        return NULL;
    TRY(chain_enter(chains, chain, call.map->scopes, call.place->scope));
    return chain_call(chains, chain, line_cursor_scope(&call)->name,
                      base_loc(contexts->binary, call.place->loc));
}

/* Replaces the count's owner, a chain, by the context of its first instruction, and files it. */
static pk_error *file_count(struct chains *chains, const struct line_cursor *first,
                            struct count count, count_list *list)
{
    path_id chain = count.owner;
    count.owner = ROOT_CONTEXT;
    if (first->fragment && chain != BROKEN_CHAIN)
        TRY(chain_context(chains, chain, first->map->scopes, first->place->scope, &count.owner));
    TRY_ALLOC(vec_push(list, count));
    return NULL;
}

/* Cuts a range wherever it enters or leaves an inlined call. */
static pk_error *file_range(struct chains *chains, struct line_cursor *cursor, struct count range,
                            count_list *list)
{
    const struct contexts *contexts = chains->contexts;
    const struct code *code = &contexts->binary->code;
    line_cursor_move(contexts->locator, cursor, range.from);
    struct line_cursor first = *cursor;
    struct count stretch = {range.owner, range.from, range.from, range.count};
    for (code_pos pos = range.from; (pos = code_next(code, pos, range.to + 1)) <= range.to;) {
        line_cursor_move(contexts->locator, cursor, pos);
        if (!first.fragment || !cursor->fragment ||
            line_cursor_scope(&first)->callers != line_cursor_scope(cursor)->callers) {
            TRY(file_count(chains, &first, stretch, list));
            first = *cursor;
            stretch.from = pos;
        }
        stretch.to = pos;
    }
    return file_count(chains, &first, stretch, list);
}

struct range_sums {
    _Atomic uint64_t all, broken;
};

/* Stack by stack, so that a branch finds the context that its range has just looked up. */
static pk_error *file_counts(struct chains *chains, struct count_slice ranges,
                             struct count_slice branches, struct counts *filed)
{
    struct range_sums *sums = chains->context;
    struct line_cursor cursor = {0};
    uint64_t all = 0;
    while (ranges.count || branches.count) {
        path_id stack = counts_next_owner(ranges, branches), chain;
        TRY(chain_of_stack(chains, stack, append_frame, &chain));
        struct count_slice own = counts_take_owner(&ranges, stack);
        for (size_t i = 0; i < own.count; i++) {
            struct count range = own.items[i];
            range.owner = chain;
            all = saturating_add(all, range.count);
            if (chain == BROKEN_CHAIN)
                atomic_saturating_add(&sums->broken, range.count);
            TRY(file_range(chains, &cursor, range, &filed->ranges));
        }
        own = counts_take_owner(&branches, stack);
        for (size_t i = 0; i < own.count; i++) {
            struct count branch = own.items[i];
            branch.owner = chain;
            line_cursor_move(chains->contexts->locator, &cursor, branch.from);
            TRY(file_count(chains, &cursor, branch, &filed->branches));
        }
    }
    atomic_saturating_add(&sums->all, all);
    return NULL;
}

pk_error *contexts_resolve_lines(struct contexts *contexts)
{
    struct range_sums sums = {0};
    TRY(locator_load_maps(contexts->locator));
    TRY(file_by_context(contexts, file_counts, &sums));
    return warn_of_share(
        contexts->env, contexts->binary, SHARE_IS_LOST, sums.broken, sums.all,
        "samples are from ranges whose call stack lacks the C library's frames, and are left out.");
}
