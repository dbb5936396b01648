/*
 * A view is the counts over one stretch of text: the file, an instance or a macro expansion. Its
 * long lists are flat arrays of numbers:
 *
 *     lines     first, last, count
 *     segments  line, column, kind (SEGMENT_*), count
 *     branches  line, column, end line, end column, flags (BRANCH_*), true count, false count
 *
 * Names and instances would be most of a page, and are seldom looked at. So they go into `details`,
 * which is compressed, and which the browser unpacks on demand: strings that each end in a NUL,
 * then JSON that refers to the strings by number.
 */
#include "ops/coverage/html/listing_data.h"

#include "base/compress.h"
#include "model/coverage/mcdc.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

enum { SEGMENT_HAS_COUNT = 1, SEGMENT_IS_ENTRY = 2, SEGMENT_IS_GAP = 4 };
enum { BRANCH_TRUE_FOLDED = 1, BRANCH_FALSE_FOLDED = 2, BRANCH_IN_MACRO = 4 };

struct rendering {
    const pk_coverage *coverage;
    const struct html_style *style;
    struct listing_scratch *scratch;
    struct json details;
    const struct cov_body *body; /* of the instance in hand */
    const struct cov_counts *counts;
};

void listing_scratch_free(struct listing_scratch *scratch)
{
    buffer_free(&scratch->details);
    buffer_free(&scratch->strings);
    buffer_free(&scratch->compressed);
    cov_segments_free(&scratch->segments);
    vec_free(&scratch->lines);
    arena_free(&scratch->arena);
    u64_map_free(&scratch->numbers);
}

static void write_range(struct json *json, pk_source_range range)
{
    JSON_NUMBERS(json, range.line, range.column, range.end_line, range.end_column);
}

static void write_runs(struct json *json, const char *key, const pk_line_run *runs, size_t count)
{
    json_array(json, key);
    for (size_t i = 0; i < count; i++)
        JSON_NUMBERS(json, runs[i].first, runs[i].last, runs[i].count);
    json_end_array(json);
}

static void write_segments(struct json *json, const pk_segment *segments, size_t count)
{
    json_array(json, "segments");
    for (size_t i = 0; i < count; i++) {
        const pk_segment *segment = &segments[i];
        unsigned kind = (segment->has_count ? SEGMENT_HAS_COUNT : 0U) |
                        (segment->is_entry ? SEGMENT_IS_ENTRY : 0U) |
                        (segment->is_gap ? SEGMENT_IS_GAP : 0U);
        JSON_NUMBERS(json, segment->line, segment->column, kind, segment->count);
    }
    json_end_array(json);
}

static void write_branch(struct json *json, const pk_branch *branch)
{
    unsigned flags = (branch->is_folded[0] ? BRANCH_TRUE_FOLDED : 0U) |
                     (branch->is_folded[1] ? BRANCH_FALSE_FOLDED : 0U) |
                     (branch->is_in_macro ? BRANCH_IN_MACRO : 0U);
    write_range(json, branch->range);
    JSON_NUMBERS(json, flags, branch->counts[0], branch->counts[1]);
}

static void write_decision(struct json *json, const pk_decision *decision)
{
    json_object(json, NULL);
    json_array(json, "range");
    write_range(json, decision->range);
    json_end_array(json);
    json_array(json, "conditions");
    for (uint32_t i = 0; i < decision->condition_count; i++) {
        const pk_condition *condition = &decision->conditions[i];
        write_range(json, condition->range);
        JSON_NUMBERS(json, condition->pair[0], condition->pair[1], condition->is_folded);
    }
    json_end_array(json);
    json_array(json, "vectors");
    for (size_t i = 0; i < (size_t)decision->vector_count * decision->condition_count; i++)
        JSON_NUMBERS(json, decision->vectors[i]);
    json_end_array(json);
    json_u64(json, "false_vectors", decision->false_vector_count);
    json_end_object(json);
}

/* ---- The details ---- */

static size_t add_string(struct listing_scratch *scratch, struct str text)
{
    buffer_str(&scratch->strings, str_before(text, str_find(text, '\0')));
    buffer_char(&scratch->strings, '\0');
    return scratch->string_count++;
}

