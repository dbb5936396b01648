#include "ops/gen/contexts.h"

#include "base/md5.h"

/* 0 stands for not yet known; the empty chain is never looked up. */
struct chain_memo {
    path_id shortened; /* plus 1 */
    context_id caller; /* the context of its last frame's function */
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
    if (inner->parent != NO_INDEX && chains->gen->binary.has_probes && !inner->site) {
        *chain = EMPTY_PATH; /* the compiler cannot follow a call that has lost its probe */
    } else if (inner->parent != NO_INDEX) {
        TRY(chain_enter(chains, chain, scopes, inner->parent));
        TRY(chain_call(chains, chain, scopes[inner->parent].name,
                       source_base_loc(&chains->gen->binary, inner->site)));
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
    return context_descend(&chains->gen->tree, context,
                           frame ? sample_loc_of(frame->b, frame->c) : 0, callee);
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
        const pk_gen_options *options = &chains->gen->options;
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

void chains_free(struct chains *chains)
{
    paths_free(&chains->paths);
    tally_free(&chains->frames);
    free(chains->memos.items);
    free(chains->pending.items);
}

pk_error *context_cover_tree(struct gen *gen)
{
    while (gen->samples.count < gen->tree.nodes.count) {
        name_id name = gen->tree.nodes.items[gen->samples.count].name;
        TRY_ALLOC(vec_push(&gen->samples, (struct context_samples){.node.name = name}));
    }
    return NULL;
}

pk_error *context_touch(struct gen *gen, context_id context, struct context_samples **samples)
{
    TRY(context_cover_tree(gen));
    *samples = &gen->samples.items[context];
    (*samples)->exists = true;
    return NULL;
}

pk_error *context_add_records(struct sample_work *work, struct context_samples *samples,
                              sample_records *records)
{
    if (!records->count)
        return NULL;
    pk_sample_node added = {
        .records = records->items,
        .record_count = (uint32_t)sample_records_tidy(work, records->items, records->count),
        .checksum = samples->node.checksum,
    };
    sample_node_add(work, &samples->node, &added, 1);
    return sample_take_marks(work, &samples->marks);
}

static pk_error *import_context(struct gen *gen, const struct sample_function *function,
                                const name_id *names, struct u64_map *used_keys,
                                const uint64_t *keys)
{
    context_id context = ROOT_CONTEXT;
    for (size_t i = 0; i < function->frame_count; i++) {
        name_id name = function->frames[i].name;
        TRY(context_descend(&gen->tree, &context, i ? function->frames[i - 1].site : 0,
                            names[name]));
        TRY_ALLOC(u64_map_insert(used_keys, keys[name], 0));
    }
    struct context_samples *samples;
    TRY(context_touch(gen, context, &samples));
    struct sample_work *work = gen->profile->work;
    samples->node = sample_node_copy(work, &function->node, 1);
    sample_node_tidy(work, &samples->node, names);
    return sample_take_marks(work, &samples->marks);
}

pk_error *contexts_import(struct gen *gen, const pk_sample_profile *profile)
{
    AUTO_FREE name_id *names = NEW_ZEROED(name_id, profile->name_count);
    TRY_ALLOC(names);
    for (size_t i = 0; i < profile->name_count; i++)
        TRY(name_pool_intern(gen->names, 0, profile->names[i], &names[i]));
    SCOPED(u64_map_free) struct u64_map used_keys = {0};
    for (size_t i = 0; i < profile->functions.count; i++)
        TRY(import_context(gen, &profile->functions.items[i], names, &used_keys, profile->keys));
    for (size_t i = 0; i < gen->binary.functions.count; i++)
        gen->is_profiled[i] =
            u64_map_find(&used_keys, md5_key(gen->binary.functions.items[i].name));
    gen->profile->flags |= profile->flags;
    return NULL;
}

void raise_lines_to_calls(pk_sample_node *node)
{
    struct sample_record *line = NULL;
    uint64_t calls = 0;
    for (size_t i = 0; i < node->record_count; i++) {
        struct sample_record *record = &node->records[i];
        if (record->kind == PK_SAMPLE_LINE) {
            line = record;
            calls = 0;
        } else if (record->kind == PK_SAMPLE_CALL && line) {
            calls = saturating_add(calls, record->count);
            line->count = MAX(line->count, calls);
        }
    }
}

void total_from_lines(pk_sample_node *node)
{
    node->total = 0;
    for (size_t i = 0; i < node->record_count; i++)
        if (node->records[i].kind == PK_SAMPLE_LINE)
            node->total = saturating_add(node->total, node->records[i].count);
    for (size_t i = 0; i < node->inlinee_count; i++) {
        total_from_lines(&node->inlinees[i]);
        node->total = saturating_add(node->total, node->inlinees[i].total);
    }
}
