/*
 * Reading inputs into a merge. Each thread takes an input, reads and checks it to its end, and only
 * then adds it, so a bad input adds nothing. Runs of a known layout go to the layout cache, other
 * records and all values to the totals, and whatever depends on order to the ledger.
 */
#include "ops/instr/merge.h"

#include "formats/identify.h"
#include "formats/instr/read.h"
#include "model/name_filter.h"

enum {
    DEFAULT_MAX_TRACES = 100,
    DEFAULT_MAX_TRACE_LENGTH = 10000,
    LARGEST_BATCH = 16,
    FILES_WORTH_A_LAYOUT = 4,
    RECORDS_PER_TASK = 16384
};

static pk_error *start(pk_instr_merge *merge, const pk_instr_merge_options *given)
{
    const pk_instr_merge_options *options = &merge->options;
    TRY_ALLOC(per_worker_reserve(&merge->workers, &merge->env));
    merge->layouts = (struct layout_cache){
        .env = &merge->env, .workers = merge->workers.count, .memory = &merge->memory};
    merge->ledger = (struct ledger){.env = &merge->env, .options = options};
    TRY(OPTIONS_LOAD(&merge->options, given));
    SCOPED(name_filter_free) struct name_filter checked_early = {0};
    TRY(name_filter_init(&checked_early, options->function, options->no_function));
    TRY_ALLOC(merge->ledger.dictionary = merge->dictionary = dictionary_new());
    TRY_ALLOC(merge->ledger.totals = merge->totals = totals_new(merge->dictionary));
    merge->ledger.reservoir.capacity =
        options->has_max_traces ? options->max_traces : DEFAULT_MAX_TRACES;
    merge->ledger.reservoir.max_length =
        options->has_max_trace_length ? options->max_trace_length : DEFAULT_MAX_TRACE_LENGTH;
    for (unsigned i = 0; i < merge->workers.count; i++)
        *per_worker_at(&merge->workers, i) = (struct merge_worker){
            .layouts = {.cache = &merge->layouts, .worker = i},
            .reader = {.dictionary = merge->dictionary,
                       .correlator = options->correlator,
                       .name_cache = &merge->names,
                       .tolerates_impossible_counts = options->failure_mode == PK_FAIL_NEVER}};
    return memprof_merge_new(&merge->env, options->memprof, &merge->ledger.memprof);
}

pk_error *pk_instr_merge_new(const pk_env *env, const pk_instr_merge_options *options,
                             pk_instr_merge **merge)
{
    TRY_ALLOC(*merge = NEW_ZEROED(pk_instr_merge, 1));
    (*merge)->env = env ? *env : (pk_env){0};
    (*merge)->env.threads = parallel_workers(env);
    pk_error *error = start(*merge, options);
    if (error) {
        pk_instr_merge_free(*merge);
        *merge = NULL;
    }
    return error;
}

static void drop_scratch(struct merge_worker *worker)
{
    raw_reader_free(&worker->reader);
    raw_runs_free(&worker->runs);
    pk_instr_free(worker->input);
    worker->input = NULL;
}

static void worker_free(struct merge_worker *worker)
{
    drop_scratch(worker);
    vec_free(&worker->layouts.held);
}

void pk_instr_merge_free(pk_instr_merge *merge)
{
    if (!merge)
        return;
    per_worker_free(&merge->workers, worker_free);
    name_cache_free(&merge->names);
    totals_free(merge->totals);
    layout_cache_free(&merge->layouts);
    ledger_free(&merge->ledger);
    dictionary_release(merge->dictionary);
    free(merge);
}

pk_error *merge_check_usable(const pk_instr_merge *merge)
{
    return merge->failed
               ? error_new(PK_INVALID_ARGUMENT, "the merge has failed, and can only be freed")
               : NULL;
}

/* One input on its way in. */
struct intake {
    pk_instr_merge *merge;
    const pk_env *env; /* its share of the threads */
    struct merge_worker *worker;
    struct receipt *receipt;
    uint32_t number;
    uint64_t reserved; /* of the memory budget */
    bool has_many_inputs;
};

static bool wants_totals(const struct intake *intake)
{
    return intake->merge->options.events && !intake->merge->options.events->skip_totals;
}

static void account_for(const struct intake *intake, const struct instr_record *record)
{
    pk_input_outcome *outcome = &intake->receipt->outcome;
    outcome->total_count = saturating_add(outcome->total_count, instr_record_total(record));
}

struct record_adding {
    const struct intake *intake;
    const struct instr_record *records;
};

