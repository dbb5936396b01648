/* The result of a merge: combine each name on all cores, in memory order, then sort. */
#include "ops/instr/merge.h"

#include "model/name_filter.h"
#include "ops/instr/losses.h"

enum {
    NAMES_PER_TASK = 4096,
    NAMES_WORTH_THREADS = 16384,
    PREFETCH_DISTANCE = 16,
    IN_TOTALS = MAX_WORKERS
};

/* Where a name's records are until they are sorted: with a worker, or IN_TOTALS. */
struct combined {
    uint32_t worker, first, count;
};

struct result_worker {
    struct combiner combiner;
    struct name_filter filter;
    bool has_filter;
    size_t names, filtered_out;
};

struct finishing {
    pk_instr_merge *merge;
    pk_instr_profile *result;
    const struct total *first_totals;
    size_t names_with_totals;
    struct new_names renaming;
    struct combined *combined;
    VEC(name_id) kept;
    uint32_t *task_starts; /* in the sorted records */
    PER_WORKER(struct result_worker) workers;
};

static pk_error *gather(const struct finishing *job, name_id name, struct combiner *combiner)
{
    const struct totals *totals = job->merge->totals;
    combiner->contributions.count = 0;
    for (name_id old = first_old_name(&job->renaming, name); old != NO_NAME;
         old = next_old_name(&job->renaming, old)) {
        if (old >= job->names_with_totals || !job->first_totals[old].counters)
            continue;
        for (const struct total *total = &job->first_totals[old]; total;
             total = totals_next(totals, old, total))
            TRY_ALLOC(vec_push(&combiner->contributions,
                               (struct contribution){total, total_record(total, old),
                                                     .values = totals_values(totals, old)}));
    }
    return NULL;
}

/* Most names have one total, which is their record as it stands. */
static bool is_final(const struct combiner *combiner, name_id name)
{
    const struct contribution *only = combiner->contributions.items;
    return combiner->contributions.count == 1 && only->record.name == name &&
           only->total->first_value == NO_INDEX && !only->total->overflowed;
}

static pk_error *combine_gathered(const struct finishing *job, name_id name, unsigned worker)
{
    struct combiner *combiner = &per_worker_at(&job->workers, worker)->combiner;
    bool wanted = !job->merge->options.sparse;
    if (is_final(combiner, name)) {
        job->combined[name] = (struct combined){
            IN_TOTALS, 0, wanted || instr_has_run(&combiner->contributions.items->record)};
        return NULL;
    }
    size_t first = combiner->records.count;
    TRY(combine_name(combiner, name));
    for (size_t record = first; !wanted && record < combiner->records.count; record++)
        wanted = instr_has_run(&combiner->records.items[record]);
    if (!wanted)
        combiner->records.count = first;
    job->combined[name] =
        (struct combined){worker, (uint32_t)first, (uint32_t)(combiner->records.count - first)};
    return NULL;
}

static pk_error *combine_names(void *context, size_t begin, size_t end, unsigned number)
{
    const struct finishing *job = context;
    const pk_instr_merge_options *options = &job->merge->options;
    struct result_worker *worker = per_worker_at(&job->workers, number);
    if (!worker->has_filter) {
        worker->has_filter = true;
        TRY(name_filter_init(&worker->filter, options->function, options->no_function));
    }
    for (name_id name = (name_id)begin; name < end; name++) {
        job->combined[name].count = 0;
        TRY(gather(job, name, &worker->combiner));
        if (!worker->combiner.contributions.count)
            continue;
        worker->names++;
        if (name_filter_keeps(&worker->filter, instr_name(job->result, name)))
            TRY(combine_gathered(job, name, number));
        else
            worker->filtered_out++;
    }
    return NULL;
}

/* The merge may go on adding to its totals. */
static pk_error *copy_total(const struct total *total, name_id name, struct arena *arena,
                            struct instr_record *to)
{
    struct total copy = *total;
    TRY_ALLOC(copy.counters =
                  arena_copy(arena, total->counters,
                             (total->counter_count * sizeof(uint64_t)) + total->bitmap_size));
    *to = total_record(&copy, name);
    return NULL;
}

static ALWAYS_INLINE void prefetch_after(const struct finishing *job, size_t position)
{
    if (position + PREFETCH_DISTANCE >= job->kept.count)
        return;
    const name_id *ahead = job->kept.items + position;
    size_t last_total = job->names_with_totals - 1;
    __builtin_prefetch(&job->combined[ahead[PREFETCH_DISTANCE]]);
    __builtin_prefetch(&job->first_totals[MIN(ahead[PREFETCH_DISTANCE], last_total)]);
    __builtin_prefetch(job->first_totals[MIN(ahead[PREFETCH_DISTANCE / 2], last_total)].counters);
}

