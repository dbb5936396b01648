#include "ops/weights/load.h"

#include "formats/instr/read.h"
#include "model/sample/transform.h"

const struct instr_record *named_records_find(const struct named_records *records, name_id name,
                                              uint64_t hash)
{
    const struct instr_record *all = records->profile->records.items;
    if (!named_records_have(records, name))
        return NULL;
    uint32_t i = records->first[name];
    if (all[i].hash == hash)
        return &all[i];
    struct hash_probe probe = hash_index_probe(&records->shared, hash_pair(name, hash));
    while ((i = hash_probe_next(&probe)) != NO_INDEX)
        if (all[i].name == name && all[i].hash == hash)
            return &all[i];
    return NULL;
}

/* A weak function that was overridden leaves a second record, all zero. It needs no adding up. */
static bool put_counts_first(struct instr_record *first, struct instr_record *repeat)
{
    if (!instr_record_total(first)) {
        struct instr_record idle = *first;
        *first = *repeat;
        *repeat = idle;
    }
    return !instr_record_total(repeat);
}

static pk_error *index_records(struct named_records *records, bool *repeats)
{
    struct instr_record *all = records->profile->records.items;
    size_t name_count = records->name_count = instr_names(records->profile).count;
    TRY_ALLOC(records->first = NEW_ARRAY(uint32_t, name_count));
    memset(records->first, 0xff, name_count * sizeof *records->first);
    for (uint32_t i = 0; i < records->profile->records.count; i++) {
        const struct instr_record *earlier = named_records_find(records, all[i].name, all[i].hash);
        if (earlier) {
            *repeats |= !put_counts_first(&all[earlier - all], &all[i]);
        } else if (records->first[all[i].name] == NO_INDEX) {
            records->first[all[i].name] = i;
        } else {
            TRY_ALLOC(hash_index_reserve(&records->shared, 1));
            hash_index_add(&records->shared, hash_pair(all[i].name, all[i].hash), i);
        }
    }
    return NULL;
}

static void release_merge(pk_instr_merge **merge)
{
    pk_instr_merge_free(*merge);
}

static pk_error *add_up_repeats(const pk_env *env, struct named_records *records)
{
    SCOPED(release_merge) pk_instr_merge *merge = NULL;
    enum instr_format format = records->profile->format;
    uint64_t version = records->profile->version;
    TRY(pk_instr_merge_new(env, NULL, &merge));
    TRY(pk_instr_merge_add_profile(merge, records->profile, 1));
    named_records_free(records);
    TRY(pk_instr_merge_result(merge, &records->profile));
    records->profile->format = format;
    records->profile->version = version;
    return NULL;
}

static pk_error *index_or_add_up(const pk_env *env, struct named_records *records)
{
    bool repeats = false;
    TRY(index_records(records, &repeats));
    if (!repeats)
        return NULL;
    TRY(add_up_repeats(env, records));
    return index_records(records, &repeats);
}

pk_error *named_records_load(const pk_env *env, const pk_input *input,
                             struct named_records *records)
{
    TRY(pk_instr_load(env, input, &records->profile));
    return index_or_add_up(env, records);
}

pk_error *named_records_load_beside(const pk_env *env, const pk_input *input,
                                    const struct named_records *other,
                                    struct named_records *records)
{
    SCOPED(source_close) struct source source = {0};
    enum instr_format format;
    uint64_t memprof_offset;
    TRY(source_open(&source, input));
    TRY(instr_detect(&source, &format));
    TRY(instr_profile_new(other->profile->dictionary, &records->profile));
    TRY(instr_read(env, &source, format, records->profile, &memprof_offset));
    return index_or_add_up(env, records);
}

void named_records_free(struct named_records *records)
{
    pk_instr_free(records->profile);
    free(records->first);
    hash_index_free(&records->shared);
    *records = (struct named_records){0};
}

pk_error *sample_thresholds(const pk_env *env, const pk_sample_profile *profile, bool by_context,
                            const pk_hotness *hotness, uint64_t *hot, uint64_t *cold)
{
    pk_summary summary = profile->stored_summary;
    if (!profile->has_stored_summary)
        TRY(sample_summarize(env, &profile->functions, by_context, &summary));
    return pk_summary_thresholds(&summary, hotness, hot, cold);
}

struct own_lines sum_own_lines(const pk_sample_node *node)
{
    struct own_lines lines = {0};
    for (uint32_t i = 0; i < node->record_count; i++) {
        uint64_t count = node->records[i].kind == PK_SAMPLE_LINE ? node->records[i].count : 0;
        lines.sum = saturating_add(lines.sum, count);
        lines.largest = MAX(lines.largest, count);
    }
    return lines;
}
