#include "ops/cov_report/load/counts.h"

pk_error *counts_reader_open(const pk_env *env, struct counts_reader *reader)
{
    TRY_ALLOC((reader->dictionary = dictionary_new()) && per_worker_reserve(&reader->workers, env));
    reader->layouts.workers = reader->workers.count;
    reader->layouts.memory = &reader->memory;
    for (unsigned i = 0; i < reader->workers.count; i++) {
        struct counts_worker *worker = per_worker_at(&reader->workers, i);
        worker->layouts = (struct layout_user){.cache = &reader->layouts, .worker = i};
        worker->reader = (struct raw_reader){
            .env = &ONE_THREAD, .dictionary = reader->dictionary, .name_cache = &reader->names};
        TRY(instr_profile_new(reader->dictionary, &worker->scratch));
    }
    return NULL;
}

static void worker_free(struct counts_worker *worker)
{
    raw_reader_free(&worker->reader);
    raw_runs_free(&worker->runs);
    pk_instr_free(worker->scratch);
    vec_free(&worker->layouts.held);
}

void counts_reader_close(struct counts_reader *reader)
{
    per_worker_free(&reader->workers, worker_free);
    name_cache_free(&reader->names);
    layout_cache_free(&reader->layouts);
    dictionary_release(reader->dictionary);
}

static bool has_count(const uint64_t *counters, size_t count)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= counters[i];
    return any != 0;
}

static pk_error *visit_raw(struct counts_worker *worker, const struct input_file *infile,
                           counts_visitor *visit, void *context)
{
    instr_profile_reset(worker->scratch);
    const struct raw_hooks hooks = {.find_layout = layout_cache_find, .context = &worker->layouts};
    TRY(raw_read_runs(&worker->reader, infile, hooks, &worker->runs, worker->scratch));
    for (size_t i = 0; i < worker->runs.runs.count; i++) {
        const struct raw_run *run = &worker->runs.runs.items[i];
        uint64_t *counters = worker->runs.counters.items + run->first_counter;
        const struct raw_function *function = run->layout->functions;
        for (size_t left = run->layout->function_count; left--; function++) {
            if (!has_count(counters + function->first_counter, function->counter_count))
                continue;
            struct instr_record record = raw_function_record(function, counters, run->bitmap);
            TRY(visit(context, function->key, &record));
        }
    }
    return NULL;
}

pk_error *read_counts(struct counts_reader *reader, unsigned worker, const char *path,
                      counts_visitor *visit, void *context)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    TRY(input_file_open(&infile, &(pk_input){.path = path}));
    if (is_raw_profile(input_file_head(&infile))) {
        struct counts_worker *own = per_worker_at(&reader->workers, worker);
        TRY(error_in_file(visit_raw(own, &infile, visit, context), path));
        /* The layouts hold no sums, so there are no totals to move them to. */
        return layout_cache_let_go(&own->layouts, NULL);
    }
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_load(&ONE_THREAD, &(pk_input){.path = path}, &profile));
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        if (has_count(record->counters, record->counter_count))
            TRY(visit(context, names_key(&profile->dictionary->names, record->name), record));
    }
    return NULL;
}
