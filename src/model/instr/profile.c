#include "model/instr/profile.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "model/memprof/profile.h"

enum { RECORDS_PER_TASK = 4096 };

pk_error *instr_profile_new(struct dictionary *dictionary, pk_instr_profile **profile)
{
    TRY_ALLOC(*profile = NEW_ZEROED(pk_instr_profile, 1));
    (*profile)->dictionary = dictionary_retain(dictionary);
    return NULL;
}

pk_error *pk_instr_new(uint64_t flags, pk_instr_profile **profile)
{
    *profile = NULL;
    if (flags & (~INSTR_ALL_FLAGS | PK_INSTR_MEMPROF))
        return error_new(PK_INVALID_ARGUMENT,
                         "a new profile takes only PK_INSTR_ flags, and not PK_INSTR_MEMPROF");
    struct dictionary *dictionary = dictionary_new();
    TRY_ALLOC(dictionary);
    pk_error *error = instr_profile_new(dictionary, profile);
    dictionary_release(dictionary);
    if (*profile)
        (*profile)->flags = flags;
    return error;
}

void instr_profile_reset(pk_instr_profile *profile)
{
    vec_free(&profile->binary_ids);
    vec_free(&profile->vtable_names);
    vec_free(&profile->traces);
    memprof_delete(profile->memprof);
    if (profile->added) {
        vec_free(&profile->added->texts);
        u64_map_free(&profile->added->by_key);
    }
    arena_reset(&profile->arena);
    *profile = (pk_instr_profile){.dictionary = profile->dictionary,
                                  .records = {profile->records.items, 0, profile->records.capacity},
                                  .arena = profile->arena};
}

void pk_instr_free(pk_instr_profile *profile)
{
    if (!profile)
        return;
    instr_profile_reset(profile);
    vec_free(&profile->records);
    arena_free(&profile->arena);
    dictionary_release(profile->dictionary);
    free(profile);
}

static uint64_t site_order(uint32_t kind, uint32_t site)
{
    return (uint64_t)kind << 32 | site;
}

static const char *find_fault(const pk_instr_record *record)
{
    if (!record->name_size)
        return "an empty name";
    if (!record->counter_count)
        return "no counters";
    if ((record->counter_count | record->bitmap_size | record->value_count) > UINT32_MAX)
        return "more than 2^32 counters, bitmap bytes or values";
    uint64_t last = 0;
    for (size_t i = 0; i < record->value_count; i++) {
        pk_value value = record->values[i];
        if (value.kind >= PK_VALUE_KINDS || value.site >= record->site_counts[value.kind])
            return "a value at a site that site_counts does not cover";
        if (site_order(value.kind, value.site) < last)
            return "values that are not sorted by kind and site";
        last = site_order(value.kind, value.site);
    }
    return NULL;
}

pk_error *pk_instr_add(pk_instr_profile *profile, const pk_instr_record *record)
{
    struct str name = {record->name, record->name_size};
    const char *fault = find_fault(record);
    if (fault)
        return error_new(PK_INVALID_ARGUMENT, "the record '%.*s' has %s", STR_EXCERPT(name), fault);
    struct arena *arena = &profile->arena;
    struct instr_record copy = {
        .hash = record->hash,
        .counters = arena_copy(arena, record->counters, record->counter_count * sizeof(uint64_t)),
        .bitmap = arena_copy(arena, record->bitmap, record->bitmap_size),
        .values = arena_copy(arena, record->values, record->value_count * sizeof(pk_value)),
        .name = NO_NAME,
        .counter_count = (uint32_t)record->counter_count,
        .bitmap_size = (uint32_t)record->bitmap_size,
        .value_count = (uint32_t)record->value_count,
    };
    memcpy(copy.site_counts, record->site_counts, sizeof copy.site_counts);
    TRY_ALLOC(copy.counters && copy.bitmap && copy.values);
    TRY(name_check_size(name));
    if (!profile->added)
        TRY_ALLOC(profile->added = ARENA_ZEROED(arena, struct added_names, 1));
    TRY_ALLOC((name.data = arena_copy(arena, name.data, name.size)) &&
              vec_reserve(&profile->records, 1) && vec_push(&profile->added->texts, name));
    profile->records.items[profile->records.count++] = copy;
    profile->is_merged = false;
    return NULL;
}

uint64_t pk_name_key(const char *name, size_t size)
{
    return md5_key((struct str){name, size});
}

uint64_t pk_instr_flags(const pk_instr_profile *profile)
{
    return profile->flags;
}

size_t pk_instr_count(const pk_instr_profile *profile)
{
    return profile->records.count;
}

bool pk_instr_get(const pk_instr_profile *profile, size_t index, pk_instr_record *record)
{
    if (index >= profile->records.count)
        return false;
    const struct instr_record *ours = &profile->records.items[index];
    size_t first_added = profile->records.count - instr_added_count(profile);
    struct str name = index < first_added ? instr_name(profile, ours->name)
                                          : profile->added->texts.items[index - first_added];
    *record = (pk_instr_record){.name = name.data,
                                .name_size = name.size,
                                .hash = ours->hash,
                                .counters = ours->counters,
                                .counter_count = ours->counter_count,
                                .bitmap = ours->bitmap,
                                .bitmap_size = ours->bitmap_size,
                                .values = ours->values,
                                .value_count = ours->value_count};
    memcpy(record->site_counts, ours->site_counts, sizeof ours->site_counts);
    return true;
}

