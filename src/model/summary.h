/* The distribution of a profile's counts, as both kinds of profile store and show it. */
#ifndef MODEL_SUMMARY_H
#define MODEL_SUMMARY_H

#include "base/buffer.h"
#include "base/u64_map.h"

enum { DEFAULT_HOT_CUTOFF = 990000, DEFAULT_COLD_CUTOFF = 999999, SUMMARY_SMALL_COUNTS = 1024 };

/* {0} is empty. The caller keeps the last three fields itself. */
struct summary_builder {
    uint64_t small[SUMMARY_SMALL_COUNTS]; /* how often each count occurs */
    struct u64_map large;
    bool failed;
    uint64_t functions, max_function_count, max_internal_count;
};

void summary_add_large(struct summary_builder *builder, uint64_t count, uint64_t times);

static inline void summary_add(struct summary_builder *builder, uint64_t count)
{
    if (count < SUMMARY_SMALL_COUNTS)
        builder->small[count]++;
    else
        summary_add_large(builder, count, 1);
}

/* Adds another thread's share. */
void summary_absorb(struct summary_builder *builder, const struct summary_builder *other);
/* With no cutoffs, LLVM's sixteen are used. Also reports an earlier failure to allocate. */
MUST_USE pk_error *summary_finish(const struct summary_builder *builder, const uint32_t *cutoffs,
                                  size_t cutoff_count, pk_summary *summary);
void summary_builder_free(struct summary_builder *builder);

/* The first entry at or above the cutoff. */
MUST_USE pk_error *summary_at_cutoff(const pk_summary *summary, uint64_t cutoff, pk_cutoff *entry);

/* LLVM's "Total functions: ..." block and its "Detailed summary:" block. */
void summary_render_totals(const pk_summary *summary, struct buffer *to);
void summary_render_cutoffs(const pk_summary *summary, struct buffer *to);

#endif
