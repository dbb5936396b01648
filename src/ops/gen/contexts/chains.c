#include "ops/gen/contexts/chains.h"

/* 0 stands for not yet known; the empty chain is never looked up. */
struct chain_memo {
    path_id shortened; /* plus 1 */
    context_id caller; /* the context of its last frame's function */
};

struct stack_chain {
    path_id stack, chain;
};

pk_error *chain_call(struct chains *chains, path_id *chain, name_id caller, sample_loc site)
{
    const struct tally_entry *frame =
        tally_entry(&chains->frames, caller, sample_loc_line(site), sample_loc_discriminator(site));
    TRY_ALLOC(frame);
    return paths_extend(&chains->paths, chain, (uint32_t)(frame - chains->frames.entries.items));
}

static struct recent_scope *recent_slot(struct chains *chains, const struct inline_scope *scope)
{
    return &chains->recent[(uintptr_t)scope / sizeof *scope % RECENT_SCOPES];
}

pk_error *chain_enter(struct chains *chains, path_id *chain, const struct inline_scope *scopes,
                      uint32_t scope)
{
    const struct inline_scope *inner = &scopes[scope];
    struct recent_scope *recent = recent_slot(chains, inner);
    path_id outer = *chain;
    if (recent->scope == inner && recent->outer == outer) {
        *chain = recent->inner;
        return NULL;
    }
    if (inner->parent != NO_INDEX && chains->contexts->binary->has_probes && !inner->site) {
        *chain = EMPTY_PATH; /* the compiler cannot follow a call that has lost its probe */
    } else if (inner->parent != NO_INDEX) {
        TRY(chain_enter(chains, chain, scopes, inner->parent));
        TRY(chain_call(chains, chain, scopes[inner->parent].name,
                       base_loc(chains->contexts->binary, inner->site)));
    }
    *recent = (struct recent_scope){inner, outer, *chain, ROOT_CONTEXT};
    return NULL;
}

static pk_error *cover_paths(struct chains *chains)
{
    while (chains->memos.count < paths_count(&chains->paths))
        TRY_ALLOC(vec_push(&chains->memos, (struct chain_memo){0}));
    return NULL;
}

static const struct tally_entry *last_frame(const struct chains *chains, path_id chain)
{
    return &chains->frames.entries.items[paths_last(&chains->paths, chain).item];
}

/* The context of `callee` beneath a chain whose own caller is known. */
static pk_error *context_beneath(struct chains *chains, path_id chain, name_id callee,
                                 context_id *context)
{
    *context = chains->memos.items[chain].caller;
    const struct tally_entry *frame = chain ? last_frame(chains, chain) : NULL;
    return context_descend(&chains->tree, context, frame ? sample_loc_of(frame->b, frame->c) : 0,
                           callee);
}

static pk_error *find_callers(struct chains *chains, path_id chain)
{
    chains->pending.count = 0;
    for (; chain && !chains->memos.items[chain].caller;
         chain = paths_last(&chains->paths, chain).parent)
        TRY_ALLOC(vec_push(&chains->pending, chain));
    while (chains->pending.count) {
        chain = chains->pending.items[--chains->pending.count];
        TRY(context_beneath(chains, paths_last(&chains->paths, chain).parent,
                            last_frame(chains, chain)->a, &chains->memos.items[chain].caller));
    }
    return NULL;
}

static pk_error *callee_context(struct chains *chains, path_id chain, name_id callee,
                                context_id *context)
{
    TRY(cover_paths(chains));
    if (!chains->memos.items[chain].shortened) {
        const pk_gen_options *options = chains->contexts->options;
        struct path_limits limits = {setting_or(options->max_recursion, UINT32_MAX),
                                     setting_or(options->max_context_depth, UINT32_MAX)};
        path_id shortened = chain;
        TRY(paths_shorten(&chains->paths, &shortened, limits));
        TRY(cover_paths(chains));
        TRY(find_callers(chains, shortened));
        chains->memos.items[chain].shortened = shortened + 1;
    }
    return context_beneath(chains, chains->memos.items[chain].shortened - 1, callee, context);
}

pk_error *chain_context(struct chains *chains, path_id chain, const struct inline_scope *scopes,
                        uint32_t scope, context_id *context)
{
    TRY(chain_enter(chains, &chain, scopes, scope));
    struct recent_scope *recent = recent_slot(chains, &scopes[scope]);
    if (!recent->context)
        TRY(callee_context(chains, chain, scopes[scope].name, &recent->context));
    *context = recent->context;
    return NULL;
}

pk_error *chain_of_stack(struct chains *chains, path_id stack, frame_appender *append,
                         path_id *chain)
{
    const struct paths *stacks = &chains->contexts->counts->stacks;
    chains->pending.count = 0;
    for (*chain = EMPTY_PATH;; stack = paths_last(stacks, stack).parent) {
        while (chains->ancestry.count &&
               chains->ancestry.items[chains->ancestry.count - 1].stack > stack)
            chains->ancestry.count--;
        const struct stack_chain *known =
            chains->ancestry.count ? &chains->ancestry.items[chains->ancestry.count - 1] : NULL;
        if (known && known->stack == stack)
            *chain = known->chain;
        if (stack == EMPTY_PATH || (known && known->stack == stack))
            break;
        TRY_ALLOC(vec_push(&chains->pending, stack));
    }
    while (chains->pending.count) {
        stack = chains->pending.items[--chains->pending.count];
        TRY(append(chains, stack, chain));
        TRY_ALLOC(vec_push(&chains->ancestry, (struct stack_chain){stack, *chain}));
    }
    return NULL;
}

void chains_free(struct chains *chains)
{
    paths_free(&chains->paths);
    tally_free(&chains->frames);
    free(chains->memos.items);
    free(chains->pending.items);
    free(chains->ancestry.items);
    context_tree_free(&chains->tree);
}
