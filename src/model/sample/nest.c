/*
 * Turns calling contexts into inlinees of their callers, as LLVM's
 * ProfileConverter::convertCSProfiles does. No trie is built: the contexts are numbered so that
 * callees come before their callers, and a context is complete once its callees' trees have moved
 * into its own. A subtree is then a run of numbers, so threads complete most contexts within their
 * own range, and one last pass does the rest.
 */
#include "model/sample/transform.h"

#include "model/sample/context_tree.h"

/* Contexts are numbered in an order that has callees before their callers. */
struct nested_context {
    uint32_t caller; /* the context without the last frame, or NO_INDEX */
    uint32_t first_callee, next_sibling, callee_count;
    uint32_t depth; /* of its tree, once it is complete */
    bool is_complete;
};

struct nesting {
    pk_sample_profile *profile;
    uint32_t *order, *numbers; /* from a context's number to its function, and back */
    struct nested_context *contexts;
    pk_sample_node *copies; /* by number, if contexts are also added to their function */
};

static void free_nesting(struct nesting *nesting)
{
    free(nesting->order);
    free(nesting->numbers);
    free(nesting->contexts);
    free(nesting->copies);
}

static struct sample_function *function_of(const struct nesting *nesting, size_t number)
{
    return &nesting->profile->functions.items[nesting->order[number]];
}

/*
 * Callees before their callers, and siblings by LLVM's hash of name and call site: the first
 * context to reach a function's own profile gives it its attributes, so the order shows.
 */
static char *put_path(const void *keys, const struct sample_function *function, char *to)
{
    for (size_t i = 0; i < function->frame_count; i++) {
        sample_loc site = i ? function->frames[i - 1].site : 0;
        uint64_t hash = context_hash(((const uint64_t *)keys)[function->frames[i].name], site);
        *to++ = 0;
        to = put_u64(to, __builtin_bswap64(hash));
    }
    *to++ = 1;
    return to;
}

static pk_error *find_callers(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct nesting *nesting = context;
    const sample_functions *functions = &nesting->profile->functions;
    AUTO_FREE VEC(struct sample_frame) frames = {0};
    for (size_t i = begin; i < end; i++) {
        struct sample_function key = functions->items[i];
        const struct sample_function *caller = NULL;
        if (--key.frame_count) {
            TRY_ALLOC(vec_reserve(&frames, key.frame_count));
            key.frames = memcpy(frames.items, key.frames, key.frame_count * sizeof *key.frames);
            key.frames[key.frame_count - 1].site = 0;
            caller = sample_find_function(functions, &key);
        }
        nesting->contexts[nesting->numbers[i]] = (struct nested_context){
            .caller = caller ? nesting->numbers[caller - functions->items] : NO_INDEX,
            .first_callee = NO_INDEX};
    }
    return NULL;
}

static pk_error *link_contexts(const pk_env *env, struct nesting *nesting)
{
    const pk_sample_profile *profile = nesting->profile;
    uint32_t count = (uint32_t)profile->functions.count;
    TRY(sample_order_contexts(env, &profile->functions, put_path, profile->keys, nesting->order));
    for (uint32_t i = 0; i < count; i++)
        nesting->numbers[nesting->order[i]] = i;
    TRY(parallel_ranges(env, count, (size_t)8 * SAMPLE_GRAIN, find_callers, nesting));
    for (uint32_t i = count; i--;) {
        if (nesting->contexts[i].caller == NO_INDEX)
            continue;
        struct nested_context *caller = &nesting->contexts[nesting->contexts[i].caller];
        nesting->contexts[i].next_sibling = caller->first_callee;
        caller->first_callee = i;
        caller->callee_count++;
    }
    return NULL;
}

/* A call that became an inlinee no longer counts in its line. Gives how much the line lost. */
static uint64_t remove_call(pk_sample_node *caller, sample_loc site, name_id callee)
{
    struct sample_record *line = sample_find_record(caller, site, PK_SAMPLE_LINE, 0);
    const struct sample_record *call = sample_find_record(caller, site, PK_SAMPLE_CALL, callee);
    uint64_t removed = line && call ? MIN(line->count, call->count) : 0;
    if (line)
        line->count -= removed;
    return removed;
}

/* Drops the calls that became inlinees, and their lines if nothing is left of those. */
static void drop_inlined_calls(pk_sample_node *node, const pk_sample_node *callees)
{
    size_t kept = 0;
    bool line_is_gone = false;
    for (size_t i = 0; i < node->record_count; i++) {
        struct sample_record record = node->records[i];
        if (record.kind == PK_SAMPLE_LINE) {
            size_t at = sample_first_inlinee_at(callees, record.loc);
            line_is_gone = !record.count && at < callees->inlinee_count &&
                           callees->inlinees[at].site == record.loc;
        }
        bool inlined =
            record.kind == PK_SAMPLE_CALL && sample_find_inlinee(callees, record.loc, record.name);
        if (record.kind == PK_SAMPLE_VTABLE || !(line_is_gone || inlined))
            node->records[kept++] = record;
    }
    node->record_count = (uint32_t)kept;
}

static uint32_t depth_of(const pk_sample_node *node)
{
    uint32_t depth = 0;
    for (size_t i = 0; i < node->inlinee_count; i++) {
        uint32_t below = depth_of(&node->inlinees[i]) + 1;
        depth = MAX(depth, below);
    }
    return depth;
}