static pk_error *add_record_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct record_adding *job = context;
    uint64_t weight = job->intake->receipt->outcome.weight;
    SCOPED(adder_close) struct adder adder = {0};
    TRY(adder_open(&adder, job->intake->merge->totals));
    for (size_t i = begin; i < end; i++) {
        const struct instr_record *record = &job->records[i];
        TRY(adder_add_counts(&adder, record, weight, origin_of(job->intake->number, (uint32_t)i)));
        if (record->value_count)
            TRY(adder_add_values(&adder, record, weight));
    }
    return NULL;
}

static pk_error *add_records(const struct intake *intake, const pk_instr_profile *profile)
{
    const struct instr_record *records = profile->records.items;
    intake->receipt->has_functions = profile->records.count;
    for (size_t i = 0; i < profile->records.count; i++) {
        if (records[i].value_count)
            TRY(receipt_note_values(intake->receipt, &records[i]));
        if (wants_totals(intake))
            account_for(intake, &records[i]);
    }
    return parallel_ranges(intake->env, profile->records.count, RECORDS_PER_TASK, add_record_range,
                           &(struct record_adding){intake, records});
}

static struct instr_record with_values(struct instr_record record, const struct raw_values *list)
{
    record.values = list->items;
    record.value_count = list->count;
    return record;
}

static pk_error *add_run_values(const struct intake *intake, const struct raw_run *run,
                                uint64_t *counters)
{
    SCOPED(adder_close) struct adder adder = {0};
    TRY(adder_open(&adder, intake->merge->totals));
    for (const struct raw_values *list = run->values; list < run->values + run->value_list_count;
         list++) {
        struct instr_record record = with_values(
            raw_function_record(&run->layout->functions[list->function], counters, run->bitmap),
            list);
        TRY(adder_add_values(&adder, &record, intake->receipt->outcome.weight));
        TRY(receipt_note_values(intake->receipt, &record));
    }
    return NULL;
}

/* Adds the runs record by record, without the functions that have an impossible count. */
static pk_error *add_sound_functions(const struct intake *intake, const struct raw_runs *runs)
{
    struct receipt *receipt = intake->receipt;
    pk_instr_profile *profile = intake->worker->input;
    size_t damaged = 0;
    for (const struct raw_run *run = runs->runs.items; run < runs->runs.items + runs->runs.count;
         run++) {
        uint64_t *counters = runs->counters.items + run->first_counter;
        for (size_t i = 0, next_list = 0; i < run->layout->function_count; i++) {
            const struct raw_function *function = &run->layout->functions[i];
            struct instr_record record = raw_function_record(function, counters, run->bitmap);
            if (next_list < run->value_list_count && run->values[next_list].function == i)
                record = with_values(record, &run->values[next_list++]);
            pk_error *damage = raw_check_counts(profile->dictionary, run, function, counters);
            if (!damage) {
                TRY_ALLOC(vec_push(&profile->records, record));
            } else if (damaged++) {
                pk_error_free(damage);
            } else {
                receipt->damage = damage;
                receipt->first_damaged = function->name;
            }
        }
    }
    receipt->damage = error_as_loss(
        damaged > 1 ? error_remedy(receipt->damage,
                                   "that function and %zu more like it are left out of this input",
                                   damaged - 1)
                    : error_remedy(receipt->damage, "that function is left out of this input"));
    return add_records(intake, profile);
}

static pk_error *add_runs(const struct intake *intake, const struct raw_runs *runs)
{
    for (size_t i = 0; i < runs->runs.count; i++)
        if (runs->runs.items[i].has_impossible_count)
            return add_sound_functions(intake, runs);
    uint32_t position = 0;
    intake->receipt->has_functions = runs->runs.count;
    for (const struct raw_run *run = runs->runs.items;
         run && run < runs->runs.items + runs->runs.count; run++) {
        const struct raw_function *functions = run->layout->functions;
        uint64_t *counters = runs->counters.items + run->first_counter;
        if (run->value_list_count)
            TRY(add_run_values(intake, run, counters));
        for (size_t i = 0; wants_totals(intake) && i < run->layout->function_count; i++) {
            struct instr_record record = raw_function_record(&functions[i], counters, run->bitmap);
            account_for(intake, &record);
        }
        TRY(layout_cache_add(&intake->worker->layouts, run, counters,
                             intake->receipt->outcome.weight, origin_of(intake->number, position)));
        position += (uint32_t)run->layout->function_count;
    }
    return NULL;
}

