/* The result of a merge: choose and sort the names, then combine each on all cores. */
#include "ops/instr/merge.h"

#include "base/md5.h"
#include "base/parallel.h"
#include "model/name_filter.h"
#include "model/name_map.h"
#include "ops/instr/losses.h"

enum { NAMES_PER_TASK = 2048, PREFETCH_DISTANCE = 8 };

enum name_fate { UNUSED, FILTERED_OUT, NEVER_RAN, KEPT };

struct result_worker {
    struct combiner combiner;
    struct name_filter filter;
    bool has_filter;
    char keep_off_the_next_cache_line[64];
};

struct finishing {
    pk_instr_merge *merge;
    pk_instr_profile *result;
    VEC(const struct totals *) sources;
    size_t name_count;
    /* With renames: the old names that now go by each name, as linked lists. */
    name_id *first_old, *next_old;
    struct u64_map renamed_keys;
    uint8_t *fates;
    VEC(name_id) kept;
    struct result_worker *workers;
    bool advised;
};

static pk_error *apply_renames(struct finishing *job)
{
    struct dictionary *dictionary = job->merge->dictionary;
    size_t old_count = names_count(&dictionary->names);
    job->first_old = NEW_ARRAY(name_id, 2 * old_count);
    job->next_old = NEW_ARRAY(name_id, old_count);
    TRY_ALLOC(job->first_old && job->next_old);
    memset(job->first_old, 0xff, 2 * old_count * sizeof(name_id));
    for (name_id old = 0; old < old_count; old++) {
        struct str text = names_text(&dictionary->names, old);
        struct str renamed =
            name_map_apply(job->merge->options.renames, text, names_key(&dictionary->names, old));
        name_id name = old;
        if (renamed.data != text.data && renamed.size)
            TRY(names_intern(&dictionary->names, renamed, md5_key(renamed), &dictionary->arena,
                             &name));
        job->next_old[old] = job->first_old[name];
        job->first_old[name] = old;
    }
    /* A call target may be known by its key alone, so keys come from the map and not from above. */
    const pk_name_map *map = job->merge->options.renames;
    for (name_id i = 0; i < names_count(&map->old_names); i++)
        TRY_ALLOC(u64_map_insert(&job->renamed_keys, names_key(&map->old_names, i),
                                 md5_key(map->new_names.items[i])));
    return NULL;
}

static pk_error *gather(const struct finishing *job, name_id name, struct combiner *combiner)
{
    combiner->contributions.count = 0;
    for (name_id old = job->first_old ? job->first_old[name] : name; old != NO_NAME;
         old = job->first_old ? job->next_old[old] : NO_NAME) {
        for (size_t i = 0; i < job->sources.count; i++) {
            const struct totals *totals = job->sources.items[i];
            uint32_t entry =
                old < totals->first_of_name.count ? totals->first_of_name.items[old] : NO_INDEX;
            for (; entry != NO_INDEX; entry = totals->entries.items[entry].next_of_name)
                TRY_ALLOC(
                    vec_push(&combiner->contributions,
                             (struct contribution){&totals->entries.items[entry], totals, 0}));
        }
    }
    return NULL;
}

static bool has_run(const struct instr_record *record)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < record->counter_count; i++)
        bits |= record->counters[i];
    for (size_t i = 0; i < record->bitmap_size; i++)
        bits |= record->bitmap[i];
    return bits != 0;
}

/* Dropping a name here saves sorting it. One with a conflict stays, to be warned of. */
static bool surely_never_ran(const struct combiner *combiner)
{
    const struct contribution *items = combiner->contributions.items;
    for (size_t i = 0; i < combiner->contributions.count; i++)
        if (has_run(&items[i].total->record) ||
            !shapes_equal(&items[i].total->record, &items[0].total->record))
            return false;
    return true;
}

