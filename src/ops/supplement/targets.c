/* An instrumentation profile calls a static function "FILE;NAME", and a sample profile "NAME". */
#include "ops/supplement/targets.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "symbol/name.h"

enum { RECORDS_PER_TASK = 4096 };

/* By record, the name that a sample profile would give a static function; else an empty one. */
struct statics {
    const pk_instr_profile *profile;
    bool unique_names;
    struct str *texts;
    uint64_t *keys;
    uint32_t *record_of_name; /* of the instrumentation profile */
    PER_WORKER(struct arena) arenas;
};

static void statics_free(struct statics *statics)
{
    free(statics->texts);
    free(statics->keys);
    free(statics->record_of_name);
    per_worker_free(&statics->arenas, arena_free);
}

static bool has_unique_names(const pk_sample_profile *samples)
{
    for (size_t i = 0; i < samples->functions.count; i++)
        if (has_unique_mark(samples->names[samples->functions.items[i].node.name]))
            return true;
    return false;
}

static void append_unique_suffix(struct buffer *to, struct str file)
{
    uint8_t digest[16];
    md5_digest(file, digest);
    uint128 number = 0;
    for (size_t i = 0; i < sizeof digest; i++)
        number = number << 8 | digest[i];
    char digits[40];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + (int)(number % 10));
    while (number /= 10);
    buffer_str(to, UNIQUE_MARK);
    buffer_bytes(to, digits + start, sizeof digits - start);
}

/* The endings by which LLVM knows a source file. */
static bool is_source_file(struct str file)
{
    static const char *const endings[] = {".cpp", "cc", ".c", ".hpp", ".h"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (file.size >= size &&
            str_equal_ignoring_case(str_from(file, file.size - size), str_of(endings[i])))
            return true;
    }
    return false;
}

static pk_error *name_static(struct str name, bool unique_names, struct arena *arena,
                             struct str *text)
{
    struct split_name split = split_name(name);
    if (split.separator != ';' || !is_source_file(split.file))
        return NULL;
    name = split.symbol;
    size_t mark = find_unique_mark(name);
    *text = unique_names ? name : str_before(name, mark);
    if (!unique_names || mark < name.size)
        return NULL;
    SCOPED(buffer_free) struct buffer longer = {0};
    buffer_str(&longer, name);
    append_unique_suffix(&longer, split.file);
    TRY(buffer_check(&longer));
    *text = (struct str){arena_copy(arena, longer.data, longer.size), longer.size};
    return text->data ? NULL : error_no_memory();
}

/* A merged profile keeps the records of one name together. */
static bool is_only_record(const pk_instr_profile *profile, size_t i)
{
    const struct instr_record *records = profile->records.items;
    return (!i || records[i - 1].name != records[i].name) &&
           (i + 1 == profile->records.count || records[i + 1].name != records[i].name);
}

static pk_error *name_statics(void *context, size_t begin, size_t end, unsigned worker)
{
    struct statics *statics = context;
    for (size_t i = begin; i < end; i++) {
        statics->texts[i] = STR("");
        if (!is_only_record(statics->profile, i))
            continue;
        name_id name = statics->profile->records.items[i].name;
        statics->record_of_name[name] = (uint32_t)i;
        TRY(name_static(instr_name(statics->profile, name), statics->unique_names,
                        per_worker_at(&statics->arenas, worker), &statics->texts[i]));
    }
    md5_keys(statics->texts + begin, end - begin, statics->keys + begin);
    return NULL;
}

/* Fills `targets`, by sample name. */
static pk_error *match_statics(const pk_env *env, struct statics *statics,
                               const pk_sample_profile *samples, uint32_t *targets)
{
    size_t count = statics->profile->records.count;
    AUTO_FREE name_id *sample_name = NULL;
    TRY_ALLOC((statics->texts = NEW_ARRAY(struct str, count)) &&
              (statics->keys = NEW_ARRAY(uint64_t, count)) &&
              per_worker_reserve(&statics->arenas, env));
    TRY(parallel_ranges(env, count, RECORDS_PER_TASK, name_statics, statics));
    TRY(match_names(env, (struct name_list){statics->texts, statics->keys, count},
                    sample_names(samples), &sample_name));
    memset(targets, 0xff, samples->name_count * sizeof *targets);
    for (uint32_t i = 0; i < count; i++)
        if (sample_name[i] != NO_NAME && statics->texts[i].size)
            targets[sample_name[i]] = targets[sample_name[i]] == NO_INDEX ? i : AMBIGUOUS_TARGET;
    return NULL;
}

pk_error *find_targets(const pk_env *env, const pk_instr_profile *profile,
                       const pk_sample_profile *samples, uint32_t **targets)
{
    struct name_list names = instr_names(profile);
    SCOPED(statics_free)
    struct statics statics = {profile, has_unique_names(samples),
                              .record_of_name = NEW_ARRAY(uint32_t, names.count)};
    TRY_ALLOC(statics.record_of_name && (*targets = NEW_ARRAY(uint32_t, samples->name_count)));
    memset(statics.record_of_name, 0xff, names.count * sizeof *statics.record_of_name);
    TRY(match_statics(env, &statics, samples, *targets));
    AUTO_FREE name_id *same_name = NULL;
    TRY(match_names(env, sample_names(samples), names, &same_name));
    for (size_t i = 0; i < samples->name_count; i++)
        if (same_name[i] != NO_NAME && statics.record_of_name[same_name[i]] != NO_INDEX)
            (*targets)[i] = statics.record_of_name[same_name[i]];
    return NULL;
}
