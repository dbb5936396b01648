/* Chooses what a report shows, heaviest first, and puts it into the page as JSON. */
#include "base/output.h"
#include "ops/diff/changes.h"
#include "ops/report/page.h"
#include "ops/report/page_names.h"
#include "ops/report/tallies.h"
#include "profkit/inspect.h"

/* A section ends at either limit. With the rows themselves and the page, the sum is under 5 MB. */
struct allowance {
    size_t rows, name_bytes;
};
static const struct allowance function_allowance = {5000, 1200000};
static const struct allowance frame_allowance = {10000, 1000000};
static const struct allowance call_allowance = {2000, 300000};
static const struct allowance indirect_call_allowance = {1000, 150000};
static const struct allowance change_allowance = {1000, 400000};

struct report {
    struct weights weights, baseline;
    struct page_names names;
    struct buffer text;
    struct json json;
    struct allowance section; /* rows left, and the size of the names at which it ends */
    struct {
        uint64_t functions, functions_weight, frames, calls, changes;
    } omitted;
};

static void report_free(struct report *report)
{
    weights_free(&report->weights);
    weights_free(&report->baseline);
    page_names_free(&report->names);
    buffer_free(&report->text);
}

static void allow(struct report *report, struct allowance allowance)
{
    report->section =
        (struct allowance){allowance.rows, report->names.text.size + allowance.name_bytes};
}

static void start_section(struct report *report, const char *key, struct allowance allowance)
{
    allow(report, allowance);
    json_array(&report->json, key);
}

/* Opens the row's object, unless the section is full. */
static bool start_row(struct report *report)
{
    if (!report->section.rows || report->names.text.size >= report->section.name_bytes)
        return false;
    report->section.rows--;
    json_object(&report->json, NULL);
    return true;
}

static void write_name(struct report *report, const char *key, name_id name)
{
    struct str symbol = name == NO_NAME ? STR("(unknown)") : report->weights.names.texts[name];
    json_u64(&report->json, key, page_name(&report->names, symbol));
}

static void write_functions(struct report *report)
{
    const struct weights *weights = &report->weights;
    start_section(report, "functions", function_allowance);
    for (size_t rank = 0; rank < weights->covered; rank++) {
        const struct function_weight *function = &weights->of[weights_ranked(weights, rank)];
        if (!start_row(report)) {
            report->omitted.functions++;
            report->omitted.functions_weight =
                saturating_add(report->omitted.functions_weight, function->weight);
            continue;
        }
        write_name(report, "name", weights_ranked(weights, rank));
        json_u64(&report->json, "weight", function->weight);
        json_u64(&report->json, "max_count", function->max_count);
        json_u64(&report->json, "parts", function->parts);
        json_end_object(&report->json);
    }
    json_end_array(&report->json);
}

/* The curve has a logarithmic axis, so its points grow apart by a sixteenth each. */
static void write_curve(const struct weights *weights, struct json *json)
{
    static const double goals[] = {0.5, 0.9, 0.99};
    size_t reached = 0;
    uint64_t sum = 0;
    json_array(json, "curve");
    for (size_t count = 1, next = 1; count <= weights->covered; count++) {
        sum = saturating_add(sum, weights->of[weights_ranked(weights, count - 1)].weight);
        double share = share_of(sum, weights->total);
        double goal = 0;
        while (reached < COUNT_OF(goals) && share >= goals[reached])
            goal = goals[reached++];
        if (count < next && count < weights->covered && goal == 0)
            continue;
        next = count + (count / 16) + 1;
        json_object(json, NULL);
        json_u64(json, "functions", count);
        json_real(json, "share", share);
        if (goal > 0)
            json_real(json, "first_to_reach", goal);
        json_end_object(json);
    }
    json_end_array(json);
}

static pk_error *write_frames(const pk_env *env, struct report *report)
{
    SCOPED(leaders_free) struct leaders frames = LEADERS(frame_allowance.rows);
    SCOPED(u64_map_free) struct u64_map row_of_id = {0};
    TRY(tally_frames(env, &report->weights, &frames));
    start_section(report, "frames", frame_allowance);
    size_t i = 0;
    for (; i < frames.rows.count && start_row(report); i++) {
        const struct row *frame = &frames.rows.items[i];
        TRY_ALLOC(u64_map_insert(&row_of_id, frame->id, i));
        const uint64_t *parent = u64_map_find(&row_of_id, frame->parent);
        if (parent)
            json_u64(&report->json, "parent", *parent);
        write_name(report, "name", frame->name);
        json_u64(&report->json, "weight", frame->weight);
        json_end_object(&report->json);
    }
    json_end_array(&report->json);
    report->omitted.frames = frames.total - i;
    return NULL;
}

