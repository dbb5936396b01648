/* Context-sensitive profiles: from counts by call stack to samples on the tree of contexts. */
#ifndef OPS_GEN_CONTEXTS_H
#define OPS_GEN_CONTEXTS_H

#include "ops/gen/gen.h"

/* Gives the context samples, if it has none. *samples is valid until the next call. */
MUST_USE pk_error *context_touch(struct gen *gen, context_id context,
                                 struct context_samples **samples);
/* Makes gen->samples as long as the tree. */
MUST_USE pk_error *context_cover_tree(struct gen *gen);
/* Adds records that are in any order, and leaves them sorted. It writes only records and marks. */
MUST_USE pk_error *context_add_records(struct sample_work *work, struct context_samples *samples,
                                       sample_records *records);
/* Appends a call, and a line with `line_count` for it. */
MUST_USE pk_error *records_add_call(sample_records *records, sample_loc loc, name_id callee,
                                    uint64_t count, uint64_t line_count);

enum { CONTEXTS_GRAIN = 1024, NAMES_GRAIN = 16 };

/* Contexts by their function: those of name N are in all[starts[N]..starts[N + 1]). */
struct contexts_by_name {
    uint32_t *starts;
    context_id *all;
};

MUST_USE pk_error *contexts_group(const struct gen *gen, struct contexts_by_name *groups);
void contexts_by_name_free(struct contexts_by_name *groups);

/* The samples of groups->all[index]. They lie far apart, so it fetches some that follow. */
static ALWAYS_INLINE const struct context_samples *
contexts_samples_at(const struct gen *gen, const struct contexts_by_name *groups, size_t index)
{
    enum { AHEAD = 8 };
    if (index + (2 * AHEAD) + 1 < gen->samples.count) {
        context_id later = groups->all[index + (2 * AHEAD)];
        __builtin_prefetch(&gen->tree.nodes.items[later]);
        __builtin_prefetch(&gen->samples.items[later]);
        __builtin_prefetch(&gen->samples.items[later].marks);
        __builtin_prefetch(gen->samples.items[groups->all[index + AHEAD]].node.records);
    }
    return &gen->samples.items[groups->all[index]];
}

/* line_contexts.c: moves gen->by_stack to gen->by_context. */
MUST_USE pk_error *contexts_resolve_lines(struct gen *gen);
/* line_samples.c: after that, fills the samples. */
MUST_USE pk_error *contexts_fill_lines(struct gen *gen);
/* probe_contexts.c: does both. */
MUST_USE pk_error *contexts_fill_probes(struct gen *gen);

/* contexts.c: takes over the contexts of a profile. */
MUST_USE pk_error *contexts_import(struct gen *gen, const pk_sample_profile *profile);

#endif
