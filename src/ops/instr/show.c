/* Choosing the records to list. A file streams through, unless keys must be turned into names. */
#include "base/output.h"
#include "base/per_worker.h"
#include "formats/instr/read.h"
#include "formats/instr/text.h"
#include "ops/instr/listing.h"

#include <inttypes.h>

enum { EXTRA_HOT_FUNCTIONS = 64 };

struct show_worker {
    struct listing_tally tally;
    /* Of the present chunk. */
    struct buffer text;
    VEC(struct keyed) ranked; /* each record's largest count, and its name */
    bool has_shown;
};

struct showing {
    struct listing listing;
    pk_output *output;
    PER_WORKER(struct show_worker) workers;
    bool has_opened, has_shown, hottest_is_full;
    uint64_t coolest_kept;
};

/* Which functions are hot is known only at the end, so that list needs them all. */
static size_t hottest_wanted(const struct listing *listing)
{
    return listing->hotness ? UINT32_MAX : listing->options->top;
}

/* Flame-graph viewers split stacks at ; and take the last word as the count. */
static void render_folded(struct str name, uint64_t total, struct buffer *to)
{
    size_t start = to->size;
    buffer_str(to, name);
    for (size_t i = start; i < to->size; i++)
        if (to->data[i] == ';' || to->data[i] == '\n')
            to->data[i] = ':';
    buffer_char(to, ' ');
    buffer_decimal(to, total);
    buffer_char(to, '\n');
}

static pk_error *list_in_full(const struct listing *listing, struct str name,
                              const struct instr_record *record, bool chosen,
                              struct show_worker *worker)
{
    const pk_instr_show_options *options = listing->options;
    if (!instr_is_pseudo(record) &&
        (options->value_cutoff || hottest_wanted(listing) || options->list_below_cutoff)) {
        uint64_t largest = 0;
        for (size_t i = 0; i < record->counter_count; i++)
            largest = MAX(largest, record->counters[i]);
        bool is_below = largest < options->value_cutoff;
        worker->tally.below_cutoff += is_below;
        if (is_below && options->list_below_cutoff)
            listing_describe_briefly(name, largest, instr_record_total(record), &worker->text);
        if (is_below || options->list_below_cutoff)
            return NULL;
        if (hottest_wanted(listing))
            TRY_ALLOC(vec_push(&worker->ranked, (struct keyed){largest, record->name}));
    }
    if (!chosen)
        return NULL;
    worker->tally.shown++;
    worker->has_shown = true;
    if (options->listing != PK_INSTR_LIST_JSON)
        return listing_describe(listing, name, record, &worker->tally, &worker->text);
    listing_json_function(listing, name, record, &worker->text);
    return NULL;
}

static pk_error *list_record(const struct listing *listing, struct str name,
                             const struct instr_record *record, struct show_worker *worker)
{
    const pk_instr_show_options *options = listing->options;
    if (listing->profile->flags & PK_INSTR_IR &&
        instr_has_context_bit(record) != options->context_sensitive)
        return NULL;
    bool chosen = options->all_functions ||
                  (options->function && str_contains(name, str_of(options->function)));
    switch (options->listing) {
    case PK_INSTR_LIST_TEXT:
        if (chosen)
            instr_text_render(listing->profile, name, record, &worker->text);
        return NULL;
    case PK_INSTR_LIST_COVERED:
        if (instr_is_pseudo(record) || instr_record_total(record)) {
            buffer_str(&worker->text, name);
            buffer_char(&worker->text, '\n');
        }
        return NULL;
    case PK_INSTR_LIST_FOLDED:
        if (chosen && instr_record_total(record))
            render_folded(name, instr_record_total(record), &worker->text);
        return NULL;
    default:
        instr_summary_add(&worker->tally.summary, record);
        return list_in_full(listing, name, record, chosen, worker);
    }
}

static pk_error *render_chunk(void *context, const struct instr_chunk *chunk, unsigned number)
{
    const struct showing *job = context;
    struct show_worker *worker = per_worker_at(&job->workers, number);
    worker->ranked.count = 0;
    worker->has_shown = false;
    for (size_t i = 0; i < chunk->count; i++)
        TRY(list_record(&job->listing, chunk->texts[chunk->records[i].name], &chunk->records[i],
                        worker));
    return buffer_check(&worker->text);
}

