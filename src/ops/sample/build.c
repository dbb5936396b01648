/* The public builder: checks its caller's arguments and interns names for the model's builder. */
#include "model/sample/builder.h"
#include "model/sample/normalize.h"
#include "ops/sample/losses.h"

enum { KNOWN_FLAGS = (PK_SAMPLE_MD5 << 1) - 1 };

struct pk_sample_builder {
    pk_sample_profile *profile; /* NULL once it is finished */
    struct name_pool *names;
    struct sample_builder trees;
    struct hash_index functions;     /* among the nodes */
    VEC(struct sample_frame) frames; /* of the context that is being added */
};

pk_error *pk_sample_builder_new(uint32_t flags, pk_sample_builder **builder)
{
    *builder = NULL;
    if (flags & ~(uint32_t)KNOWN_FLAGS)
        return error_new(PK_INVALID_ARGUMENT, "the flags are no set of pk_sample_flag");
    SCOPED(sample_profile_release) pk_sample_profile *profile = NULL;
    SCOPED(name_pool_release) struct name_pool *names = name_pool_new();
    TRY(sample_profile_new(&profile));
    TRY_ALLOC(names && (*builder = NEW_ZEROED(pk_sample_builder, 1)));
    profile->flags = flags;
    (*builder)->trees.work = sample_work_of(profile, 0);
    (*builder)->profile = sample_profile_move(&profile);
    (*builder)->names = names;
    names = NULL;
    return NULL;
}

void pk_sample_builder_free(pk_sample_builder *builder)
{
    if (!builder)
        return;
    sample_builder_free(&builder->trees);
    hash_index_free(&builder->functions);
    vec_free(&builder->frames);
    name_pool_free(builder->names);
    pk_sample_free(builder->profile);
    free(builder);
}

static pk_error *check_open(const pk_sample_builder *builder)
{
    return builder->profile ? NULL : error_new(PK_INVALID_ARGUMENT, "the builder has finished");
}

static pk_error *check_handle(const pk_sample_builder *builder, pk_sample_handle node)
{
    TRY(check_open(builder));
    if (node >= builder->trees.nodes.count)
        return error_new(PK_INVALID_ARGUMENT, "the handle is not from this builder");
    return NULL;
}

static pk_error *intern(pk_sample_builder *builder, const char *text, name_id *name)
{
    if (!text || !*text)
        return error_new(PK_INVALID_ARGUMENT, "a name is NULL or empty");
    return name_pool_intern(builder->names, 0, str_of(text), name);
}

/* With probes, each repeat may get another checksum, so they stay apart until they are normalized.
 */
static pk_error *find_or_add_function(pk_sample_builder *builder, const struct sample_function *key,
                                      pk_sample_handle *function)
{
    TRY_ALLOC(hash_index_reserve(&builder->functions, 1));
    struct hash_probe probe = hash_index_probe(&builder->functions, sample_function_hash(key));
    if (HASH_SEARCH(&probe, *function,
                    !sample_function_compare(&builder->trees.nodes.items[*function].function, key)))
        return NULL;
    TRY(sample_builder_function(&builder->trees, key->node.name, key->frames, key->frame_count,
                                function));
    if (!(builder->profile->flags & PK_SAMPLE_PROBES))
        hash_index_insert(&builder->functions, &probe, *function);
    return NULL;
}

pk_error *pk_sample_add_context(pk_sample_builder *builder, const pk_sample_call *calls,
                                size_t count, pk_sample_handle *function)
{
    TRY(check_open(builder));
    bool has_contexts = builder->profile->flags & PK_SAMPLE_CONTEXTS;
    if (!count || (count > 1 && !has_contexts))
        return error_new(PK_INVALID_ARGUMENT,
                         "a context needs one call, or more with PK_SAMPLE_CONTEXTS");
    TRY_ALLOC(count <= UINT32_MAX && vec_reserve(&builder->frames, count));
    struct sample_frame *frames = builder->frames.items;
    for (size_t i = 0; i < count; i++) {
        frames[i].site = i + 1 < count ? sample_loc_from_public(calls[i].location) : 0;
        TRY(intern(builder, calls[i].function, &frames[i].name));
    }
    struct sample_function key = {.node.name = frames[count - 1].name,
                                  .frames = frames,
                                  .frame_count = has_contexts ? (uint32_t)count : 0};
    return find_or_add_function(builder, &key, function);
}

pk_error *pk_sample_add_function(pk_sample_builder *builder, const char *name,
                                 pk_sample_handle *function)
{
    return pk_sample_add_context(builder, &(pk_sample_call){.function = name}, 1, function);
}

pk_error *pk_sample_add_inlinee(pk_sample_builder *builder, pk_sample_handle parent,
                                pk_sample_location call_site, const char *name,
                                pk_sample_handle *inlinee)
{
    name_id id;
    TRY(check_handle(builder, parent));
    TRY(intern(builder, name, &id));
    return sample_builder_inlinee(&builder->trees, parent, sample_loc_from_public(call_site), id,
                                  inlinee);
}

pk_error *pk_sample_add_record(pk_sample_builder *builder, pk_sample_handle node,
                               pk_sample_record_kind kind, pk_sample_location location,
                               const char *name, uint64_t count)
{
    TRY(check_handle(builder, node));
    if (kind > PK_SAMPLE_VTABLE)
        return error_new(PK_INVALID_ARGUMENT, "there is no such kind of record");
    struct sample_record record = {
        .loc = sample_loc_from_public(location), .count = count, .kind = kind};
    if (kind != PK_SAMPLE_LINE)
        TRY(intern(builder, name, &record.name));
    TRY(sample_builder_add(&builder->trees, node, record));
    if (kind == PK_SAMPLE_LINE)
        sample_builder_add_total(&builder->trees, node, count);
    return NULL;
}

pk_error *pk_sample_add_counts(pk_sample_builder *builder, pk_sample_handle node, uint64_t head,
                               uint64_t extra_total)
{
    TRY(check_handle(builder, node));
    pk_sample_node *counts = sample_builder_node(&builder->trees, node);
    sample_builder_raise(&builder->trees, node, &counts->head, head);
    sample_builder_raise(&builder->trees, node, &counts->total, extra_total);
    return NULL;
}

pk_error *pk_sample_set_metadata(pk_sample_builder *builder, pk_sample_handle node,
                                 uint64_t checksum, uint32_t attributes)
{
    TRY(check_handle(builder, node));
    if (checksum && !(builder->profile->flags & PK_SAMPLE_PROBES))
        return error_new(PK_INVALID_ARGUMENT, "a checksum needs PK_SAMPLE_PROBES");
    sample_builder_node(&builder->trees, node)->checksum = checksum;
    sample_builder_node(&builder->trees, node)->attributes = attributes;
    builder->profile->flags |= attributes & PK_SAMPLE_SHOULD_INLINE ? PK_SAMPLE_PRE_INLINED : 0;
    return NULL;
}

pk_error *pk_sample_builder_finish(const pk_env *env, pk_sample_builder *builder,
                                   pk_sample_profile **profile)
{
    *profile = NULL;
    TRY(check_open(builder));
    SCOPED(sample_profile_release)
    pk_sample_profile *built = sample_profile_move(&builder->profile);
    TRY(sample_builder_take(&builder->trees, &built->functions));
    TRY(sample_normalize_with_pool(env, built, builder->names));
    TRY(sample_report_flagged((struct loss_listener){.env = env}, NULL, built));
    *profile = sample_profile_move(&built);
    return NULL;
}
