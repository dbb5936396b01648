#include "ops/sample/show.h"

#include "formats/sample/lazy.h"
#include "formats/sample/text_line.h"
#include "model/sample/transform.h"
#include "model/summary.h"
#include "ops/sample/losses.h"

#include <inttypes.h>

enum { MAX_SAMPLE_COLUMN = 24, ENTRY_SAMPLE_COLUMN = 42, NAME_COLUMN = 58 };

/* What --function names: a function, or a context such as "[main:3 @ f]" or "main:3 @ f". */
struct wanted_function {
    struct str text, leaf;
    bool is_context;
};

static struct wanted_function parse_wanted(const char *text)
{
    struct wanted_function wanted = {.text = str_of(text), .leaf = str_of(text)};
    wanted.is_context = text_strip_brackets(&wanted.text) || str_contains(wanted.text, STR(" @ "));
    sample_loc site;
    for (struct str rest = wanted.text; wanted.is_context && rest.size;)
        text_take_frame(&rest, &wanted.leaf, &site);
    return wanted;
}

static pk_error *find_wanted(const pk_sample_profile *profile, struct wanted_function wanted,
                             const struct sample_function **found)
{
    AUTO_FREE VEC(struct sample_frame) frames = {0};
    for (struct str rest = wanted.text; wanted.is_context && rest.size;) {
        struct str name;
        struct sample_frame frame;
        text_take_frame(&rest, &name, &frame.site);
        frame.name = sample_find_name(profile, name);
        TRY_ALLOC(vec_push(&frames, frame));
    }
    struct sample_function key = {.node.name = sample_find_name(profile, wanted.leaf),
                                  .frames = frames.items,
                                  .frame_count = (uint32_t)frames.count};
    *found = sample_find_function(&profile->functions, &key);
    return NULL;
}

static void pad_to_column(struct buffer *to, size_t line_start, size_t column)
{
    size_t width = to->size - line_start;
    buffer_repeat(to, ' ', width < column ? column - width : 1);
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole * 100 : 0;
}

struct max_counts {
    const struct sample_function *functions;
    uint64_t *counts;
};

static pk_error *find_max_counts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct max_counts *job = context;
    for (size_t i = begin; i < end; i++)
        job->counts[i] = sample_max_count(&job->functions[i].node);
    return NULL;
}

static void render_hot_function(const pk_sample_profile *profile,
                                const struct sample_function *function, uint64_t max_count,
                                uint64_t total, struct buffer *to)
{
    const pk_sample_node *node = &function->node;
    size_t start = to->size;
    buffer_printf(to, " %" PRIu64 " (%.2f%%)", node->total,
                  total ? (double)node->total * 100 / (double)total : 0);
    pad_to_column(to, start, MAX_SAMPLE_COLUMN);
    buffer_decimal(to, max_count);
    pad_to_column(to, start, ENTRY_SAMPLE_COLUMN);
    buffer_decimal(to, sample_head_estimate(node, profile->flags & PK_SAMPLE_CONTEXTS));
    pad_to_column(to, start, NAME_COLUMN);
    sample_render_function_name(to, profile->names, function);
    buffer_char(to, '\n');
}

static pk_error *render_hot_functions(const pk_env *env, const pk_sample_profile *profile,
                                      const uint32_t *order, const pk_summary *summary,
                                      uint32_t top, struct buffer *to)
{
    const sample_functions *functions = &profile->functions;
    uint64_t threshold = 0;
    for (size_t i = 0; i < summary->cutoff_count; i++)
        if (summary->cutoffs[i].cutoff == DEFAULT_HOT_CUTOFF)
            threshold = summary->cutoffs[i].min_count;
    AUTO_FREE uint64_t *max_counts = NEW_ARRAY(uint64_t, functions->count);
    TRY_ALLOC(max_counts);
    TRY(parallel_ranges(env, functions->count, SAMPLE_GRAIN, find_max_counts,
                        &(struct max_counts){functions->items, max_counts}));
    AUTO_FREE VEC(uint32_t) hot = {0};
    uint64_t total = 0;
    uint64_t hot_total = 0;
    for (size_t i = 0; i < functions->count; i++) {
        const pk_sample_node *node = &functions->items[order[i]].node;
        total = saturating_add(total, node->total);
        if (max_counts[order[i]] >= threshold) {
            hot_total = saturating_add(hot_total, node->total);
            TRY_ALLOC(vec_push(&hot, order[i]));
        }
    }
    buffer_printf(to,
                  "%zu out of %zu functions with profile (%.2f%%) are considered hot functions "
                  "(max sample >= %" PRIu64 ").\n%" PRIu64 " out of %" PRIu64
                  " profile counts (%.2f%%) are from hot functions.\n"
                  " Total sample (%%)       Max sample        Entry sample    Function name\n",
                  hot.count, functions->count, percent(hot.count, functions->count), threshold,
                  hot_total, total, percent(hot_total, total));
    for (size_t i = 0; i < hot.count && (!top || i < top); i++)
        render_hot_function(profile, &functions->items[hot.items[i]], max_counts[hot.items[i]],
                            total, to);
    return NULL;
}