/* Equal counts stay in file order. */
static pk_error *keep_hottest(struct showing *job)
{
    size_t count = job->listing.hottest.count;
    struct hot_function *hottest = job->listing.hottest.items;
    AUTO_FREE struct keyed *order = NEW_ARRAY(struct keyed, count);
    AUTO_FREE struct hot_function *unsorted = NEW_ARRAY(struct hot_function, count);
    TRY_ALLOC(order && unsorted);
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = hottest[i];
        order[i] = (struct keyed){~hottest[i].max_count, i};
    }
    TRY_ALLOC(sort_keyed(order, count));
    size_t kept = job->listing.hottest.count = MIN(count, hottest_wanted(&job->listing));
    for (size_t i = 0; i < count; i++) {
        if (i < kept)
            hottest[i] = unsorted[order[i].value];
        else
            free(unsorted[order[i].value].name);
    }
    job->hottest_is_full = kept && kept < count;
    job->coolest_kept = kept ? hottest[kept - 1].max_count : 0;
    return NULL;
}

/* Not before the first chunk, when the header has been read. */
static pk_error *write_opening(struct showing *job)
{
    if (job->has_opened)
        return NULL;
    job->has_opened = true;
    const pk_instr_show_options *options = job->listing.options;
    SCOPED(buffer_free) struct buffer text = {0};
    if (options->listing == PK_INSTR_LIST_JSON)
        listing_json_start(&job->listing, &text);
    else if (options->listing == PK_INSTR_LIST_TEXT)
        buffer_c_str(&text, job->listing.profile->flags & PK_INSTR_IR ? ":ir\n" : "");
    else if (options->list_below_cutoff)
        buffer_printf(&text,
                      "The list of functions with the maximum counter less than %" PRIu64 ":\n",
                      options->value_cutoff);
    return output_drain(job->output, &text);
}

static pk_error *emit_chunk(void *context, const struct instr_chunk *chunk, unsigned number)
{
    struct showing *job = context;
    struct show_worker *worker = per_worker_at(&job->workers, number);
    for (size_t i = 0; i < worker->ranked.count; i++) {
        struct keyed ranked = worker->ranked.items[i];
        if (job->hottest_is_full && ranked.key <= job->coolest_kept)
            continue;
        struct str name = chunk->texts[ranked.value];
        TRY_ALLOC(vec_reserve(&job->listing.hottest, 1));
        char *copy = str_duplicate(name);
        TRY_ALLOC(copy);
        job->listing.hottest.items[job->listing.hottest.count++] =
            (struct hot_function){copy, ranked.key};
        if (job->listing.hottest.count / 2 >
            (uint64_t)hottest_wanted(&job->listing) + EXTRA_HOT_FUNCTIONS)
            TRY(keep_hottest(job));
    }
    TRY(write_opening(job));
    struct str text = buffer_text(&worker->text);
    worker->text.size = 0;
    if (worker->has_shown && !job->has_shown) {
        struct str heading = STR("Counters:\n");
        if (job->listing.options->listing == PK_INSTR_LIST_JSON)
            str_skip(&text, STR(","));
        else
            TRY(pk_output_write(job->output, heading.data, heading.size));
        job->has_shown = true;
    }
    return pk_output_write(job->output, text.data, text.size);
}

static pk_error *absorb_tally(struct listing_tally *tally, const struct listing_tally *other)
{
    summary_absorb(&tally->summary, &other->summary);
    tally->shown += other->shown;
    tally->below_cutoff += other->below_cutoff;
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct site_statistics *sites = &other->sites[kind];
        tally->sites[kind].sites += sites->sites;
        tally->sites[kind].sites_with_values += sites->sites_with_values;
        tally->sites[kind].values += sites->values;
        for (size_t i = 0; i < sites->sites_by_size.entries.count; i++) {
            uint64_t *alike = u64_map_insert(&tally->sites[kind].sites_by_size,
                                             sites->sites_by_size.entries.items[i].key, 0);
            TRY_ALLOC(alike);
            *alike += sites->sites_by_size.entries.items[i].value;
        }
    }
    return NULL;
}