static struct str lines_of(struct str text, uint32_t first, uint32_t last)
{
    for (uint32_t line = 1; line < first && text.size; line++)
        text = str_from(text, MIN(str_find(text, '\n') + 1, text.size));
    size_t size = 0;
    for (uint32_t line = first; line <= last && size < text.size; line++)
        size += str_find(str_from(text, size), '\n') + 1;
    return str_before(text, MIN(size, text.size));
}

/* The fields "file" and "text": the numbers of two strings that all uses of the macro share. */
static pk_error *write_macro_text(struct rendering *job, uint32_t scope, uint32_t first,
                                  uint32_t last)
{
    struct listing_scratch *scratch = job->scratch;
    const struct cov_map *map = job->coverage->map;
    uint32_t file = cov_scope_file(map, &job->body->scopes[scope]);
    const uint64_t *number = u64_map_insert(
        &scratch->numbers, hash_pair(file, (uint64_t)first << 32 | last), scratch->string_count);
    TRY_ALLOC(number);
    if (*number == scratch->string_count) {
        struct str text = STR("");
        TRY(job->style->read_source(job->style->context, file, &text));
        add_string(scratch, lines_of(text.data ? text : STR(""), first, last));
        add_string(scratch, map->files[file].path);
    }
    json_u64(&job->details, "text", *number);
    json_u64(&job->details, "file", *number + 1);
    return NULL;
}

