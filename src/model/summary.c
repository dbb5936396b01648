#include "model/summary.h"

#include <inttypes.h>

static const uint32_t default_cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
                                           600000, 700000, 800000, 900000, 950000, 990000,
                                           999000, 999900, 999990, 999999};

void summary_add_large(struct summary_builder *builder, uint64_t count, uint64_t times)
{
    uint64_t *seen = u64_map_insert(&builder->large, count, 0);
    if (seen)
        *seen += times;
    else
        builder->failed = true;
}

void summary_absorb(struct summary_builder *builder, const struct summary_builder *other)
{
    for (size_t count = 0; count < SUMMARY_SMALL_COUNTS; count++)
        builder->small[count] += other->small[count];
    for (size_t i = 0; i < other->large.entries.count; i++)
        summary_add_large(builder, other->large.entries.items[i].key,
                          other->large.entries.items[i].value);
    builder->failed |= other->failed;
    builder->functions += other->functions;
    builder->max_function_count = MAX(builder->max_function_count, other->max_function_count);
    builder->max_internal_count = MAX(builder->max_internal_count, other->max_internal_count);
}

void summary_builder_free(struct summary_builder *builder)
{
    u64_map_free(&builder->large);
}

static int by_cutoff(const void *a, const void *b)
{
    return COMPARE(((const pk_cutoff *)a)->cutoff, ((const pk_cutoff *)b)->cutoff);
}

static pk_error *set_cutoffs(pk_summary *summary, const uint32_t *cutoffs, size_t count)
{
    if (count > PK_MAX_CUTOFFS)
        return error_remedy(
            error_new(PK_LIMIT, "%zu cutoffs are over the limit of %d", count, PK_MAX_CUTOFFS),
            "ask for fewer");
    for (size_t i = 0; i < count; i++) {
        if (cutoffs[i] > PK_CUTOFF_SCALE)
            return error_new(PK_INVALID_ARGUMENT, "the cutoff %" PRIu32 " is over 100%% (%d)",
                             cutoffs[i], PK_CUTOFF_SCALE);
        summary->cutoffs[i].cutoff = cutoffs[i];
    }
    summary->cutoff_count = count;
    qsort(summary->cutoffs, count, sizeof *summary->cutoffs, by_cutoff);
    return NULL;
}

pk_error *summary_finish(const struct summary_builder *builder, const uint32_t *cutoffs,
                         size_t cutoff_count, pk_summary *summary)
{
    *summary = (pk_summary){.functions = builder->functions,
                            .max_function_count = builder->max_function_count,
                            .max_internal_count = builder->max_internal_count};
    TRY(cutoff_count ? set_cutoffs(summary, cutoffs, cutoff_count)
                     : set_cutoffs(summary, default_cutoffs, COUNT_OF(default_cutoffs)));
    size_t left = builder->large.entries.count;
    AUTO_FREE struct keyed *rising = NEW_ARRAY(struct keyed, left + SUMMARY_SMALL_COUNTS);
    TRY_ALLOC(rising && !builder->failed);
    copy_bytes(rising, builder->large.entries.items, left * sizeof *rising);
    for (size_t count = 0; count < SUMMARY_SMALL_COUNTS; count++)
        if (builder->small[count])
            rising[left++] = (struct keyed){count, builder->small[count]};
    TRY_ALLOC(sort_keyed(rising, left));

    for (size_t i = 0; i < left; i++) {
        summary->total_count =
            saturating_add(summary->total_count, saturating_mul(rising[i].key, rising[i].value));
        summary->counts += rising[i].value;
        summary->max_count = rising[i].key;
    }
    pk_cutoff reached = {0};
    uint128 sum = 0;
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        reached.cutoff = summary->cutoffs[i].cutoff;
        uint128 wanted = (uint128)summary->total_count * reached.cutoff / PK_CUTOFF_SCALE;
        while (sum < wanted && left--) {
            reached.min_count = rising[left].key;
            reached.counts += rising[left].value;
            sum += (uint128)rising[left].key * rising[left].value;
        }
        summary->cutoffs[i] = reached;
    }
    return NULL;
}

pk_error *summary_at_cutoff(const pk_summary *summary, uint64_t cutoff, pk_cutoff *entry)
{
    *entry = (pk_cutoff){.min_count = UINT64_MAX};
    if (!cutoff)
        return NULL;
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        *entry = summary->cutoffs[i];
        if (entry->cutoff >= cutoff)
            return NULL;
    }
    return error_new(PK_INVALID_ARGUMENT,
                     "the cutoff %" PRIu64 " is above the summary's highest, %" PRIu64, cutoff,
                     entry->cutoff);
}

pk_error *pk_summary_thresholds(const pk_summary *summary, const pk_hotness *hotness, uint64_t *hot,
                                uint64_t *cold)
{
    pk_hotness wanted = hotness ? *hotness : (pk_hotness){0};
    pk_cutoff entry;
    TRY(summary_at_cutoff(summary, wanted.has_hot_cutoff ? wanted.hot_cutoff : DEFAULT_HOT_CUTOFF,
                          &entry));
    *hot = wanted.has_hot_count ? wanted.hot_count : entry.min_count;
    TRY(summary_at_cutoff(
        summary, wanted.has_cold_cutoff ? wanted.cold_cutoff : DEFAULT_COLD_CUTOFF, &entry));
    *cold = wanted.has_cold_count ? wanted.cold_count : entry.min_count;
    return NULL;
}

void summary_render_totals(const pk_summary *summary, struct buffer *to)
{
    buffer_printf(to,
                  "Total functions: %" PRIu64 "\nMaximum function count: %" PRIu64 "\n"
                  "Maximum internal block count: %" PRIu64 "\nTotal number of blocks: %" PRIu64 "\n"
                  "Total count: %" PRIu64 "\n",
                  summary->functions, summary->max_function_count, summary->max_internal_count,
                  summary->counts, summary->total_count);
}

void summary_render_cutoffs(const pk_summary *summary, struct buffer *to)
{
    buffer_c_str(to, "Detailed summary:\n");
    for (size_t i = 0; i < summary->cutoff_count; i++) {
        const pk_cutoff *entry = &summary->cutoffs[i];
        /* Single precision, so that the digits round as LLVM's do. */
        float blocks = summary->counts ? 100.0F * (float)entry->counts / (float)summary->counts : 0;
        float share = 100.0F * (float)entry->cutoff / PK_CUTOFF_SCALE;
        buffer_printf(to,
                      "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64
                      " account for %0.6g%% of the total counts.\n",
                      entry->counts, (double)blocks, entry->min_count, (double)share);
    }
}
