/* Contexts by DWARF: each inlined call is a context of its own. */
#include "base/atomics.h"
#include "ops/gen/chains.h"
#include "ops/gen/checks.h"
#include "ops/gen/contexts.h"
#include "ops/gen/source_cursor.h"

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
    const struct gen *gen = chains->gen;
    code_pos pos = paths_last(&gen->stacks, stack).item;
    struct source_cursor call = {0};
    source_cursor_move(gen, &call, pos);
    if (!call.part)
        *chain = is_call_to_c_library(&gen->binary, pos) ? BROKEN_CHAIN : EMPTY_PATH;
    if (!call.part || *chain == BROKEN_CHAIN)
        return NULL;
    TRY(chain_enter(chains, chain, call.source->scopes, call.place->scope));
    return chain_call(chains, chain, source_cursor_scope(&call)->name,
                      source_base_loc(&gen->binary, call.place->loc));
}

/* Replaces the count's owner, a chain, by the context of its first instruction, and files it. */
static pk_error *file_count(struct chains *chains, const struct source_cursor *first,
                            struct count count, count_list *list)
{
    path_id chain = count.owner;
    count.owner = ROOT_CONTEXT;
    if (first->part && chain != BROKEN_CHAIN)
        TRY(chain_context(chains, chain, first->source->scopes, first->place->scope, &count.owner));
    TRY_ALLOC(vec_push(list, count));
    return NULL;
}

/* Cuts a range wherever it enters or leaves an inlined call. */
static pk_error *file_range(struct chains *chains, struct source_cursor *cursor, struct count range,
                            count_list *list)
{
    const struct gen *gen = chains->gen;
    const struct code *code = &gen->binary.code;
    source_cursor_move(gen, cursor, range.from);
    struct source_cursor first = *cursor;
    struct count piece = {range.owner, range.from, range.from, range.count};
    for (code_pos pos = range.from; (pos = code_next(code, pos, range.to + 1)) <= range.to;) {
        source_cursor_move(gen, cursor, pos);
        if (!first.part || !cursor->part ||
            source_cursor_scope(&first)->callers != source_cursor_scope(cursor)->callers) {
            TRY(file_count(chains, &first, piece, list));
            first = *cursor;
            piece.from = pos;
        }
        piece.to = pos;
    }
    return file_count(chains, &first, piece, list);
}

struct range_sums {
    _Atomic uint64_t all, broken;
};

/* Stack by stack, so that a branch finds the context that its range has just looked up. */
static pk_error *file_counts(struct chains *chains, struct count_slice ranges,
                             struct count_slice branches, struct counts *filed)
{
    struct range_sums *sums = chains->context;
    struct source_cursor cursor = {0};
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
            source_cursor_move(chains->gen, &cursor, branch.from);
            TRY(file_count(chains, &cursor, branch, &filed->branches));
        }
    }
    atomic_saturating_add(&sums->all, all);
    return NULL;
}

pk_error *contexts_resolve_lines(struct gen *gen)
{
    struct range_sums sums = {0};
    TRY(source_load_profiled(gen));
    TRY(file_by_context(gen, file_counts, &sums));
    return warn_of_share(
        gen, sums.broken, sums.all,
        "samples are from ranges whose call stack lacks the C library's frames, and are left out.");
}
