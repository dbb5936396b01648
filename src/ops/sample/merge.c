/*
 * Merging sample profiles. A batch of inputs is read to its end, added to the sum and dropped. A
 * large input is a batch of its own and is read on all cores; small ones are read side by side.
 */
#include "formats/sample/read.h"
#include "model/name_map.h"
#include "model/sample/sum.h"
#include "model/sample/transform.h"
#include "ops/failure_policy.h"
#include "ops/sample/merge_aliases.h"
#include "ops/sample/merge_losses.h"

enum {
    SYMBOLS_PER_TASK = 8192,
    LARGE_INPUT = 512 << 10,
    BATCH_BYTES_PER_WORKER = 1 << 20,
    BATCH_INPUTS_PER_WORKER = 256
};

struct batched_input {
    size_t input;
    struct sample_reading reading;
    pk_error *error;
};

struct merger {
    pk_env env;
    const pk_input *inputs;
    size_t input_count;
    struct failure_policy policy;
    pk_sample_read_options options;
    struct name_pool *names, *symbols;
    sample_texts own_names; /* of an input that is alone, and so is adopted */
    struct sample_sum sum;
    struct aliases aliases;
    const char *first_path; /* of an input with functions */

    VEC(struct batched_input) batch;
    VEC(struct sample_addend) addends;
    sample_workers scratch;
};

static void end_batch(struct merger *merger)
{
    for (size_t i = 0; i < merger->batch.count; i++) {
        sample_reading_free(&merger->batch.items[i].reading);
        pk_error_free(merger->batch.items[i].error);
    }
    merger->batch.count = merger->addends.count = 0;
    FOR_EACH_WORKER (work, &merger->scratch) {
        arena_reset(&work->arena);
        work->flags = 0;
    }
}

static void free_merger(struct merger *merger)
{
    end_batch(merger);
    vec_free(&merger->batch);
    vec_free(&merger->addends);
    vec_free(&merger->own_names);
    sample_workers_free(&merger->scratch);
    name_pool_free(merger->names);
    name_pool_free(merger->symbols);
    pk_sample_free(merger->sum.profile);
    sample_sum_free(&merger->sum);
    aliases_free(&merger->aliases);
}

static const char *path_of(const struct merger *merger, size_t input)
{
    return sample_input_path(&merger->inputs[input]);
}

static uint64_t weight_of(const struct merger *merger, size_t input)
{
    return MAX(merger->inputs[input].weight, 1);
}

static uint64_t stored_size(const pk_input *input)
{
    struct os_status status;
    if (input->data || !input->path)
        return input->size;
    return os_stat(input->path, &status) ? 0 : status.size;
}

static pk_error *plan_batch(struct merger *merger, size_t first)
{
    uint64_t bytes = 0;
    for (size_t i = first; i < merger->input_count; i++) {
        uint64_t size = stored_size(&merger->inputs[i]);
        if (i > first && size >= LARGE_INPUT)
            break;
        TRY_ALLOC(vec_push(&merger->batch, (struct batched_input){.input = i}));
        bytes += size;
        if (size >= LARGE_INPUT ||
            bytes >= (uint64_t)merger->env.threads * BATCH_BYTES_PER_WORKER ||
            merger->batch.count >= (size_t)merger->env.threads * BATCH_INPUTS_PER_WORKER)
            break;
    }
    return NULL;
}

static pk_error *read_input(void *context, size_t index, unsigned worker)
{
    struct merger *merger = context;
    struct batched_input *item = &merger->batch.items[index];
    const pk_env env = {.threads = merger->batch.count > 1 ? 1 : merger->env.threads};
    SCOPED(input_file_close) struct input_file infile = {0};
    item->reading =
        (struct sample_reading){.env = &env,
                                .options = &merger->options,
                                .infile = &infile,
                                .pool = merger->names,
                                .workers = per_worker_from(&merger->scratch, worker),
                                .first_worker = worker,
                                .is_alone = merger->input_count == 1 && weight_of(merger, 0) == 1};
    item->error = input_file_open(&infile, &merger->inputs[item->input]);
    if (!item->error)
        item->error = sample_read(&item->reading);
    item->reading.env = NULL;
    item->reading.infile = NULL;
    per_worker_at(&merger->scratch, worker)->flags = 0;
    return NULL;
}

static const char *kind_name(uint32_t flags)
{
    if (flags & PK_SAMPLE_CONTEXTS)
        return flags & PK_SAMPLE_PROBES ? "context-sensitive probe-based" : "context-sensitive";
    return flags & PK_SAMPLE_PROBES ? "probe-based" : "line-based";
}

