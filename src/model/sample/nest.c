#include "model/sample/transform.h"

#include "base/sort.h"

struct nested_context {
    uint32_t caller; /* the context without the last frame, or NO_INDEX */
    uint32_t callees, depth;
};

struct nesting {
    pk_sample_profile *profile;
    struct nested_context *contexts;
    sample_functions bases;
    bool copy_to_base;
};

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
        nesting->contexts[i] = (struct nested_context){
            .caller = caller ? (uint32_t)(caller - functions->items) : NO_INDEX};
    }
    return NULL;
}

/*
 * Callees before their callers, and siblings by LLVM's hash of name and call site: the first
 * context to reach a function's own profile gives it its attributes, so the order shows.
 */
static pk_error *order_callees_first(const pk_env *env, const pk_sample_profile *profile,
                                     uint32_t *order)
{
    const sample_functions *functions = &profile->functions;
    enum { STEP = 1 + sizeof(uint64_t) };
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_FREE struct str *paths = NEW_ARRAY(struct str, functions->count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < functions->count; i++) {
        const struct sample_function *function = &functions->items[i];
        size_t size = ((size_t)function->frame_count * STEP) + 1;
        char *to = arena_alloc(&arena, size, 1);
        TRY_ALLOC(to);
        order[i] = (uint32_t)i;
        paths[i] = (struct str){to, size};
        for (size_t j = 0; j < function->frame_count; j++) {
            sample_loc site = j ? function->frames[j - 1].site : 0;
            uint64_t hash =
                profile->keys[function->frames[j].name] + (33 * (site << 32 | site >> 32));
            *to++ = 0;
            to = put_u64(to, __builtin_bswap64(hash));
        }
        *to = 1;
    }
    return sort_by_text(env, order, functions->count, paths);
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

/* The context's callees are the last of its inlinees. */
static void complete_context(struct sample_work *work, pk_sample_node *node, uint32_t callee_count)
{
    pk_sample_node callees = {.inlinees = node->inlinees + node->inlinee_count - callee_count,
                              .inlinee_count = callee_count};
    sample_node_tidy_top(work, &callees);
    drop_inlined_calls(node, &callees);
    sample_node_tidy_top(work, node);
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

static pk_error *make_room_for_callees(struct nesting *nesting)
{
    sample_functions *functions = &nesting->profile->functions;
    for (size_t i = 0; i < functions->count; i++)
        if (nesting->contexts[i].caller != NO_INDEX)
            nesting->contexts[nesting->contexts[i].caller].callees++;
    for (size_t i = 0; i < functions->count; i++) {
        pk_sample_node *node = &functions->items[i].node;
        struct nested_context *context = &nesting->contexts[i];
        context->depth = depth_of(node);
        if (!context->callees)
            continue;
        pk_sample_node *inlinees = sample_alloc(
            nesting->profile->work, (size_t)node->inlinee_count + context->callees, sizeof *node);
        TRY_ALLOC(inlinees);
        copy_bytes(inlinees, node->inlinees, node->inlinee_count * sizeof *node);
        node->inlinees = inlinees;
    }
    return NULL;
}

static pk_error *place_context(struct nesting *nesting, size_t index)
{
    struct sample_work *work = nesting->profile->work;
    struct sample_function *function = &nesting->profile->functions.items[index];
    const struct nested_context *context = &nesting->contexts[index];
    if (context->callees)
        complete_context(work, &function->node, context->callees);
    TRY(sample_take_marks(work, &function->marks));
    struct sample_function base = {.node = function->node, .marks = function->marks};
    if (context->caller == NO_INDEX) {
        TRY_ALLOC(vec_push(&nesting->bases, base));
        return NULL;
    }
    if (context->depth >= PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    struct nested_context *above = &nesting->contexts[context->caller];
    above->depth = MAX(above->depth, context->depth + 1);
    pk_sample_node inlinee = function->node;
    inlinee.site = function->frames[function->frame_count - 2].site;
    if (nesting->copy_to_base) {
        base.node = sample_node_copy(work, &function->node, 1);
        TRY_ALLOC(vec_push(&nesting->bases, base));
        inlinee.attributes |= PK_SAMPLE_COPIED_TO_BASE;
    }
    struct sample_function *caller = &nesting->profile->functions.items[context->caller];
    caller->node.inlinees[caller->node.inlinee_count++] = inlinee;
    caller->marks |= function->marks;
    sample_count_add(work, &caller->node.total, inlinee.total, 1);
    uint64_t removed = remove_call(&caller->node, inlinee.site, inlinee.name);
    caller->node.total -= MIN(caller->node.total, removed);
    return sample_take_marks(work, &caller->marks);
}

static pk_error *nest(const pk_env *env, struct nesting *nesting)
{
    pk_sample_profile *profile = nesting->profile;
    size_t count = profile->functions.count;
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
    TRY_ALLOC(order && (nesting->contexts = NEW_ARRAY(struct nested_context, count)));
    TRY(parallel_ranges(env, count, (size_t)8 * SAMPLE_GRAIN, find_callers, nesting));
    TRY(order_callees_first(env, profile, order));
    TRY(make_room_for_callees(nesting));
    for (size_t i = 0; i < count; i++)
        TRY(place_context(nesting, order[i]));
    return sample_functions_settle(env, &nesting->bases, profile->work);
}

pk_error *sample_nest(const pk_env *env, pk_sample_profile *profile, bool copy_to_base)
{
    if (!(profile->flags & PK_SAMPLE_CONTEXTS))
        return NULL;
    struct nesting nesting = {.profile = profile, .copy_to_base = copy_to_base};
    pk_error *error = nest(env, &nesting);
    free(nesting.contexts);
    vec_free(&profile->functions);
    profile->functions = nesting.bases;
    profile->flags &= ~(uint32_t)PK_SAMPLE_CONTEXTS;
    profile->has_stored_summary = false;
    return error;
}
