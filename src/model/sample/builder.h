/* Building trees from counts that arrive in any order. Give each thread its own builder. */
#ifndef MODEL_SAMPLE_BUILDER_H
#define MODEL_SAMPLE_BUILDER_H

#include "model/sample/profile.h"

struct built_node {
    struct sample_function function;
    pk_sample_handle parent, root; /* the parent of a function is NO_INDEX */
    uint32_t depth;
};

struct built_record {
    struct sample_record record;
    pk_sample_handle owner;
};

/* {.work = ...} is empty. Trees and frames go into that work's arena. */
struct sample_builder {
    struct sample_work *work;
    VEC(struct built_node) nodes;
    VEC(struct built_record) records;
    struct hash_index node_index, record_index;
};

/* Starts a function. With a context, it copies the frames, whose last is `name`. */
MUST_USE pk_error *sample_builder_function(struct sample_builder *builder, name_id name,
                                           const struct sample_frame *frames, size_t frame_count,
                                           pk_sample_handle *function);
/* Finds or adds the inlinee. */
MUST_USE pk_error *sample_builder_inlinee(struct sample_builder *builder, pk_sample_handle parent,
                                          sample_loc site, name_id name, pk_sample_handle *inlinee);
/* Finds or adds the record, with count 0, and a call's line. *count lasts until the next call. */
MUST_USE pk_error *sample_builder_count(struct sample_builder *builder, pk_sample_handle node,
                                        struct sample_record key, uint64_t **count);
/* Adds to a record's count, but not to any total. */
MUST_USE pk_error *sample_builder_add(struct sample_builder *builder, pk_sample_handle node,
                                      struct sample_record record);
/* Adds to the totals of the node and of all above it. */
void sample_builder_add_total(struct sample_builder *builder, pk_sample_handle node,
                              uint64_t count);

/* For its total, head, checksum and attributes. Valid until the next node is added. */
static inline pk_sample_node *sample_builder_node(struct sample_builder *builder,
                                                  pk_sample_handle node)
{
    return &builder->nodes.items[node].function.node;
}

/* Adds to a count of the node, and flags its function if that saturates. */
void sample_builder_raise(struct sample_builder *builder, pk_sample_handle node, uint64_t *sum,
                          uint64_t count);

/* Appends the functions, with tidy trees, and leaves the builder empty for reuse. */
MUST_USE pk_error *sample_builder_take(struct sample_builder *builder, sample_functions *functions);
void sample_builder_free(struct sample_builder *builder);

#endif
