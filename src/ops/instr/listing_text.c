/* The words and layout of llvm-profdata show. */
#include "ops/instr/listing.h"

#include "base/output.h"

#include <inttypes.h>

static const struct {
    const char *results, *statistics;
} titles[PK_VALUE_KINDS] = {
    [PK_VALUE_CALL_TARGET] = {"Indirect Target", "indirect call sites"},
    [PK_VALUE_MEMOP_SIZE] = {"Memory Intrinsic Size", "memory intrinsic calls sizes"},
    [PK_VALUE_VTABLE] = {"VTable", "vtable"},
};

static const uint32_t kinds_in_order[] = {PK_VALUE_CALL_TARGET, PK_VALUE_VTABLE,
                                          PK_VALUE_MEMOP_SIZE};

static bool shows_kind(const pk_instr_show_options *options, uint32_t kind)
{
    if (kind == PK_VALUE_MEMOP_SIZE)
        return options->memop_sizes;
    return kind == PK_VALUE_VTABLE ? options->vtables : options->call_targets;
}

static ALWAYS_INLINE void labelled(struct buffer *to, const char *label, uint64_t value)
{
    buffer_c_str(to, label);
    buffer_decimal(to, value);
    buffer_char(to, '\n');
}

static pk_error *describe_site(const pk_instr_profile *profile, struct site_values site,
                               struct site_statistics *statistics, struct buffer *to)
{
    uint64_t *alike = u64_map_insert(&statistics->sites_by_size, site.count, 0);
    TRY_ALLOC(alike);
    ++*alike;
    statistics->sites_with_values++;
    statistics->values += site.count;
    uint128 sum = 0;
    for (size_t i = 0; i < site.count; i++)
        sum += site.items[i].count;
    for (const pk_value *value = site.items; value < site.items + site.count; value++) {
        buffer_printf(to, "\t[ %2u, ", value->site);
        if (instr_value_is_name(value->kind))
            buffer_str(to, instr_name_of_key(profile, value->value));
        else
            buffer_printf(to, "%4" PRIu64, value->value);
        buffer_printf(to, ", %10" PRIu64 " ] (%.2f%%)\n", value->count,
                      (double)value->count * 100 / (double)MAX(sum, 1));
    }
    return NULL;
}

static pk_error *describe_values(const struct listing *listing, const struct instr_record *record,
                                 struct listing_tally *tally, struct buffer *to)
{
    for (size_t i = 0; i < COUNT_OF(kinds_in_order); i++) {
        uint32_t kind = kinds_in_order[i];
        if (!shows_kind(listing->options, kind) ||
            (kind == PK_VALUE_MEMOP_SIZE && !record->site_counts[kind]))
            continue;
        buffer_c_str(to, "    ");
        buffer_c_str(to, titles[kind].results);
        buffer_c_str(to, " Results:\n");
        tally->sites[kind].sites += record->site_counts[kind];
        for (uint32_t index = 0; record->value_count && index < record->site_counts[kind];
             index++) {
            struct site_values site = instr_site(record, kind, index);
            if (site.count)
                TRY(describe_site(listing->profile, site, &tally->sites[kind], to));
        }
    }
    return NULL;
}

pk_error *listing_describe(const struct listing *listing, struct str name,
                           const struct instr_record *record, struct listing_tally *tally,
                           struct buffer *to)
{
    const pk_instr_show_options *options = listing->options;
    uint64_t hash_digits = __builtin_bswap64(record->hash);
    buffer_str(to, STR("  "));
    buffer_str(to, name);
    buffer_str(to, STR(":\n    Hash: 0x"));
    buffer_hex(to, &hash_digits, sizeof hash_digits);
    buffer_str(to, STR("\n    Counters: "));
    buffer_decimal(to, record->counter_count);
    if (instr_is_pseudo(record)) {
        buffer_c_str(to, record->counters[0] == PSEUDO_COUNT_HOT ? "    <PseudoHot>\n"
                                                                 : "    <PseudoWarm>\n");
        return NULL;
    }
    buffer_char(to, '\n');
    size_t first_block = listing->profile->flags & PK_INSTR_IR ? 0 : 1;
    if (first_block)
        labelled(to, "    Function count: ", record->counters[0]);
    if (options->call_targets)
        labelled(to, "    Indirect Call Site Count: ", record->site_counts[PK_VALUE_CALL_TARGET]);
    if (options->vtables)
        labelled(to, "    Number of instrumented vtables: ", record->site_counts[PK_VALUE_VTABLE]);
    if (options->memop_sizes && record->site_counts[PK_VALUE_MEMOP_SIZE])
        labelled(to, "    Number of Memory Intrinsics Calls: ",
                 record->site_counts[PK_VALUE_MEMOP_SIZE]);
    if (options->counts) {
        buffer_str(to, STR("    Block counts: ["));
        for (size_t i = first_block; i < record->counter_count; i++) {
            if (i > first_block)
                buffer_str(to, STR(", "));
            buffer_decimal(to, record->counters[i]);
        }
        buffer_str(to, STR("]\n"));
    }
    bool any_values = options->call_targets || options->vtables || options->memop_sizes;
    return any_values ? describe_values(listing, record, tally, to) : NULL;
}

void listing_describe_briefly(struct str name, uint64_t largest, uint64_t total, struct buffer *to)
{
    buffer_str(to, STR("  "));
    buffer_str(to, name);
    buffer_str(to, STR(": (Max = "));
    buffer_decimal(to, largest);
    buffer_str(to, STR(" Sum = "));
    buffer_decimal(to, total);
    buffer_str(to, STR(")\n"));
}