static void close_file(struct sample_file **file)
{
    sample_file_close(*file);
}

/* Decodes no other function of an ext-binary file, unless this one can only be inlined in them. */
static pk_error *load_wanted(const pk_env *env, const pk_input *input,
                             const pk_sample_show_options *options, pk_sample_profile **profile)
{
    SCOPED(close_file) struct sample_file *file = NULL;
    TRY(sample_file_open(env, input, options->reading, &file));
    struct str name = parse_wanted(options->function).leaf;
    struct sample_selection selection = {.names = &name, .name_count = 1};
    TRY(sample_file_load(env, file, &selection, profile));
    if (!(*profile)->functions.count) {
        pk_sample_free(sample_profile_move(profile));
        TRY(sample_file_load(env, file, &(struct sample_selection){.everything = true}, profile));
    }
    return sample_report_flagged((struct loss_listener){.env = env}, input->path, *profile);
}

static pk_error *list_wanted(const pk_env *env, const pk_sample_profile *profile,
                             const pk_sample_show_options *options, pk_output *output)
{
    const struct sample_function *found;
    TRY(find_wanted(profile, parse_wanted(options->function), &found));
    if (found) {
        uint32_t index = (uint32_t)(found - profile->functions.items);
        return sample_list_functions(env, profile, &index, 1, options->listing, output);
    }
    SCOPED(buffer_free) struct buffer text = {0};
    name_id leaf = sample_find_name(profile, parse_wanted(options->function).leaf);
    if (options->listing == PK_SAMPLE_LIST_TEXT && leaf != NO_NAME)
        TRY(sample_list_callers(profile, leaf, options->function, &text));
    if (text.size)
        return output_drain(output, &text);
    if (options->listing == PK_SAMPLE_LIST_TEXT)
        sample_list_absent_function(&text);
    TRY(warn(env, error_new(PK_NOTICE, "there is no profile of '%s' itself", options->function)));
    return output_drain(output, &text);
}

static pk_error *render_extras(const pk_env *env, const pk_sample_profile *profile,
                               const uint32_t *order, const pk_sample_show_options *options,
                               struct buffer *to)
{
    if (options->symbols)
        buffer_str(to, STR("======== Dump profile symbol list ========\n"));
    for (size_t i = 0; options->symbols && i < profile->symbols.count; i++) {
        buffer_str(to, profile->symbols.items[i]);
        buffer_char(to, '\n');
    }
    pk_summary summary = profile->stored_summary;
    if (!profile->has_stored_summary && (options->summary || options->hot_functions))
        TRY(sample_summarize(env, &profile->functions, options->summary_by_context, &summary));
    if (options->summary) {
        summary_render_totals(&summary, to);
        summary_render_cutoffs(&summary, to);
    }
    return options->hot_functions
               ? render_hot_functions(env, profile, order, &summary, options->top, to)
               : NULL;
}

pk_error *pk_sample_show(const pk_env *env, const pk_input *input,
                         const pk_sample_show_options *options, pk_output *output)
{
    pk_sample_show_options known;
    TRY(OPTIONS_LOAD(&known, options));
    if (known.listing == PK_SAMPLE_LIST_SECTIONS)
        return sample_show_sections(env, input, output);
    bool one_function = known.function && *known.function;
    if (one_function && known.listing == PK_SAMPLE_LIST_JSON)
        return error_new(PK_INVALID_ARGUMENT,
                         "the JSON format is supported only when all functions are to be printed");
    SCOPED(sample_profile_release) pk_sample_profile *profile = NULL;
    if (one_function && !known.hot_functions && !known.summary && !known.symbols)
        TRY(load_wanted(env, input, &known, &profile));
    else
        TRY(pk_sample_read(env, input, known.reading, &profile));
    AUTO_FREE uint32_t *order = NULL;
    TRY(sample_order_by_total(&profile->functions, &order));
    TRY(one_function ? list_wanted(env, profile, &known, output)
                     : sample_list_functions(env, profile, order, profile->functions.count,
                                             known.listing, output));
    SCOPED(buffer_free) struct buffer extras = {0};
    TRY(render_extras(env, profile, order, &known, &extras));
    return output_drain(output, &extras);
}
