#include "ops/cov_report/load/profiles.h"

#include "formats/raw_record.h"
#include "object/object.h"
#include "ops/cov_report/load/counts.h"
#include "ops/instr/merge.h"

/*
 * ---- Merged profiles beside their own inputs ----
 *
 * A profile's checksum is the sum of its counters, each times a hash of its place. So the checksum
 * of a merge is the sum of its inputs' checksums, even if it is sparse. The sets of inputs that are
 * tried are what one would have merged: all files up to some moment, of one directory or of all.
 */

struct checksumming {
    const found_files *profiles;
    struct counts_reader reader;
    uint64_t *checksums;
};

static pk_error *add_to_checksum(void *context, uint64_t key, const struct instr_record *record)
{
    uint64_t function = hash_pair(key, record->hash);
    for (uint32_t i = 0; i < record->counter_count; i++)
        *(uint64_t *)context += record->counters[i] * (hash_pair(function, i) | 1);
    return NULL;
}

static pk_error *take_checksum(void *context, size_t index, unsigned worker)
{
    struct checksumming *job = context;
    uint64_t checksum = 0;
    TRY(read_counts(&job->reader, worker, job->profiles->items[index].path, add_to_checksum,
                    &checksum));
    job->checksums[index] = checksum;
    return NULL;
}

/* The hash of a path's directory, and of its name up to the first dash, dot or digit. */
static void hash_groups(const char *path, uint64_t groups[3])
{
    const char *name = os_base_name(path);
    groups[0] = 0;
    groups[1] = hash_bytes(path, (size_t)(name - path)) | 1;
    groups[2] = hash_pair(groups[1], hash_bytes(name, strcspn(name, "-_.0123456789")));
}

/* Adds a file to its groups, and notes their new sums. One merged file alone repeats nothing. */
static pk_error *note_sums(const struct found_file *file, uint64_t checksum, struct u64_map *groups,
                           struct u64_map *sums)
{
    uint64_t keys[3];
    hash_groups(file->path, keys);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        uint64_t *sum = u64_map_insert(groups, hash_pair(keys[i], file->is_raw), 0);
        TRY_ALLOC(sum);
        bool is_alone = !*sum;
        *sum += checksum;
        TRY_ALLOC((is_alone && !file->is_raw) || u64_map_insert(sums, *sum, 0));
    }
    TRY_ALLOC(!file->is_raw || u64_map_insert(sums, checksum, 0));
    return NULL;
}

static pk_error *drop_by_checksums(found_files *profiles, const uint64_t *checksums)
{
    size_t count = profiles->count;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){profiles->items[i].modified, i};
    TRY_ALLOC(sort_keyed(order, count));
    SCOPED(u64_map_free) struct u64_map groups = {0};
    SCOPED(u64_map_free) struct u64_map sums = {0};
    uint64_t all_merged = 0;
    size_t merged_count = 0;
    for (int is_raw = 1; is_raw >= 0; is_raw--) {
        for (size_t i = 0; i < count; i++) {
            struct found_file *file = &profiles->items[order[i].value];
            uint64_t checksum = checksums[order[i].value];
            if (file->is_raw != is_raw || !checksum)
                continue;
            if (!is_raw && u64_map_find(&sums, checksum)) {
                file->path = NULL;
                continue;
            }
            TRY(note_sums(file, checksum, &groups, &sums));
            all_merged += is_raw ? 0 : checksum;
            merged_count += !is_raw;
        }
    }
    /* Copies may have lost their dates, so the total of all shards need not come last. */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct found_file file = profiles->items[i];
        if (file.path && !file.is_raw && merged_count > 2 && 2 * checksums[i] == all_merged)
            merged_count = 0;
        else if (file.path)
            profiles->items[kept++] = file;
    }
    profiles->count = kept;
    return NULL;
}

pk_error *drop_repeated_profiles(const pk_env *env, found_files *profiles)
{
    size_t raw = 0;
    for (size_t i = 0; i < profiles->count; i++)
        raw += profiles->items[i].is_raw;
    if (raw == profiles->count || profiles->count < 2)
        return NULL;
    AUTO_FREE uint64_t *checksums = NEW_ARRAY(uint64_t, profiles->count);
    TRY_ALLOC(checksums);
    struct checksumming job = {profiles, .checksums = checksums};
    pk_error *error = counts_reader_open(env, &job.reader);
    if (!error)
        error = parallel_for(env, profiles->count, take_checksum, &job);
    counts_reader_close(&job.reader);
    return error ? error : drop_by_checksums(profiles, checksums);
}