static pk_error *conclude_sites(uint32_t kind, struct site_statistics *statistics,
                                struct buffer *to)
{
    buffer_printf(to, "Statistics for %s profile:\n", titles[kind].statistics);
    labelled(to, "  Total number of sites: ", statistics->sites);
    labelled(to, "  Total number of sites with values: ", statistics->sites_with_values);
    labelled(to, "  Total number of profiled values: ", statistics->values);
    buffer_c_str(to, "  Value sites histogram:\n\tNumTargets, SiteCount\n");
    struct keyed *sizes = statistics->sites_by_size.entries.items;
    TRY_ALLOC(sort_keyed(sizes, statistics->sites_by_size.entries.count));
    for (size_t i = 0; i < statistics->sites_by_size.entries.count; i++)
        buffer_printf(to, "\t%" PRIu64 ", %" PRIu64 "\n", sizes[i].key, sizes[i].value);
    return NULL;
}

static pk_error *describe_trace(void *context, size_t index, size_t end, unsigned worker,
                                struct buffer *to)
{
    const pk_instr_profile *profile = context;
    const struct instr_trace *trace = &profile->traces.items[index];
    buffer_printf(to, "  Temporal Profile Trace %zu (weight=%" PRIu64 " count=%zu):\n", index,
                  trace->weight, trace->count);
    for (size_t i = 0; i < trace->count; i++) {
        buffer_str(to, STR("    "));
        buffer_str(to, instr_name_of_key(profile, trace->keys[i]));
        buffer_char(to, '\n');
    }
    return NULL;
}

pk_error *listing_write_traces(const pk_env *env, const pk_instr_profile *profile,
                               pk_output *output)
{
    SCOPED(buffer_free) struct buffer heading = {0};
    buffer_printf(&heading, "Temporal Profile Traces (samples=%zu seen=%" PRIu64 "):\n",
                  profile->traces.count, profile->traces_seen);
    TRY(output_drain(output, &heading));
    return output_render(env, output, profile->traces.count, 1, describe_trace, (void *)profile);
}

static void conclude_totals(const struct listing *listing, const struct listing_tally *tally,
                            const pk_summary *summary, struct buffer *to)
{
    const pk_instr_show_options *options = listing->options;
    uint64_t flags = listing->profile->flags;
    if (flags & PK_INSTR_IR)
        buffer_printf(to,
                      "Instrumentation level: IR  entry_first = %d  instrument_loop_entries = %d\n",
                      (flags & PK_INSTR_ENTRY_FIRST) != 0, (flags & PK_INSTR_LOOP_ENTRIES) != 0);
    else
        buffer_c_str(to, "Instrumentation level: Front-end\n");
    if (options->all_functions || options->function)
        labelled(to, "Functions shown: ", tally->shown);
    summary_render_totals(summary, to);
    if (options->value_cutoff)
        buffer_printf(to,
                      "Number of functions with maximum count (< %" PRIu64 "): %" PRIu64 "\n"
                      "Number of functions with maximum count (>= %" PRIu64 "): %" PRIu64 "\n",
                      options->value_cutoff, tally->below_cutoff, options->value_cutoff,
                      summary->functions - tally->below_cutoff);
    if (options->top)
        buffer_printf(to, "Top %u functions with the largest internal block counts: \n",
                      options->top);
    for (size_t i = 0; i < MIN(listing->hottest.count, options->top); i++)
        buffer_printf(to, "  %s, max count = %" PRIu64 "\n", listing->hottest.items[i].name,
                      listing->hottest.items[i].max_count);
}

static pk_error *conclude_hot(const struct listing *listing, const pk_summary *summary,
                              struct buffer *to)
{
    /* The summary need not reach the cold cutoff. */
    pk_hotness hotness = *listing->hotness;
    hotness.has_cold_cutoff = true;
    hotness.cold_cutoff = 0;
    uint64_t hot, cold;
    TRY(pk_summary_thresholds(summary, &hotness, &hot, &cold));
    labelled(to, "# Hot count threshold: ", hot);
    const struct hot_function *hottest = listing->hottest.items;
    for (size_t i = 0; i < listing->hottest.count && hottest[i].max_count >= hot; i++)
        buffer_printf(to, "%s\n", hottest[i].name);
    return NULL;
}

pk_error *listing_conclude(const struct listing *listing, struct listing_tally *tally,
                           const pk_summary *summary, struct buffer *to)
{
    const pk_instr_show_options *options = listing->options;
    const pk_instr_profile *profile = listing->profile;
    conclude_totals(listing, tally, summary, to);
    if (listing->hotness)
        TRY(conclude_hot(listing, summary, to));
    for (size_t i = 0; tally->shown && i < COUNT_OF(kinds_in_order); i++)
        if (shows_kind(options, kinds_in_order[i]))
            TRY(conclude_sites(kinds_in_order[i], &tally->sites[kinds_in_order[i]], to));
    if (options->detailed_summary)
        summary_render_cutoffs(summary, to);
    if (options->binary_ids && (profile->binary_ids.count || profile->format == INSTR_INDEXED))
        buffer_c_str(to, "Binary IDs: \n");
    for (size_t i = 0; options->binary_ids && i < profile->binary_ids.count; i++) {
        buffer_hex(to, profile->binary_ids.items[i].data, profile->binary_ids.items[i].size);
        buffer_char(to, '\n');
    }
    if (options->version)
        labelled(to, "Profile version: ",
                 profile->version | (profile->format == INSTR_RAW ? profile->flags : 0));
    return NULL;
}