static pk_error *report_input(const struct merger *merger, const struct batched_input *item)
{
    const pk_merge_events *events = merger->options.events;
    if (!events || !events->on_input)
        return NULL;
    pk_input_outcome outcome = {.index = item->input,
                                .path = path_of(merger, item->input),
                                .weight = weight_of(merger, item->input),
                                .skipped = item->error};
    if (!item->error) {
        pk_summary summary = {0};
        if (!events->skip_totals)
            TRY(sample_summarize(&merger->env, &item->reading.functions, true, &summary));
        outcome.format = sample_format_name(item->reading.format);
        outcome.kind = kind_name(item->reading.flags);
        outcome.version = item->reading.version;
        outcome.total_count = summary.total_count;
    }
    events->on_input(events->user, &outcome);
    return NULL;
}

static pk_error *skip_input(struct merger *merger, struct batched_input *item)
{
    TRY(report_input(merger, item));
    pk_error *error = item->error;
    pk_code code = pk_error_code(error);
    item->error = NULL;
    if (code == PK_EMPTY) {
        pk_error_free(error);
        error =
            error_in_file(error_new(PK_EMPTY, "the file is empty"), path_of(merger, item->input));
    }
    return failure_policy_skip(&merger->policy, error, code == PK_INCOMPATIBLE);
}

static pk_error *check_kind(struct merger *merger, const struct batched_input *item)
{
    const char *path = path_of(merger, item->input);
    uint32_t *flags = &merger->sum.profile->flags;
    uint32_t kind = PK_SAMPLE_PROBES | PK_SAMPLE_CONTEXTS;
    uint32_t differing = (*flags ^ item->reading.flags) & kind;
    if (!merger->first_path) {
        *flags = (*flags & ~kind) | item->reading.flags;
        merger->first_path = item->reading.functions.count ? path : NULL;
        return NULL;
    }
    *flags |= item->reading.flags & ~kind;
    if (!differing || !item->reading.functions.count)
        return NULL;
    pk_error *error = error_new(PK_INCOMPATIBLE, "%s is %s and %s is %s", merger->first_path,
                                kind_name(*flags), path, kind_name(item->reading.flags));
    error =
        error_headline(error, differing & PK_SAMPLE_PROBES
                                  ? "cannot merge probe-based profile with non-probe-based profile"
                                  : "cannot merge CS profile with non-CS profile");
    return error_remedy(error, "merge each kind on its own");
}

struct symbol_job {
    struct name_pool *pool;
    const struct str *symbols;
};

static pk_error *add_symbols(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct symbol_job *job = context;
    name_id id;
    for (size_t i = begin; i < end; i++)
        TRY(name_pool_intern(job->pool, worker, job->symbols[i], &id));
    return NULL;
}

static pk_error *accept_input(struct merger *merger, struct batched_input *item)
{
    pk_sample_profile *profile = merger->sum.profile;
    struct sample_reading *reading = &item->reading;
    TRY(check_kind(merger, item));
    TRY(report_input(merger, item));
    merger->policy.merged++;
    struct symbol_job symbols = {merger->symbols, reading->symbols.items};
    TRY(parallel_ranges(&merger->env, reading->symbols.count, SYMBOLS_PER_TASK, add_symbols,
                        &symbols));
    for (size_t i = 0; i < reading->unkept.count; i++)
        TRY_ALLOC(sample_texts_add(&profile->unkept, &profile->texts, reading->unkept.items[i]));
    return sample_origins_add_all(&profile->origins, &reading->origins);
}

static pk_error *report_losses(const struct merger *merger)
{
    struct merge_state state = {merger->inputs, &merger->sum, merger->names};
    return sample_report_addends((struct loss_listener){&merger->env, merger->options.events},
                                 state, merger->addends.items, merger->addends.count);
}

/* The only input is normalized at the end, which also finds its losses. */
static pk_error *adopt_input(struct merger *merger, struct batched_input *item)
{
    bool is_alone = item->reading.is_alone;
    if (!is_alone)
        TRY(sample_functions_sort_and_sum(&merger->env, &item->reading.functions,
                                          &merger->scratch));
    merger->own_names = item->reading.names;
    item->reading.names = (sample_texts){0};
    TRY(sample_sum_adopt(&merger->sum, &item->reading.functions, &merger->scratch,
                         (uint32_t)item->input));
    const sample_functions *functions = &merger->sum.profile->functions;
    for (uint32_t i = 0; !is_alone && i < functions->count; i++)
        if (functions->items[i].flags & SAMPLE_LOSSES)
            TRY_ALLOC(
                vec_push(&merger->addends, (struct sample_addend){.function = &functions->items[i],
                                                                  .input = (uint32_t)item->input,
                                                                  .place = i}));
    return report_losses(merger);
}