struct str instr_name_of_key(const pk_instr_profile *profile, uint64_t key)
{
    name_id name = names_find_key(&profile->dictionary->names, key);
    return name == NO_NAME ? STR("") : instr_name(profile, name);
}

static struct str added_name_of_key(struct added_names *added, uint64_t key)
{
    os_lock(&added->lock);
    while (
        added->hashed < added->texts.count &&
        u64_map_insert(&added->by_key, md5_key(added->texts.items[added->hashed]), added->hashed))
        added->hashed++;
    const uint64_t *index = u64_map_find(&added->by_key, key);
    struct str name = index ? added->texts.items[*index] : STR("");
    os_unlock(&added->lock);
    return name;
}

const char *pk_instr_name_of(const pk_instr_profile *profile, uint64_t key, size_t *size)
{
    struct str name = instr_name_of_key(profile, key);
    if (!name.size && profile->added)
        name = added_name_of_key(profile->added, key);
    *size = name.size;
    return name.size ? name.data : NULL;
}

static size_t values_before(const struct instr_record *record, uint64_t order)
{
    size_t low = 0;
    for (size_t high = record->value_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (site_order(record->values[middle].kind, record->values[middle].site) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct site_values instr_site(const struct instr_record *record, uint32_t kind, uint32_t site)
{
    size_t first = values_before(record, site_order(kind, site));
    size_t count = values_before(record, site_order(kind, site) + 1) - first;
    return (struct site_values){count ? record->values + first : NULL, count};
}

bool instr_has_run(const struct instr_record *record)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < record->counter_count; i++)
        bits |= record->counters[i];
    for (size_t i = 0; i < record->bitmap_size; i++)
        bits |= record->bitmap[i];
    return bits != 0;
}

uint64_t instr_record_total(const struct instr_record *record)
{
    uint64_t total = 0;
    for (size_t i = 0; i < record->counter_count; i++)
        total = saturating_add(total, record->counters[i]);
    return instr_is_pseudo(record) ? 0 : total;
}

void instr_summary_add(struct summary_builder *builder, const struct instr_record *record)
{
    if (instr_is_pseudo(record))
        return;
    builder->functions++;
    builder->max_function_count = MAX(builder->max_function_count, record->counters[0]);
    uint64_t largest = 0;
    /* Most counters are zero, and adding each to one cell of memory would make them queue. */
    size_t zeros = !record->counters[0];
    if (!zeros)
        summary_add(builder, record->counters[0]);
    for (size_t i = 1; i < record->counter_count; i++) {
        uint64_t count = record->counters[i];
        largest = MAX(largest, count);
        if (count)
            summary_add(builder, count);
        else
            zeros++;
    }
    builder->small[0] += zeros;
    builder->max_internal_count = MAX(builder->max_internal_count, largest);
}

struct summarizing {
    const pk_instr_profile *profile;
    bool context_bit;
    PER_WORKER(struct summary_builder) builders;
};

static pk_error *summarize_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct summarizing *job = context;
    const struct instr_record *records = job->profile->records.items;
    for (size_t i = begin; i < end; i++)
        if (instr_has_context_bit(&records[i]) == job->context_bit)
            instr_summary_add(per_worker_at(&job->builders, worker), &records[i]);
    return NULL;
}

pk_error *instr_summarize(const pk_env *env, const pk_instr_profile *profile, bool context_bit,
                          pk_summary *summary)
{
    size_t count = profile->records.count;
    struct summarizing job = {.profile = profile, .context_bit = context_bit};
    env = threads_if(count >= 2 * RECORDS_PER_TASK, env);
    TRY_ALLOC(per_worker_reserve(&job.builders, env));
    pk_error *error = parallel_ranges(env, count, RECORDS_PER_TASK, summarize_range, &job);
    struct summary_builder *all = per_worker_at(&job.builders, 0);
    for (unsigned i = 1; i < job.builders.count; i++)
        summary_absorb(all, per_worker_at(&job.builders, i));
    if (!error)
        error = summary_finish(all, NULL, 0, summary);
    per_worker_free(&job.builders, summary_builder_free);
    return error;
}

const char *instr_format_name(enum instr_format format)
{
    static const char *const names[] = {"memory", "raw", "indexed", "text"};
    return names[format];
}

const char *instr_kind_name(uint64_t flags)
{
    static const char *const counting[] = {"IR", "IR, entry first", "IR, loop entries",
                                           "IR, entry first, loop entries"};
    if (!(flags & PK_INSTR_IR))
        return flags & PK_INSTR_BYTE_COVERAGE ? "front-end, single-byte coverage" : "front-end";
    if (flags & PK_INSTR_BYTE_COVERAGE)
        return flags & PK_INSTR_ENTRY_ONLY ? "IR, function entry coverage" : "IR, block coverage";
    return counting[(flags & PK_INSTR_ENTRY_FIRST ? 1 : 0) +
                    (flags & PK_INSTR_LOOP_ENTRIES ? 2 : 0)];
}