/* ---- The sum ---- */

void runs_free(struct runs *runs)
{
    pk_instr_free(runs->sum);
    vec_free(&runs->builds);
    u64_map_free(&runs->newest);
    u64_map_free(&runs->functions);
    *runs = (struct runs){0};
}

struct merging {
    struct runs *runs;
    const found_files *profiles;
    bool lacks_memory;
};

static void note_builds(void *user, const pk_input_outcome *outcome)
{
    struct merging *job = user;
    struct runs *runs = job->runs;
    runs->lacks_ids |= !outcome->skipped && !outcome->binary_id_count;
    for (size_t i = 0; i < outcome->binary_id_count; i++) {
        pk_bytes id = outcome->binary_ids[i];
        uint64_t hash = hash_build_id((struct str){(const char *)id.data, id.size});
        uint64_t *newest = u64_map_insert(&runs->newest, hash, 0);
        if (newest)
            *newest = MAX(*newest, job->profiles->items[outcome->index].modified);
        job->lacks_memory |=
            !newest || !vec_push(&runs->builds, (struct keyed){hash, outcome->index});
    }
}

pk_error *runs_merge(const pk_env *env, struct runs *runs, const found_files *profiles)
{
    runs_free(runs);
    AUTO_FREE pk_input *inputs = NEW_ZEROED(pk_input, profiles->count);
    TRY_ALLOC(inputs);
    for (size_t i = 0; i < profiles->count; i++)
        inputs[i].path = profiles->items[i].path;
    struct merging job = {runs, profiles, false};
    const pk_merge_events events = {.on_input = note_builds, .user = &job, .skip_totals = true};
    const pk_instr_merge_options options = PK_OPTIONS(pk_instr_merge_options, .events = &events);
    SCOPED(instr_merge_release) pk_instr_merge *merge = NULL;
    TRY(pk_instr_merge_new(env, &options, &merge));
    TRY(pk_instr_merge_add(merge, inputs, profiles->count));
    TRY_ALLOC(!job.lacks_memory);
    return pk_instr_merge_result(merge, &runs->sum);
}

/* ---- Whether a program ran ---- */

static pk_error *list_functions(struct runs *runs)
{
    const pk_instr_profile *sum = runs->sum;
    for (size_t i = runs->functions.entries.count ? sum->records.count : 0; i < sum->records.count;
         i++) {
        const struct instr_record *record = &sum->records.items[i];
        uint64_t key = names_key(&sum->dictionary->names, record->name);
        TRY_ALLOC(u64_map_insert(&runs->functions, hash_pair(key, record->hash), 0));
    }
    return NULL;
}

/* Each record starts with its function's key and hash. A linker may pad the section with zeros. */
static bool has_all_records(const struct runs *runs, struct str records, size_t size, bool swaps)
{
    size_t found = 0;
    for (size_t at = 0; at + size <= records.size; at += size) {
        uint64_t key = load_u64(records.data + at);
        uint64_t hash = load_u64(records.data + at + sizeof key);
        if (key && !u64_map_find(&runs->functions,
                                 swaps ? hash_pair(__builtin_bswap64(key), __builtin_bswap64(hash))
                                       : hash_pair(key, hash)))
            return false;
        found += key != 0;
    }
    return found != 0;
}

static pk_error *compare_records(struct runs *runs, const char *path, bool *has_run)
{
    SCOPED(object_close) struct object object = {0};
    SCOPED(arena_free) struct arena arena = {0};
    struct str records;
    TRY(object_open(&object, &(pk_input){.path = path}));
    TRY(object_read_role(&ONE_THREAD, &object, ROLE_DATA, &arena, &records));
    TRY(list_functions(runs));
    for (uint32_t version = NEWEST_RAW_VERSION; version >= OLDEST_RAW_VERSION && !*has_run;
         version--)
        *has_run = has_all_records(runs, records,
                                   raw_record_fields(version, object.is_64_bit ? 8 : 4).size,
                                   object.big_endian);
    return NULL;
}

pk_error *runs_include(struct runs *runs, const struct found_file *program, bool *has_run)
{
    *has_run =
        program->build_id.size && u64_map_find(&runs->newest, hash_build_id(program->build_id));
    if (*has_run || (program->build_id.size && !runs->lacks_ids))
        return NULL;
    /* An archive or a universal file may have run, for all that we can tell. */
    pk_error *error = compare_records(runs, program->path, has_run);
    if (error && error_is_shortage(error))
        return error;
    *has_run |= error != NULL;
    pk_error_free(error);
    return NULL;
}
