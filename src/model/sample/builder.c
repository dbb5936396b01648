#include "model/sample/builder.h"

static pk_error *add_node(struct sample_builder *builder, struct built_node node,
                          pk_sample_handle *handle)
{
    *handle = (pk_sample_handle)builder->nodes.count;
    TRY_ALLOC(*handle < NO_INDEX - 1 && vec_push(&builder->nodes, node));
    return NULL;
}

pk_error *sample_builder_function(struct sample_builder *builder, name_id name,
                                  const struct sample_frame *frames, size_t frame_count,
                                  pk_sample_handle *function)
{
    struct built_node node = {.function = {.node.name = name, .frame_count = (uint32_t)frame_count},
                              .parent = NO_INDEX,
                              .root = (pk_sample_handle)builder->nodes.count};
    if (frame_count) {
        TRY_ALLOC(node.function.frames = sample_alloc(builder->work, frame_count, sizeof *frames));
        memcpy(node.function.frames, frames, frame_count * sizeof *frames);
        node.function.frames[frame_count - 1].site = 0;
    }
    return add_node(builder, node, function);
}

pk_error *sample_builder_inlinee(struct sample_builder *builder, pk_sample_handle parent,
                                 sample_loc site, name_id name, pk_sample_handle *inlinee)
{
    const struct built_node *nodes = builder->nodes.items;
    if (nodes[parent].depth >= PK_SAMPLE_MAX_DEPTH)
        return sample_too_deep();
    size_t known = builder->nodes.count;
    struct built_node node = {.function.node = {.site = site, .name = name},
                              .parent = parent,
                              .root = nodes[parent].root,
                              .depth = nodes[parent].depth + 1};
    uint32_t at;
    TRY_ALLOC(HASH_FIND_OR_PUSH(
        &builder->node_index, &builder->nodes, hash_pair(site, (uint64_t)parent << 32 | name), at,
        nodes[at].parent == parent &&
            !sample_inlinee_compare(&nodes[at].function.node, &node.function.node),
        node));
    sample_builder_node(builder, parent)->inlinee_count += at == known;
    *inlinee = at;
    return NULL;
}

static pk_error *find_or_add_record(struct sample_builder *builder, pk_sample_handle node,
                                    struct sample_record key, uint64_t **count)
{
    const struct built_record *records = builder->records.items;
    uint64_t hash = hash_pair(key.loc, (uint64_t)node << 32 | key.name) + key.kind;
    size_t known = builder->records.count;
    uint32_t at;
    key.count = 0;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&builder->record_index, &builder->records, hash, at,
                                records[at].owner == node &&
                                    !sample_record_compare(&records[at].record, &key),
                                (struct built_record){key, node}));
    sample_builder_node(builder, node)->record_count += at == known;
    *count = &builder->records.items[at].record.count;
    return NULL;
}

pk_error *sample_builder_count(struct sample_builder *builder, pk_sample_handle node,
                               struct sample_record key, uint64_t **count)
{
    if (key.kind != PK_SAMPLE_VTABLE)
        TRY(find_or_add_record(builder, node, (struct sample_record){.loc = key.loc}, count));
    return key.kind == PK_SAMPLE_LINE ? NULL : find_or_add_record(builder, node, key, count);
}

void sample_builder_raise(struct sample_builder *builder, pk_sample_handle node, uint64_t *sum,
                          uint64_t count)
{
    if (UNLIKELY(__builtin_add_overflow(*sum, count, sum))) {
        *sum = UINT64_MAX;
        builder->nodes.items[builder->nodes.items[node].root].function.flags |= SAMPLE_OVERFLOWED;
    }
}

pk_error *sample_builder_add(struct sample_builder *builder, pk_sample_handle node,
                             struct sample_record record)
{
    uint64_t *count;
    TRY(sample_builder_count(builder, node, record, &count));
    sample_builder_raise(builder, node, count, record.count);
    return NULL;
}

void sample_builder_add_total(struct sample_builder *builder, pk_sample_handle node, uint64_t count)
{
    for (; node != NO_INDEX; node = builder->nodes.items[node].parent)
        sample_builder_raise(builder, node, &sample_builder_node(builder, node)->total, count);
}

static pk_error *allocate_arrays(struct sample_builder *builder)
{
    for (pk_sample_handle i = 0; i < builder->nodes.count; i++) {
        pk_sample_node *node = sample_builder_node(builder, i);
        node->records = sample_alloc(builder->work, node->record_count, sizeof *node->records);
        node->inlinees = sample_alloc(builder->work, node->inlinee_count, sizeof *node->inlinees);
        node->record_count = node->inlinee_count = 0;
    }
    uint32_t flags = 0;
    return sample_take_flags(builder->work, &flags);
}

pk_error *sample_builder_take(struct sample_builder *builder, sample_functions *functions)
{
    TRY(allocate_arrays(builder));
    for (size_t i = 0; i < builder->records.count; i++) {
        pk_sample_node *owner = sample_builder_node(builder, builder->records.items[i].owner);
        owner->records[owner->record_count++] = builder->records.items[i].record;
    }
    /* An inlinee comes after its parent, so going backwards meets only complete nodes. */
    for (size_t i = builder->nodes.count; i--;) {
        struct built_node *node = &builder->nodes.items[i];
        sample_node_tidy_top(builder->work, &node->function.node);
        TRY(sample_take_flags(builder->work, &node->function.flags));
        if (node->parent != NO_INDEX) {
            pk_sample_node *parent = sample_builder_node(builder, node->parent);
            parent->inlinees[parent->inlinee_count++] = node->function.node;
        }
    }
    for (size_t i = 0; i < builder->nodes.count; i++)
        if (builder->nodes.items[i].parent == NO_INDEX)
            TRY_ALLOC(vec_push(functions, builder->nodes.items[i].function));
    builder->nodes.count = builder->records.count = 0;
    hash_index_clear(&builder->node_index);
    hash_index_clear(&builder->record_index);
    return NULL;
}

void sample_builder_free(struct sample_builder *builder)
{
    vec_free(&builder->nodes);
    vec_free(&builder->records);
    hash_index_free(&builder->node_index);
    hash_index_free(&builder->record_index);
}