static pk_error *queue_input(struct merger *merger, const struct batched_input *item)
{
    const sample_functions *functions = &item->reading.functions;
    TRY_ALLOC(vec_reserve(&merger->addends, functions->count));
    for (size_t i = 0; i < functions->count; i++)
        merger->addends.items[merger->addends.count++] =
            (struct sample_addend){.function = &functions->items[i],
                                   .weight = weight_of(merger, item->input),
                                   .input = (uint32_t)item->input};
    return NULL;
}

static pk_error *add_batch(struct merger *merger)
{
    TRY(parallel_for(&merger->env, merger->batch.count, read_input, merger));
    for (size_t i = 0; i < merger->batch.count; i++) {
        struct batched_input *item = &merger->batch.items[i];
        if (item->error) {
            TRY(skip_input(merger, item));
            continue;
        }
        TRY(accept_input(merger, item));
        if (merger->batch.count == 1 && !merger->sum.profile->functions.count &&
            weight_of(merger, item->input) == 1)
            return adopt_input(merger, item);
        TRY(queue_input(merger, item));
    }
    if (merger->sum.profile->flags & PK_SAMPLE_PROBES)
        TRY(aliases_join(&merger->aliases, &merger->sum, merger->addends.items,
                         merger->addends.count, per_worker_at(&merger->scratch, 0)));
    TRY(sample_sum_add(&merger->env, &merger->sum, merger->addends.items, merger->addends.count));
    return report_losses(merger);
}

static pk_error *apply_map(void *map, struct str *text, uint64_t key)
{
    *text = name_map_apply(map, *text, key);
    return NULL;
}

static pk_error *rename_and_report(const pk_env *env, const pk_sample_read_options *options,
                                   const char *path, pk_sample_profile *profile)
{
    if (options->renames)
        TRY(sample_rename(env, profile, apply_map, (void *)options->renames));
    return sample_report_flagged((struct loss_listener){env, options->events}, path, profile);
}

static pk_error *finish(struct merger *merger)
{
    pk_sample_profile *profile = merger->sum.profile;
    TRY(failure_policy_conclude(&merger->policy));
    sample_workers_free(&merger->scratch);
    TRY(sample_sum_flush(&merger->env, &merger->sum));
    AUTO_FREE struct str *symbols = NULL;
    size_t count;
    TRY(name_pool_take(merger->symbols, &profile->texts, &symbols, &count));
    for (size_t i = 0; i < count; i++)
        if (symbols[i].data)
            TRY_ALLOC(vec_push(&profile->symbols, symbols[i]));
    TRY(sample_sort_symbols(&merger->env, profile));
    bool has_own_names = merger->own_names.count > 0;
    TRY(sample_reading_take_names(&merger->own_names, merger->names, profile));
    aliases_spell_out(&merger->aliases, profile->names);
    TRY(sample_reading_normalize(&merger->env, has_own_names, profile));
    const char *path = merger->input_count == 1 ? path_of(merger, 0) : NULL;
    return rename_and_report(&merger->env, &merger->options, path, profile);
}

pk_error *pk_sample_merge(const pk_env *env, const pk_input *inputs, size_t count,
                          const pk_sample_read_options *options, pk_sample_profile **profile)
{
    *profile = NULL;
    SCOPED(free_merger)
    struct merger merger = {
        .env = env ? *env : (pk_env){0}, .inputs = inputs, .input_count = count};
    merger.env.threads = parallel_workers(env);
    TRY(sample_load_options(options, &merger.options));
    merger.policy =
        (struct failure_policy){&merger.env, merger.options.failure_mode, .stops_at_first = true};
    TRY(sample_profile_new(&merger.sum.profile));
    TRY_ALLOC((merger.names = name_pool_new()) && (merger.symbols = name_pool_new()) &&
              per_worker_reserve(&merger.scratch, &merger.env));
    merger.aliases.pool = merger.names;
    for (size_t done = 0; done < count;) {
        TRY(plan_batch(&merger, done));
        TRY(add_batch(&merger));
        done += merger.batch.count;
        end_batch(&merger);
        if (merger.env.on_progress)
            merger.env.on_progress(merger.env.user, done, count);
    }
    TRY(finish(&merger));
    *profile = sample_profile_move(&merger.sum.profile);
    return NULL;
}

pk_error *pk_sample_read(const pk_env *env, const pk_input *input,
                         const pk_sample_read_options *options, pk_sample_profile **profile)
{
    *profile = NULL;
    pk_sample_read_options known;
    TRY(sample_load_options(options, &known));
    SCOPED(input_file_close) struct input_file infile = {0};
    TRY(input_file_open(&infile, input));
    SCOPED(sample_profile_release) pk_sample_profile *loaded = NULL;
    TRY(sample_load(env, &infile, &known, &loaded));
    TRY(rename_and_report(env, &known, infile.path, loaded));
    *profile = sample_profile_move(&loaded);
    return NULL;
}