/* The lines and segments of a scope, and those of the macros that it expands. */
static pk_error *write_scope(struct rendering *job, uint32_t scope)
{
    struct json *json = &job->details;
    struct listing_scratch *scratch = job->scratch;
    TRY(cov_scope_segments(&scratch->segments, job->body, job->counts, scope));
    scratch->lines.count = 0;
    TRY(cov_segments_lines(&scratch->segments, &scratch->lines));
    write_runs(json, "lines", scratch->lines.items, scratch->lines.count);
    const pk_segment *segments = scratch->segments.list.items;
    size_t count = scratch->segments.list.count;
    write_segments(json, segments, count);
    if (!job->style->read_source)
        return NULL;
    if (count && scope != job->body->main_scope)
        TRY(write_macro_text(job, scope, segments[0].line, segments[count - 1].line));
    json_array(json, "expansions");
    FOR_EACH_REGION (region, job->body, scope) {
        if (!cov_region_expands(job->body, region))
            continue;
        json_object(json, NULL);
        json_array(json, "range");
        write_range(json, range_between(region->start, region->end));
        json_end_array(json);
        TRY(write_scope(job, region->expanded));
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

static pk_error *write_instance_view(struct rendering *job)
{
    const struct cov_map *map = job->coverage->map;
    const struct cov_body *body = job->body;
    struct json *json = &job->details;
    json_object(json, NULL);
    TRY(write_scope(job, body->main_scope));
    json_array(json, "branches");
    for (uint32_t scope = 0; scope < body->scope_count; scope++) {
        FOR_EACH_BRANCH (branch, body, scope) {
            const uint32_t *values = branch->values;
            write_branch(
                json,
                &(pk_branch){cov_shown_range(map, body, scope, branch->start, branch->end),
                             {cov_value(job->counts, values[0]), cov_value(job->counts, values[1])},
                             {!values[0], !values[1]},
                             scope != body->main_scope});
        }
    }
    json_end_array(json);
    json_array(json, "decisions");
    for (uint32_t i = 0; i < body->decision_count; i++) {
        pk_decision decision;
        TRY(cov_decide(body, &body->decisions[i], job->counts, &job->scratch->arena, &decision));
        decision.range = cov_shown_range(map, body, body->decisions[i].scope,
                                         body->decisions[i].start, body->decisions[i].end);
        write_decision(json, &decision);
    }
    json_end_array(json);
    json_end_object(json);
    return NULL;
}

/* An instance is its name, count and staleness, and its view if that differs from the file's. */
static pk_error *write_instances(struct rendering *job, const pk_function *function)
{
    struct json *json = &job->details;
    json_array(json, NULL);
    for (size_t i = 0; i < function->instance_count; i++) {
        const pk_instance *instance = &function->instances[i];
        job->body = job->coverage->map->functions.items[instance->id].body;
        job->counts = &job->coverage->counts[instance->id];
        json_array(json, NULL);
        struct str text = {instance->name, instance->name_size};
        /* Straight into the strings, since a file's demangled names can take megabytes. */
        if (i && job->style->demangles && str_find(text, '\0') == text.size) {
            demangle_full(without_file_prefix(text), &job->scratch->strings);
            text.size = 0;
        }
        size_t name = add_string(job->scratch, text);
        JSON_NUMBERS(json, name, instance->count, instance->is_mismatched);
        bool has_own_view = function->instance_count > 1
                                ? job->style->instances && job->counts->has_run
                                : job->style->read_source && job->body->scope_count > 1;
        if (has_own_view)
            TRY(write_instance_view(job));
        json_end_array(json);
    }
    json_end_array(json);
    return NULL;
}

/* Runs of lines name a set by number, and a set holds the steps from one test to the next. */
static pk_error *write_tests(struct rendering *job, const struct html_file *file)
{
    struct json *json = &job->details;
    struct u64_map *sets = &job->scratch->numbers;
    u64_map_free(sets);
    json_array(json, "test_sets");
    for (size_t i = 0; i < file->tested_count; i++) {
        const struct tested_lines *run = &file->tested[i];
        size_t known = sets->entries.count;
        TRY_ALLOC(u64_map_insert(sets, (uintptr_t)run->tests, known));
        if (sets->entries.count == known)
            continue;
        json_array(json, NULL);
        for (size_t j = 0; j < run->test_count; j++)
            JSON_NUMBERS(json, run->tests[j] - (j ? run->tests[j - 1] : 0));
        json_end_array(json);
    }
    json_end_array(json);
    json_array(json, "tested");
    for (size_t i = 0; i < file->tested_count; i++) {
        const struct tested_lines *run = &file->tested[i];
        JSON_NUMBERS(json, run->first, run->last, *u64_map_find(sets, (uintptr_t)run->tests));
    }
    json_end_array(json);
    u64_map_free(sets);
    return NULL;
}

static pk_error *write_details(struct rendering *job, const struct html_file *file, struct json *to)
{
    struct listing_scratch *scratch = job->scratch;
    const pk_listing *listing = &file->listing->data;
    scratch->details.size = scratch->strings.size = scratch->compressed.size = 0;
    scratch->string_count = 0;
    arena_reset(&scratch->arena);
    json_object(&job->details, NULL);
    json_array(&job->details, "instances");
    for (size_t i = 0; i < listing->function_count; i++)
        TRY(write_instances(job, &listing->functions[i]));
    json_end_array(&job->details);
    TRY(write_tests(job, file));
    json_end_object(&job->details);
    TRY(buffer_check(&scratch->details));
    buffer_str(&scratch->strings, buffer_text(&scratch->details));
    TRY(buffer_check(&scratch->strings));
    TRY(zlib_compress(buffer_text(&scratch->strings), 1, &scratch->compressed));
    json_base64(to, "details", buffer_text(&scratch->compressed));
    return NULL;
}

pk_error *render_listing_data(const pk_coverage *coverage, const struct html_style *style,
                              const struct html_file *file, struct listing_scratch *scratch,
                              struct json *json)
{
    const pk_listing *listing = &file->listing->data;
    const struct cov_exclusions *excluded = &file->listing->exclusions;
    write_runs(json, "lines", listing->lines, listing->line_run_count);
    write_runs(json, "changed", file->changed, file->changed_count);
    write_runs(json, "excluded", excluded->lines.items, excluded->lines.count);
    write_segments(json, listing->segments, listing->segment_count);
    json_array(json, "branches");
    for (size_t i = 0; i < listing->branch_count; i++)
        write_branch(json, &listing->branches[i]);
    json_end_array(json);
    json_array(json, "decisions");
    for (size_t i = 0; i < listing->decision_count; i++)
        write_decision(json, &listing->decisions[i]);
    json_end_array(json);
    json_array(json, "functions");
    for (size_t i = 0; i < listing->function_count; i++) {
        const pk_function *function = &listing->functions[i];
        JSON_NUMBERS(json, function->range.line, function->instance_count, function->count);
    }
    json_end_array(json);
    struct rendering job = {coverage, style, scratch,
                            .details = {.to = &scratch->details, .compact = true}};
    return write_details(&job, file, json);
}