/* Reads and checks all of an input, and adds none of it. It ends up as runs, or else as records. */
static pk_error *read_input(const struct intake *intake, struct input_file *infile)
{
    struct merge_worker *worker = intake->worker;
    pk_instr_profile *profile = worker->input;
    worker->runs.runs.count = worker->runs.counters.count = 0;
    if (is_raw_profile(input_file_head(infile)))
        return raw_read_runs(
            &worker->reader, infile,
            (struct raw_hooks){.find_layout = layout_cache_find, .context = &worker->layouts},
            &worker->runs, profile);
    pk_kind kind;
    uint64_t heap_section = 0;
    TRY(identify_input(infile, &kind));
    intake->receipt->is_other_kind = kind == PK_KIND_SAMPLE;
    if (kind == PK_KIND_MEMPROF) {
        profile->flags = PK_INSTR_MEMPROF;
        profile->versions = version_range_of(profile);
    } else {
        enum instr_format format;
        TRY(instr_format_of(infile, kind, &format));
        TRY(format == INSTR_INDEXED && intake->has_many_inputs
                ? layout_cache_read_indexed(&worker->layouts, &worker->reader, infile,
                                            &worker->runs, profile, &heap_section)
                : instr_read(intake->env, infile, format, profile, &heap_section));
    }
    return profile->flags & PK_INSTR_MEMPROF
               ? memprof_merge_read(intake->env, intake->merge->ledger.memprof, infile,
                                    heap_section, &profile->memprof)
               : NULL;
}

static pk_error *take_input(struct intake *intake, const pk_input *input)
{
    struct merge_worker *worker = intake->worker;
    struct receipt *receipt = intake->receipt;
    if (worker->input)
        instr_profile_reset(worker->input);
    else
        TRY(instr_profile_new(intake->merge->dictionary, &worker->input));
    SCOPED(input_file_close) struct input_file infile = {0};
    pk_error *error = input_file_open(&infile, input);
    if (!error) {
        intake->reserved =
            budget_reserve_to_read(&intake->merge->memory, intake->reserved, infile.size);
        error = read_input(intake, &infile);
    }
    if (error && error_is_shortage(error))
        return error;
    if ((receipt->skipped = error))
        return NULL;
    pk_instr_profile *profile = worker->input;
    TRY(receipt_fill(receipt, profile, intake->merge->options.keep_vtable_names));
    if (profile->format == INSTR_BUILT)
        memprof_describe(profile->memprof, &infile, &receipt->outcome);
    receipt->rest->memprof = profile->memprof;
    profile->memprof = NULL;
    return worker->runs.runs.count ? add_runs(intake, &worker->runs) : add_records(intake, profile);
}

struct adding {
    pk_instr_merge *merge;
    const pk_input *inputs;
    size_t count;
    uint32_t first_number;
    pk_env env_per_input, env_for_reader;
    VEC(size_t) batch_starts; /* and the end of the last */
};

static pk_error *hand_in(const struct intake *intake, pk_error *error)
{
    if (!error)
        return ledger_hand_in(&intake->merge->ledger, intake->receipt);
    receipt_delete(intake->receipt);
    return error;
}

static struct receipt *new_receipt(size_t index, uint64_t weight)
{
    struct receipt *receipt = NEW_ZEROED(struct receipt, 1);
    if (receipt)
        receipt->outcome = (pk_input_outcome){.index = index, .weight = MAX(weight, 1)};
    return receipt;
}

static pk_error *add_input(const struct adding *job, size_t index, unsigned number)
{
    pk_instr_merge *merge = job->merge;
    struct merge_worker *worker = per_worker_at(&merge->workers, number);
    TRY(check_cancelled(&merge->env));
    worker->reader.env = &job->env_for_reader;
    struct intake intake = {merge,
                            &job->env_per_input,
                            worker,
                            new_receipt(index, job->inputs[index].weight),
                            .number = job->first_number + (uint32_t)index,
                            .has_many_inputs = job->count >= FILES_WORTH_A_LAYOUT};
    TRY_ALLOC(intake.receipt);
    intake.reserved = budget_reserve_to_open(&merge->memory);
    pk_error *error = take_input(&intake, &job->inputs[index]);
    if (!error)
        error = layout_cache_let_go(&worker->layouts, merge->totals);
    /* Scratch memory is kept for the next input only if every thread could keep as much. */
    if (!budget_allows(&merge->memory, intake.reserved * merge->workers.count, intake.reserved))
        drop_scratch(worker);
    budget_release(&merge->memory, intake.reserved);
    return hand_in(&intake, error);
}

static pk_error *add_batch(void *context, size_t batch, unsigned worker)
{
    const struct adding *job = context;
    for (size_t i = job->batch_starts.items[batch]; i < job->batch_starts.items[batch + 1]; i++)
        TRY(add_input(job, i, worker));
    return NULL;
}