/* Writes the rows from `first` on, as far as they fit, and gives their number. */
static size_t write_call_rows(struct report *report, const row_list *calls, size_t first)
{
    size_t i = first;
    for (; i < calls->count && start_row(report); i++) {
        const struct row *call = &calls->items[i];
        write_name(report, "caller", call->caller);
        json_u64(&report->json, "site", sample_loc_line(call->place));
        json_u64(&report->json, "discriminator", sample_loc_discriminator(call->place));
        write_name(report, "target", call->name);
        json_u64(&report->json, "count", call->weight);
        json_u64(&report->json, "site_count", call->site_weight);
        json_u64(&report->json, "site_targets", call->site_targets);
        json_end_object(&report->json);
    }
    return i - first;
}

/* Direct calls would crowd out the indirect ones, so more of those follow the heaviest of all. */
static pk_error *write_calls(const pk_env *env, struct report *report)
{
    SCOPED(leaders_free) struct leaders calls = LEADERS(call_allowance.rows);
    SCOPED(leaders_free)
    struct leaders indirect = LEADERS(call_allowance.rows + indirect_call_allowance.rows);
    TRY(tally_calls(env, &report->weights, &calls, &indirect));
    start_section(report, "calls", call_allowance);
    size_t written = write_call_rows(report, &calls.rows, 0);
    size_t written_indirect = 0;
    for (size_t i = 0; i < written; i++)
        written_indirect += calls.rows.items[i].site_targets > 1;
    allow(report, indirect_call_allowance);
    written += write_call_rows(report, &indirect.rows, written_indirect);
    json_end_array(&report->json);
    report->omitted.calls = calls.total - written;
    return NULL;
}

static pk_error *write_baseline(const pk_env *env, struct report *report, const pk_input *input)
{
    SCOPED(changes_free) struct changes changes = {0};
    TRY(weights_load_like(env, input, &report->weights, &report->baseline));
    TRY(changes_find(env, &report->baseline, &report->weights, &changes));
    json_object(&report->json, "baseline");
    weights_render_json(&report->baseline, &report->json);
    json_real(&report->json, "moved", changes.moved);
    json_object(&report->json, "counts");
    for (enum change_status status = 0; status < CHANGE_STATUSES; status++)
        json_u64(&report->json, change_status_name(status), changes.counts[status]);
    json_end_object(&report->json);
    start_section(report, "changes", change_allowance);
    size_t i = 0;
    for (; i < changes.visible && start_row(report); i++) {
        json_u64(&report->json, "name", page_name(&report->names, changes.list.items[i].symbol));
        change_render_json(&changes.list.items[i], &report->json);
        json_end_object(&report->json);
    }
    json_end_array(&report->json);
    json_end_object(&report->json);
    report->omitted.changes = changes.list.count - i;
    return NULL;
}

static void write_omissions_and_names(struct report *report)
{
    struct json *json = &report->json;
    json_object(json, "omitted");
    json_u64(json, "functions", report->omitted.functions);
    json_u64(json, "functions_weight", report->omitted.functions_weight);
    json_u64(json, "frames", report->omitted.frames);
    json_u64(json, "calls", report->omitted.calls);
    json_u64(json, "changes", report->omitted.changes);
    json_u64(json, "long_names", report->names.shortened);
    json_end_object(json);
    json_array(json, "names");
    buffer_str(json->to, buffer_text(&report->names.text));
    json->has_items = report->names.json.has_items;
    json_end_array(json);
}

static pk_error *write_data(const pk_env *env, struct report *report, const pk_input *baseline)
{
    json_object(&report->json, NULL);
    weights_render_json(&report->weights, &report->json);
    write_functions(report);
    write_curve(&report->weights, &report->json);
    TRY(write_frames(env, report));
    TRY(write_calls(env, report));
    if (baseline)
        TRY(write_baseline(env, report, baseline));
    write_omissions_and_names(report);
    json_end_object(&report->json);
    return buffer_check(&report->names.text);
}

pk_error *pk_report(const pk_env *env, const pk_input *profile, const pk_report_options *options,
                    pk_output *output)
{
    pk_report_options own = {0};
    TRY(OPTIONS_LOAD(&own, options));
    SCOPED(report_free) struct report report = {0};
    report.json = (struct json){.to = &report.text, .compact = true, .in_html = true};
    report.names.json = (struct json){.to = &report.names.text, .compact = true, .in_html = true};
    TRY(weights_load(env, profile, (struct record_needs){.callees = true}, &report.weights));

    const char *page = own.json ? REPORT_DATA_MARK "\n" : (const char *)report_page;
    const char *mark = strstr(page, REPORT_DATA_MARK);
    buffer_bytes(&report.text, page, (size_t)(mark - page));
    TRY(write_data(env, &report, own.baseline));
    buffer_c_str(&report.text, mark + strlen(REPORT_DATA_MARK));
    return output_drain(output, &report.text);
}
