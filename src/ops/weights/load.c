#include "ops/weights/load.h"

#include "formats/instr/read.h"
#include "formats/memprof/section.h"
#include "model/sample/transform.h"
#include "ops/instr/merge.h"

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
        struct instr_record zeros = *first;
        *first = *repeat;
        *repeat = zeros;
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

static void free_executed(struct named_records *records)
{
    pk_instr_free(records->profile);
    free(records->first);
    hash_index_free(&records->shared);
    *records = (struct named_records){.unexecuted = records->unexecuted};
}

static pk_error *add_up_repeats(const pk_env *env, struct named_records *records)
{
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    enum instr_format format = records->profile->format;
    uint64_t version = records->profile->version;
    TRY(pk_instr_merge_new(env, NULL, &merge));
    TRY(pk_instr_merge_add_profile(merge, records->profile, 1));
    free_executed(records);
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

/* A function that was called has counted its entry, unless it has IR counters. */
static bool may_skip_unexecuted(const struct indexed_header *header, struct record_needs needs)
{
    return !(needs.callees && header->flags & PK_INSTR_IR);
}

static pk_error *read_records(const pk_env *env, struct input_file *infile,
                              struct record_needs needs, struct named_records *records,
                              uint64_t *memprof_offset)
{
    enum instr_format format;
    TRY(instr_detect(infile, &format));
    if (format == INSTR_INDEXED) {
        struct indexed_header header;
        TRY(indexed_read_header(infile, &header));
        *memprof_offset = header.offsets[SECTION_MEMPROF];
        if (may_skip_unexecuted(&header, needs))
            return indexed_read_executed(env, infile, &header, records->profile,
                                         &records->unexecuted);
    }
    return instr_read(env, infile, format, records->profile, memprof_offset);
}

pk_error *named_records_load(const pk_env *env, const pk_input *input, struct record_needs needs,
                             struct named_records *records)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    uint64_t memprof_offset = 0;
    TRY(input_file_open(&infile, input));
    TRY(needs.beside ? instr_profile_new(needs.beside->profile->dictionary, &records->profile)
                     : pk_instr_new(0, &records->profile));
    TRY(read_records(env, &infile, needs, records, &memprof_offset));
    if (needs.memprof && memprof_offset)
        TRY(memprof_section_load(env, &infile, memprof_offset, &records->profile->memprof));
    return index_or_add_up(env, records);
}

void named_records_free(struct named_records *records)
{
    free_executed(records);
    unexecuted_free(&records->unexecuted);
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
