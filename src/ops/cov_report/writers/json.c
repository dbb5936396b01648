/* The JSON report, which docs/coverage.md describes. */
#include "ops/cov_report/writers/writers.h"

static void write_tally(struct json *json, const char *key, pk_tally tally)
{
    json_object(json, key);
    json_u64(json, "count", tally.count);
    json_u64(json, "covered", tally.covered);
    json_end_object(json);
}

static void write_totals(struct json *json, const char *key, const pk_coverage_totals *totals)
{
    json_object(json, key);
    write_tally(json, "lines", totals->lines);
    write_tally(json, "functions", totals->functions);
    write_tally(json, "regions", totals->regions);
    write_tally(json, "branches", totals->branches);
    write_tally(json, "mcdc", totals->conditions);
    json_end_object(json);
}

static void write_figures(struct json *json, const pk_cov_figures *figures, bool has_changes)
{
    write_totals(json, "totals", &figures->totals);
    write_totals(json, "excluded", &figures->excluded);
    if (has_changes)
        write_tally(json, "changed_lines", figures->changed_lines);
}

static void write_runs(struct json *json, const char *key, struct line_list lines, bool with_counts)
{
    json_array(json, key);
    for (size_t i = 0; i < lines.count; i++) {
        pk_line_run run = lines.runs[i];
        json_array(json, NULL);
        json_numbers(json, (uint64_t[]){run.first, run.last, run.count}, with_counts ? 3 : 2);
        json_end_array(json);
    }
    json_end_array(json);
}

void write_json_file(struct json *json, const struct file_view *file, bool has_changes)
{
    const pk_listing *listing = &file->listing->data;
    json_c_str(json, "path", file->summary->figures.path);
    write_figures(json, &file->summary->figures, has_changes);
    write_runs(json, "uncovered", file->summary->uncovered, false);
    if (has_changes)
        write_runs(json, "uncovered_changes", file->summary->uncovered_changes, false);
    write_runs(json, "lines", (struct line_list){listing->lines, listing->line_run_count}, true);
    json_array(json, "functions");
    for (size_t i = 0; i < listing->function_count; i++) {
        const pk_function *function = &listing->functions[i];
        json_object(json, NULL);
        json_str(json, "name",
                 (struct str){function->instances->name, function->instances->name_size});
        json_u64(json, "line", function->range.line);
        json_u64(json, "end_line", function->range.end_line);
        json_u64(json, "count", function->count);
        json_end_object(json);
    }
    json_end_array(json);
    json_array(json, "branches");
    for (size_t i = 0; i < listing->branch_count; i++) {
        const pk_branch *branch = &listing->branches[i];
        json_object(json, NULL);
        json_u64(json, "line", branch->range.line);
        json_u64(json, "column", branch->range.column);
        for (size_t side = 0; side < 2; side++)
            if (!branch->is_folded[side])
                json_u64(json, side ? "false" : "true", branch->counts[side]);
        json_end_object(json);
    }
    json_end_array(json);
}

void write_json_summary(struct json *json, const struct summary *summary)
{
    json_c_str(json, "root", summary->root);
    write_figures(json, &summary->total, summary->has_changes);
    json_u64(json, "excluded_functions", summary->excluded_functions);
    json_u64(json, "excluded_files", summary->excluded_files);
    json_u64(json, "outside_files", summary->outside_files);
    json_u64(json, "older_programs", summary->older_programs);
    json_u64(json, "older_profiles", summary->older_profiles);
    json_c_str(json, "stale", summary->staleness);
    if (!summary->has_changes)
        return;
    json_array(json, "changed_without_code");
    for (size_t i = 0; i < summary->unmapped_count; i++)
        json_c_str(json, NULL, summary->unmapped[i]);
    json_end_array(json);
}