static pk_error *write_closing(const pk_env *env, struct showing *job)
{
    TRY(write_opening(job));
    const pk_instr_show_options *options = job->listing.options;
    struct listing_tally *tally = &per_worker_at(&job->workers, 0)->tally;
    for (unsigned i = 1; i < job->workers.count; i++)
        TRY(absorb_tally(tally, &per_worker_at(&job->workers, i)->tally));
    pk_summary summary;
    TRY(summary_finish(&tally->summary, options->cutoffs, options->cutoff_count, &summary));
    TRY(keep_hottest(job));
    SCOPED(buffer_free) struct buffer text = {0};
    if (options->listing == PK_INSTR_LIST_JSON)
        listing_json_end(&job->listing, &summary, job->has_shown, &text);
    else if (options->listing == PK_INSTR_LIST_SUMMARY)
        TRY(listing_conclude(&job->listing, tally, &summary, &text));
    TRY(output_drain(job->output, &text));
    return options->listing == PK_INSTR_LIST_SUMMARY && options->traces
               ? listing_write_traces(env, job->listing.profile, job->output)
               : NULL;
}

static bool needs_all_names(const pk_instr_show_options *options)
{
    bool lists_values = options->listing == PK_INSTR_LIST_TEXT ||
                        options->listing == PK_INSTR_LIST_JSON || options->call_targets ||
                        options->vtables;
    return options->traces || (lists_values && (options->all_functions || options->function));
}

static pk_error *list_records(const pk_env *env, struct input_file *infile,
                              pk_instr_profile *profile, struct showing *job)
{
    enum instr_format format;
    uint64_t unused;
    TRY(instr_detect(infile, &format));
    const struct instr_scan scan = {.visit = render_chunk, .in_order = emit_chunk, .context = job};
    if (!needs_all_names(job->listing.options))
        return instr_scan(env, infile, format, profile, &scan, &unused);
    TRY(instr_read(env, infile, format, profile, &unused));
    return scan_records(env,
                        (struct instr_chunk){profile->records.items, profile->records.count,
                                             profile->dictionary->names.texts.items, NULL},
                        &scan);
}

static pk_error *show(const pk_env *env, const pk_input *input, const pk_instr_show_options *given,
                      const pk_hotness *hotness, pk_output *output)
{
    pk_instr_show_options options;
    TRY(OPTIONS_LOAD(&options, given));
    if (options.function && !*options.function)
        options.function = NULL;
    if (options.listing == PK_INSTR_LIST_JSON || options.listing == PK_INSTR_LIST_FOLDED) {
        options.all_functions |= !options.function;
        options.list_below_cutoff = false;
    }
    SCOPED(input_file_close) struct input_file infile = {0};
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(input_file_open(&infile, input));
    TRY(pk_instr_new(0, &profile));
    struct showing job = {.listing = {.options = &options, .profile = profile}, .output = output};
    if (options.listing == PK_INSTR_LIST_SUMMARY)
        job.listing.hotness = hotness;
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    pk_error *error = list_records(env, &infile, profile, &job);
    if (!error)
        error = write_closing(env, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        summary_builder_free(&worker->tally.summary);
        for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++)
            u64_map_free(&worker->tally.sites[kind].sites_by_size);
        buffer_free(&worker->text);
        vec_free(&worker->ranked);
    }
    for (size_t i = 0; i < job.listing.hottest.count; i++)
        free(job.listing.hottest.items[i].name);
    vec_free(&job.listing.hottest);
    per_worker_free(&job.workers, (void));
    return error;
}

pk_error *pk_instr_show(const pk_env *env, const pk_input *input,
                        const pk_instr_show_options *options, pk_output *output)
{
    return show(env, input, options, NULL, output);
}

pk_error *pk_instr_show_hot(const pk_env *env, const pk_input *input,
                            const pk_instr_show_options *options, const pk_hotness *hotness,
                            pk_output *output)
{
    return show(env, input, options, hotness ? hotness : &(pk_hotness){0}, output);
}