static void inline_callee(const struct nesting *nesting, struct sample_work *work,
                          struct sample_function *caller, const struct sample_function *callee)
{
    pk_sample_node inlinee = callee->node;
    inlinee.site = callee->frames[callee->frame_count - 2].site;
    inlinee.attributes |= nesting->copies ? PK_SAMPLE_COPIED_TO_BASE : 0;
    caller->node.inlinees[caller->node.inlinee_count++] = inlinee;
    caller->flags |= callee->flags;
    sample_count_add(work, &caller->node.total, inlinee.total, 1);
    uint64_t removed = remove_call(&caller->node, inlinee.site, inlinee.name);
    caller->node.total -= MIN(caller->node.total, removed);
}

static pk_error *inline_callees(const struct nesting *nesting, struct sample_work *work,
                                size_t number)
{
    struct nested_context *context = &nesting->contexts[number];
    struct sample_function *function = function_of(nesting, number);
    pk_sample_node *node = &function->node;
    pk_sample_node *inlinees =
        sample_alloc(work, (size_t)node->inlinee_count + context->callee_count, sizeof *node);
    TRY_ALLOC(inlinees);
    copy_bytes(inlinees, node->inlinees, node->inlinee_count * sizeof *node);
    node->inlinees = inlinees;
    pk_sample_node callees = {.inlinees = inlinees + node->inlinee_count,
                              .inlinee_count = context->callee_count};
    for (uint32_t i = context->first_callee; i != NO_INDEX; i = nesting->contexts[i].next_sibling) {
        if (nesting->contexts[i].depth >= PK_SAMPLE_MAX_DEPTH)
            return sample_too_deep();
        context->depth = MAX(context->depth, nesting->contexts[i].depth + 1);
        inline_callee(nesting, work, function, function_of(nesting, i));
    }
    sample_node_tidy_top(work, &callees);
    drop_inlined_calls(node, &callees);
    sample_node_tidy_top(work, node);
    return NULL;
}

static bool callees_are_ready(const struct nesting *nesting, size_t number, size_t begin)
{
    for (uint32_t i = nesting->contexts[number].first_callee; i != NO_INDEX;
         i = nesting->contexts[i].next_sibling)
        if (i < begin || !nesting->contexts[i].is_complete)
            return false;
    return true;
}

/* Completes those that have all beneath them in the range, which in this order are most. */
static pk_error *complete_contexts(void *job, size_t begin, size_t end, unsigned worker)
{
    const struct nesting *nesting = job;
    struct sample_work *work = sample_work_of(nesting->profile, worker);
    for (size_t i = begin; i < end; i++) {
        struct nested_context *context = &nesting->contexts[i];
        if (context->is_complete || !callees_are_ready(nesting, i, begin))
            continue;
        struct sample_function *function = function_of(nesting, i);
        context->is_complete = true;
        context->depth = depth_of(&function->node);
        if (context->callee_count)
            TRY(inline_callees(nesting, work, i));
        if (nesting->copies && context->caller != NO_INDEX)
            nesting->copies[i] = sample_node_copy(work, &function->node, 1);
        TRY(sample_take_flags(work, &function->flags));
    }
    return NULL;
}

static pk_error *collect_bases(const struct nesting *nesting, sample_functions *bases)
{
    for (size_t i = 0; i < nesting->profile->functions.count; i++) {
        bool is_inlined = nesting->contexts[i].caller != NO_INDEX;
        if (is_inlined && !nesting->copies)
            continue;
        const struct sample_function *function = function_of(nesting, i);
        TRY_ALLOC(vec_push(bases, (struct sample_function){.node = is_inlined ? nesting->copies[i]
                                                                              : function->node,
                                                           .flags = function->flags}));
    }
    return NULL;
}

pk_error *sample_nest(const pk_env *env, pk_sample_profile *profile, bool copy_to_base)
{
    if (!(profile->flags & PK_SAMPLE_CONTEXTS))
        return NULL;
    size_t count = profile->functions.count;
    SCOPED(free_nesting)
    struct nesting nesting = {
        .profile = profile,
        .order = NEW_ARRAY(uint32_t, count),
        .numbers = NEW_ARRAY(uint32_t, count),
        .contexts = NEW_ARRAY(struct nested_context, count),
        .copies = copy_to_base ? NEW_ARRAY(pk_sample_node, count) : NULL,
    };
    TRY_ALLOC(nesting.order && nesting.numbers && nesting.contexts &&
              (nesting.copies || !copy_to_base));
    TRY(link_contexts(env, &nesting));
    TRY(parallel_ranges(env, count, SAMPLE_LIGHT_GRAIN / 2, complete_contexts, &nesting));
    TRY(complete_contexts(&nesting, 0, count, 0));
    sample_functions bases = {0};
    pk_error *error = collect_bases(&nesting, &bases);
    vec_free(&profile->functions);
    profile->functions = bases;
    profile->flags &= ~(uint32_t)PK_SAMPLE_CONTEXTS;
    profile->has_stored_summary = false;
    profile->was_nested = true;
    TRY(error);
    return sample_functions_sort_and_sum(env, &profile->functions, &profile->workers);
}