static pk_error *judge_names(void *context, size_t begin, size_t end, unsigned number)
{
    const struct finishing *job = context;
    const pk_instr_merge_options *options = &job->merge->options;
    struct result_worker *worker = &job->workers[number];
    if (!worker->has_filter)
        TRY(name_filter_init(&worker->filter, options->function, options->no_function));
    worker->has_filter = true;
    for (name_id name = (name_id)begin; name < end; name++) {
        TRY(gather(job, name, &worker->combiner));
        if (!worker->combiner.contributions.count)
            job->fates[name] = UNUSED;
        else if (!name_filter_keeps(&worker->filter, instr_name(job->result, name)))
            job->fates[name] = FILTERED_OUT;
        else
            job->fates[name] =
                options->sparse && surely_never_ran(&worker->combiner) ? NEVER_RAN : KEPT;
    }
    return NULL;
}

static void prefetch_after(const struct finishing *job, size_t position)
{
    if (position + (3 * PREFETCH_DISTANCE) >= job->kept.count)
        return;
    const name_id *ahead = job->kept.items + position;
    const struct totals *totals = job->sources.items[0];
    const uint32_t *first = totals->first_of_name.items;
    size_t known = totals->first_of_name.count;
    if (ahead[2 * PREFETCH_DISTANCE] < known && first[ahead[2 * PREFETCH_DISTANCE]] != NO_INDEX)
        __builtin_prefetch(&totals->entries.items[first[ahead[2 * PREFETCH_DISTANCE]]]);
    if (ahead[PREFETCH_DISTANCE] < known && first[ahead[PREFETCH_DISTANCE]] != NO_INDEX)
        __builtin_prefetch(totals->entries.items[first[ahead[PREFETCH_DISTANCE]]].record.counters);
}

static pk_error *combine_names(void *context, size_t task, unsigned number)
{
    const struct finishing *job = context;
    struct combiner *combiner = &job->workers[number].combiner;
    combiner->records.count = combiner->losses.count = 0;
    for (size_t i = task * NAMES_PER_TASK; i < MIN((task + 1) * NAMES_PER_TASK, job->kept.count);
         i++) {
        size_t first = combiner->records.count;
        prefetch_after(job, i);
        TRY(gather(job, job->kept.items[i], combiner));
        TRY(combine_name(combiner, job->kept.items[i]));
        bool wanted = !job->merge->options.sparse;
        for (size_t record = first; !wanted && record < combiner->records.count; record++)
            wanted = has_run(&combiner->records.items[record]);
        if (!wanted)
            combiner->records.count = first;
    }
    return NULL;
}

static pk_error *deliver_names(void *context, size_t task, unsigned number)
{
    struct finishing *job = context;
    const struct combiner *combiner = &job->workers[number].combiner;
    pk_instr_profile *result = job->result;
    TRY_ALLOC(vec_reserve(&result->records, combiner->records.count));
    copy_bytes(result->records.items + result->records.count, combiner->records.items,
               combiner->records.count * sizeof(struct instr_record));
    result->records.count += combiner->records.count;
    for (size_t i = 0; i < combiner->losses.count; i++)
        TRY(report_loss(&job->merge->ledger, &combiner->losses.items[i], &job->advised));
    return NULL;
}

static pk_error *list_sources(struct finishing *job)
{
    pk_instr_merge *merge = job->merge;
    struct totals *totals[MAX_WORKERS];
    for (unsigned i = 0; i < merge->worker_count; i++)
        totals[i] = &merge->workers[i].totals;
    TRY(layout_cache_flush(&merge->env, &merge->layouts, totals));
    for (unsigned i = 0; i < merge->worker_count; i++)
        if (totals[i]->entries.count)
            TRY_ALLOC(vec_push(&job->sources, totals[i]));
    if (merge->ledger.unknown_targets.entries.count)
        TRY_ALLOC(vec_push(&job->sources, &merge->ledger.unknown_targets));
    return NULL;
}

