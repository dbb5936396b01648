#include "ops/weights/weights.h"

#include "base/atomics.h"
#include "base/md5.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

#include <inttypes.h>
#include <stdio.h>

enum { RECORDS_PER_TASK = 8192 };

uint64_t own_weight(const pk_sample_node *node)
{
    uint64_t inlined = 0;
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        inlined = saturating_add(inlined, node->inlinees[i].total);
    /* Nothing forces a total to cover what is beneath it. */
    return node->total > inlined ? node->total - inlined : sum_own_lines(node).sum;
}

static void weigh_node(struct function_weight *of, const pk_sample_node *node)
{
    struct function_weight *function = &of[node->name];
    atomic_saturating_add(&function->weight, own_weight(node));
    atomic_raise(&function->max_count, sum_own_lines(node).largest);
    atomic_raise(&function->checksum, node->checksum);
    function->parts++;
    for (uint32_t i = 0; i < node->inlinee_count; i++)
        if (!is_counted_elsewhere(&node->inlinees[i]))
            weigh_node(of, &node->inlinees[i]);
}

static pk_error *weigh_trees(void *context, size_t begin, size_t end, unsigned worker)
{
    struct weights *weights = context;
    for (size_t i = begin; i < end; i++)
        weigh_node(weights->of, &weights->samples->functions.items[i].node);
    return NULL;
}

static void set_origin(struct weights *weights, const char *format, const char *kind,
                       uint64_t version)
{
    (void)snprintf(weights->format, sizeof weights->format, "%s", format);
    (void)snprintf(weights->kind, sizeof weights->kind, "%s", kind);
    weights->version = version;
}

static void note_origin(void *weights, const pk_input_outcome *outcome)
{
    if (!outcome->skipped)
        set_origin(weights, outcome->format, outcome->kind, outcome->version);
}

static pk_error *load_samples(const pk_env *env, const pk_input *input, struct weights *weights)
{
    pk_merge_events events = {.on_input = note_origin, .user = weights, .skip_totals = true};
    pk_sample_read_options options = PK_OPTIONS(pk_sample_read_options, .events = &events);
    /* Only a merge tells the format of its inputs. */
    TRY(pk_sample_merge(env, input, 1, &options, &weights->samples));
    weights->names = sample_names(weights->samples);
    TRY_ALLOC(weights->of = NEW_ZEROED(struct function_weight, weights->names.count));
    TRY(parallel_ranges(env, weights->samples->functions.count, SAMPLE_GRAIN, weigh_trees,
                        weights));
    for (size_t name = 0; name < weights->names.count; name++)
        if (weights->of[name].parts)
            TRY_ALLOC(vec_push(&weights->ranking, (struct keyed){.value = name}));
    return NULL;
}

static pk_error *weigh_records(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct weights *weights = context;
    for (size_t i = begin; i < end; i++) {
        const struct instr_record *record = &weights->instr.profile->records.items[i];
        struct function_weight *function = &weights->of[record->name];
        function->parts += record->counter_count;
        atomic_saturating_add(&function->weight, instr_record_total(record));
        for (uint32_t j = 0; j < record->counter_count && !instr_is_pseudo(record); j++)
            atomic_raise(&function->max_count, record->counters[j]);
    }
    return NULL;
}

static pk_error *load_counters(const pk_env *env, const pk_input *input, struct record_needs needs,
                               struct weights *weights)
{
    TRY(named_records_load(env, input, needs, &weights->instr));
    const pk_instr_profile *profile = weights->instr.profile;
    set_origin(weights, instr_format_name(profile->format), instr_kind_name(profile->flags),
               profile->version);
    weights->names = instr_names(profile);
    TRY_ALLOC(weights->of = NEW_ZEROED(struct function_weight, weights->names.count));
    TRY_ALLOC(vec_reserve(&weights->ranking, profile->records.count));
    for (size_t i = 0; i < profile->records.count; i++) {
        name_id name = profile->records.items[i].name;
        if (weights->instr.first[name] == i)
            weights->ranking.items[weights->ranking.count++] = (struct keyed){.value = name};
    }
    return parallel_ranges(env, profile->records.count, RECORDS_PER_TASK, weigh_records, weights);
}