static pk_error *place_records(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct finishing *job = context;
    struct instr_record *to = job->result->records.items + job->task_starts[begin / NAMES_PER_TASK];
    for (size_t i = begin; i < end; i++) {
        prefetch_after(job, i);
        name_id name = job->kept.items[i];
        struct combined place = job->combined[name];
        if (place.worker == IN_TOTALS)
            TRY(copy_total(&job->first_totals[name], name,
                           &per_worker_at(&job->workers, worker)->combiner.arena, to));
        else
            memcpy(to,
                   per_worker_at(&job->workers, place.worker)->combiner.records.items + place.first,
                   place.count * sizeof *to);
        to += place.count;
    }
    return NULL;
}

static pk_error *sort_records(struct finishing *job)
{
    const pk_env *env = &job->merge->env;
    const struct names *names = &job->merge->dictionary->names;
    TRY_ALLOC(vec_reserve(&job->kept, names_count(names)));
    for (name_id name = 0; name < names_count(names); name++)
        if (job->combined[name].count)
            job->kept.items[job->kept.count++] = name;
    TRY(sort_by_text(env, job->kept.items, job->kept.count, names->texts.items));
    TRY_ALLOC(job->task_starts = NEW_ARRAY(uint32_t, (job->kept.count / NAMES_PER_TASK) + 1));
    uint32_t total = 0;
    for (size_t i = 0; i < job->kept.count; i++) {
        if (i % NAMES_PER_TASK == 0)
            job->task_starts[i / NAMES_PER_TASK] = total;
        total += job->combined[job->kept.items[i]].count;
    }
    TRY_ALLOC(vec_reserve(&job->result->records, total));
    job->result->records.count = total;
    return parallel_ranges(threads_if(job->kept.count >= NAMES_WORTH_THREADS, env), job->kept.count,
                           NAMES_PER_TASK, place_records, job);
}

/* In order of name, since ids and workers depend on the schedule. */
static pk_error *report_losses(const struct finishing *job)
{
    AUTO_FREE VEC(struct loss) losses = {0};
    FOR_EACH_WORKER (worker, &job->workers)
        for (size_t i = 0; i < worker->combiner.losses.count; i++)
            TRY_ALLOC(vec_push(&losses, worker->combiner.losses.items[i]));
    AUTO_FREE struct str *names = NEW_ARRAY(struct str, losses.count);
    AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, losses.count);
    TRY_ALLOC(names && order);
    for (uint32_t i = 0; i < losses.count; i++) {
        names[i] = instr_name(job->result, losses.items[i].name);
        order[i] = i;
    }
    TRY(sort_by_text(&job->merge->env, order, losses.count, names));
    bool advised = false;
    for (size_t i = 0; i < losses.count; i++)
        TRY(report_loss(&job->merge->ledger, &losses.items[order[i]], &advised));
    return NULL;
}

static pk_error *report_filtering(const struct finishing *job)
{
    const pk_instr_merge_options *options = &job->merge->options;
    if (!(options->function && *options->function) &&
        !(options->no_function && *options->no_function))
        return NULL;
    size_t names = 0;
    size_t filtered_out = 0;
    FOR_EACH_WORKER (worker, &job->workers) {
        names += worker->names;
        filtered_out += worker->filtered_out;
    }
    return name_filter_report(&job->merge->env, filtered_out, names);
}

static pk_error *finish(struct finishing *job)
{
    pk_instr_merge *merge = job->merge;
    TRY(instr_profile_new(merge->dictionary, &job->result));
    TRY_ALLOC(per_worker_reserve(&job->workers, &merge->env));
    FOR_EACH_WORKER (worker, &job->workers)
        worker->combiner = (struct combiner){.renaming = &job->renaming,
                                             .prefers_more_counters = merge->prefers_more_counters};
    TRY(layout_cache_flush(&merge->layouts, merge->totals));
    job->first_totals = totals_by_name(merge->totals, &job->names_with_totals);
    if (merge->options.renames)
        TRY(new_names_build(&merge->env, &job->renaming, merge->options.renames,
                            merge->dictionary));
    size_t name_count = names_count(&merge->dictionary->names);
    TRY_ALLOC(job->combined = NEW_ARRAY(struct combined, name_count));
    TRY(parallel_ranges(&merge->env, name_count, NAMES_PER_TASK, combine_names, job));
    TRY(sort_records(job));
    TRY(report_losses(job));
    TRY(report_filtering(job));
    TRY(ledger_copy_to(&merge->ledger, job->result));
    job->result->is_merged = true;
    rename_all_but_records(&job->renaming, job->result);
    return NULL;
}

pk_error *pk_instr_merge_result(pk_instr_merge *merge, pk_instr_profile **profile)
{
    *profile = NULL;
    TRY(merge_check_usable(merge));
    struct finishing job = {.merge = merge};
    pk_error *error = finish(&job);
    FOR_EACH_WORKER (worker, &job.workers) {
        arena_adopt(&job.result->arena, &worker->combiner.arena);
        combiner_free(&worker->combiner);
        name_filter_free(&worker->filter);
    }
    per_worker_free(&job.workers, (void));
    free(job.combined);
    free(job.task_starts);
    vec_free(&job.kept);
    new_names_free(&job.renaming);
    merge->failed = error != NULL;
    if (error)
        pk_instr_free(job.result);
    else
        *profile = job.result;
    return error;
}