static pk_error *build_records(struct finishing *job)
{
    const pk_env *env = &job->merge->env;
    const struct names *names = &job->merge->dictionary->names;
    job->name_count = names_count(names);
    TRY_ALLOC((job->fates = NEW_ARRAY(uint8_t, job->name_count)) &&
              vec_reserve(&job->kept, job->name_count));
    TRY(parallel_ranges(env, job->name_count, 4 * NAMES_PER_TASK, judge_names, job));
    size_t with_fate[KEPT + 1] = {0};
    for (name_id name = 0; name < job->name_count; name++) {
        with_fate[job->fates[name]]++;
        if (job->fates[name] == KEPT)
            job->kept.items[job->kept.count++] = name;
    }
    TRY(sort_by_text(env, job->kept.items, job->kept.count, names->texts.items));
    TRY_ALLOC(vec_reserve(&job->result->records, job->kept.count + (job->kept.count / 8)));
    TRY(parallel_pipeline(env, (job->kept.count + NAMES_PER_TASK - 1) / NAMES_PER_TASK,
                          combine_names, deliver_names, job));
    const pk_instr_merge_options *options = &job->merge->options;
    if ((options->function && *options->function) ||
        (options->no_function && *options->no_function))
        return warn(env,
                    error_new(PK_INFO, "%zu of %zu functions in the original profile are filtered.",
                              with_fate[FILTERED_OUT], job->name_count - with_fate[UNUSED]));
    return NULL;
}

static void rename_the_rest(const struct finishing *job)
{
    pk_instr_profile *result = job->result;
    for (size_t t = 0; t < result->traces.count; t++) {
        for (uint64_t *key = result->traces.items[t].keys;
             key < result->traces.items[t].keys + result->traces.items[t].count; key++) {
            const uint64_t *renamed = u64_map_find(&job->renamed_keys, *key);
            *key = renamed ? *renamed : *key;
        }
    }
    const struct names *names = &result->dictionary->names;
    for (size_t i = 0; i < result->vtable_names.count; i++) {
        const uint64_t *renamed =
            u64_map_find(&job->renamed_keys, names_key(names, result->vtable_names.items[i]));
        if (renamed && names_find_key(names, *renamed) != NO_NAME)
            result->vtable_names.items[i] = names_find_key(names, *renamed);
    }
}

static pk_error *finish(struct finishing *job)
{
    pk_instr_merge *merge = job->merge;
    TRY(instr_profile_new(merge->dictionary, &job->result));
    TRY_ALLOC(job->workers = NEW_ZEROED(struct result_worker, merge->worker_count));
    for (unsigned i = 0; i < merge->worker_count; i++)
        job->workers[i].combiner.renamed_keys = &job->renamed_keys;
    TRY(list_sources(job));
    if (merge->options.renames)
        TRY(apply_renames(job));
    TRY(build_records(job));
    TRY(ledger_copy_to(&merge->ledger, job->result));
    job->result->is_merged = true;
    rename_the_rest(job);
    return NULL;
}

pk_error *pk_instr_merge_result(pk_instr_merge *merge, pk_instr_profile **profile)
{
    *profile = NULL;
    TRY(merge_check_usable(merge));
    struct finishing job = {.merge = merge};
    pk_error *error = finish(&job);
    for (unsigned i = 0; job.workers && i < merge->worker_count; i++) {
        arena_adopt(&job.result->arena, &job.workers[i].combiner.arena);
        combiner_free(&job.workers[i].combiner);
        name_filter_free(&job.workers[i].filter);
    }
    free(job.workers);
    free(job.fates);
    free(job.first_old);
    free(job.next_old);
    vec_free(&job.kept);
    vec_free(&job.sources);
    u64_map_free(&job.renamed_keys);
    merge->failed = error != NULL;
    if (error)
        pk_instr_free(job.result);
    else
        *profile = job.result;
    return error;
}