pk_error *weights_load(const pk_env *env, const pk_input *input, struct record_needs needs,
                       struct weights *weights)
{
    pk_kind kind;
    weights->path = input_name(input);
    TRY(pk_input_identify(input, &kind));
    if (kind == PK_KIND_EMPTY)
        return error_in_file(error_new(PK_EMPTY, "the file is empty"), input->path);
    TRY(kind == PK_KIND_SAMPLE ? load_samples(env, input, weights)
                               : load_counters(env, input, needs, weights));
    for (size_t i = 0; i < weights->ranking.count; i++) {
        uint64_t weight = weights->of[weights_ranked(weights, i)].weight;
        weights->ranking.items[i].key = ~weight;
        weights->total = saturating_add(weights->total, weight);
        weights->covered += weight != 0;
    }
    TRY_ALLOC(sort_keyed(weights->ranking.items, weights->ranking.count));
    return NULL;
}

static const char *family(const struct weights *weights)
{
    return weights->samples ? "sample" : "instrumentation";
}

pk_error *weights_load_like(const pk_env *env, const pk_input *input, const struct weights *like,
                            struct weights *weights)
{
    TRY(weights_load(env, input, (struct record_needs){0}, weights));
    if (!weights->samples && !like->samples && weights->total && like->total &&
        (weights->instr.profile->flags ^ like->instr.profile->flags) & PK_INSTR_IR)
        return warn(
            env,
            error_remedy(error_new(PK_NOTICE,
                                   "the counters of %s (%s) and of %s (%s) stand in different "
                                   "places, so their weights differ even for the same runs",
                                   like->path, instr_kind_name(like->instr.profile->flags),
                                   weights->path, instr_kind_name(weights->instr.profile->flags)),
                         "give two profiles of one kind"));
    if (!weights->samples == !like->samples)
        return NULL;
    return error_remedy(error_new(PK_INCOMPATIBLE,
                                  "cannot compare the %s profile %s with the %s profile %s",
                                  family(like), like->path, family(weights), weights->path),
                        "give two profiles of one kind");
}

void weights_free(struct weights *weights)
{
    named_records_free(&weights->instr);
    pk_sample_free(weights->samples);
    free(weights->of);
    vec_free(&weights->ranking);
}

bool weights_have_key(const struct weights *weights, uint64_t key)
{
    const struct named_records *records = &weights->instr;
    return named_records_have(records, names_find_key(&records->profile->dictionary->names, key)) ||
           unexecuted_have(&records->unexecuted, key);
}

pk_error *key_of_other_spelling(struct str name, uint64_t *key)
{
    struct split_name parts = split_name(name);
    SCOPED(buffer_free) struct buffer other = {0};
    buffer_str(&other, parts.file);
    buffer_char(&other, parts.separator == ':' ? ';' : ':');
    buffer_str(&other, parts.symbol);
    *key = md5_key(buffer_text(&other));
    return buffer_check(&other);
}

void weights_describe(const struct weights *weights, struct buffer *to)
{
    buffer_printf(to, "%s profile (%s), %s", family(weights), weights->kind, weights->format);
    if (weights->version && strcmp(weights->format, "text") != 0)
        buffer_printf(to, " version %" PRIu64, weights->version);
}

static void render_built_text(struct json *json, const char *key, struct buffer *text)
{
    json_str(json, key, buffer_text(text));
    json->to->failed |= text->failed;
    buffer_free(text);
}

void weights_render_json(const struct weights *weights, struct json *json)
{
    struct buffer description = {0};
    weights_describe(weights, &description);
    json_c_str(json, "profile", weights->path);
    json_c_str(json, "kind", family(weights));
    render_built_text(json, "description", &description);
    json_c_str(json, "unit", weights_unit(weights));
    json_u64(json, "total", weights->total);
    json_u64(json, "function_count", weights_function_count(weights));
    json_u64(json, "covered_functions", weights->covered);
}

void render_readable_name(struct str symbol, struct buffer *to)
{
    size_t start = to->size;
    demangle(symbol, to);
    for (size_t i = start; i < to->size; i++)
        if ((uint8_t)to->data[i] < ' ' || to->data[i] == '\x7f')
            to->data[i] = '?';
}

void render_json_name(struct str symbol, struct json *json)
{
    struct buffer name = {0};
    demangle(symbol, &name);
    render_built_text(json, "name", &name);
    json_str(json, "symbol", symbol);
}