/*
 * Neighbouring inputs tend to be runs of one binary, and threads that shared them would wait for
 * each other's decoding. Batches shrink towards the end, so that all threads finish together.
 */
static pk_error *add_in_batches(struct adding *job)
{
    size_t count = job->count;
    for (size_t start = 0; start < count;) {
        TRY_ALLOC(vec_push(&job->batch_starts, start));
        start +=
            MIN(((count - start) / (3 * (size_t)job->merge->workers.count)) + 1, LARGEST_BATCH);
    }
    TRY_ALLOC(vec_push(&job->batch_starts, count));
    return parallel_for(&job->merge->env, job->batch_starts.count - 1, add_batch, job);
}

static pk_error *end_call(pk_instr_merge *merge, pk_error *error)
{
    FOR_EACH_WORKER (worker, &merge->workers)
        drop_scratch(worker);
    error = ledger_close(&merge->ledger, error);
    merge->failed = error != NULL;
    return error;
}

pk_error *pk_instr_merge_add(pk_instr_merge *merge, const pk_input *inputs, size_t count)
{
    TRY(merge_check_usable(merge));
    struct adding job = {merge,      inputs, count, 0, threads_for_each(count, &merge->env),
                         merge->env, {0}};
    /* A correlator may warn, one program at a time. */
    job.env_for_reader.threads = job.env_per_input.threads;
    pk_error *error = ledger_open(&merge->ledger, inputs, count, &job.first_number);
    if (!error)
        error = add_in_batches(&job);
    vec_free(&job.batch_starts);
    return end_call(merge, error);
}

/* The records with this merge's name ids. They borrow all else from the profile. */
static pk_error *take_profile(const struct intake *intake, const pk_instr_profile *profile)
{
    struct dictionary *dictionary = intake->merge->dictionary;
    const struct names *names = &profile->dictionary->names;
    size_t name_count = names_count(names);
    size_t added = instr_added_count(profile);
    size_t first_added = profile->records.count - added;
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, name_count + added);
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, added);
    TRY_ALLOC(ids && keys);
    struct arena nothing = {0};
    struct arena *owner = intake->merge->borrows_names ? &nothing : NULL;
    struct name_batch batch = {names->texts.items, names->keys.items, ids, name_count};
    if (dictionary_find(dictionary, batch))
        TRY(dictionary_add(dictionary, batch, owner));
    if (added)
        TRY(dictionary_intern(intake->env, dictionary, profile->added->texts.items, added, owner,
                              keys, ids + name_count));

    pk_instr_profile view = *profile;
    AUTO_FREE struct instr_record *records = view.records.items =
        NEW_ARRAY(struct instr_record, profile->records.count);
    AUTO_FREE name_id *vtable_names = view.vtable_names.items =
        NEW_ARRAY(name_id, profile->vtable_names.count);
    TRY_ALLOC(records && vtable_names);
    for (size_t i = 0; i < profile->records.count; i++) {
        records[i] = profile->records.items[i];
        records[i].name = ids[i < first_added ? records[i].name : name_count + i - first_added];
    }
    for (size_t i = 0; i < profile->vtable_names.count; i++)
        vtable_names[i] = ids[profile->vtable_names.items[i]];
    view.dictionary = dictionary;
    /* A profile that was read or merged keeps its range, but may lack room for what was added. */
    if (!profile->is_merged && (profile->format == INSTR_BUILT || added)) {
        struct version_range versions = version_range_of(&view);
        if (profile->format != INSTR_BUILT)
            versions = (struct version_range){.needed = versions.needed};
        version_range_combine(&view.versions, &versions);
    }
    TRY(receipt_fill(intake->receipt, &view, intake->merge->options.keep_vtable_names));
    if (profile->memprof)
        TRY(memprof_copy(profile->memprof, &intake->receipt->rest->memprof));
    return add_records(intake, &view);
}

pk_error *pk_instr_merge_add_profile(pk_instr_merge *merge, const pk_instr_profile *profile,
                                     uint64_t weight)
{
    TRY(merge_check_usable(merge));
    struct intake intake = {
        .merge = merge, .env = &merge->env, .worker = per_worker_at(&merge->workers, 0)};
    pk_error *error = ledger_open(&merge->ledger, &(pk_input){0}, 1, &intake.number);
    if (!error)
        error = (intake.receipt = new_receipt(0, weight))
                    ? hand_in(&intake, take_profile(&intake, profile))
                    : error_no_memory();
    return end_call(merge, error);
}
