/*
 * The one pass over the sources. A worker builds a file's listing and renders it in every format.
 * Files differ a thousandfold in cost, so it does not wait for its turn: whoever finishes the
 * earliest file writes all that are ready. Formats that need the totals first are written last.
 */
#include "base/output.h"
#include "base/per_worker.h"
#include "ops/cov_report/by_test.h"
#include "ops/cov_report/report.h"
#include "ops/cov_report/writers/words.h"
#include "ops/cov_report/writers/writers.h"
#include "ops/coverage/lcov/records.h"
#include "ops/coverage/list.h"
#include "os/thread.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

enum { TAB_SIZE = 4, GREEN_PERCENT = 80, YELLOW_PERCENT = 50 };

struct worker {
    struct cov_lister lister;
    struct test_scratch tests;
    line_runs runs;
    struct u64_map names_in_use;
    struct buffer name;
    struct arena names, kept;
};

struct rendered {
    struct buffer lcov, text, json;
    bool is_ready;
};

struct pass {
    pk_cov *cov;
    const pk_cov_outputs *outputs;
    struct html_style style;
    struct html_site *site;
    uint8_t *states;                    /* of the sources, in the coverage's order */
    pk_coverage_totals *listing_totals; /* whatever the report's definition */
    struct buffer *classes;             /* for Cobertura */
    struct rendered *rendered;
    struct os_mutex lock; /* of is_ready, `written` and the outputs */
    size_t written;
    struct str *lcov_tests;
    atomic_bool *chosen_tests;
    atomic_bool diff_misfits;
    PER_WORKER(struct worker) workers;
    struct arena arena;
};

static void worker_free(struct worker *worker)
{
    cov_lister_free(&worker->lister);
    test_scratch_free(&worker->tests);
    vec_free(&worker->runs);
    u64_map_free(&worker->names_in_use);
    buffer_free(&worker->name);
    arena_free(&worker->names);
    arena_free(&worker->kept);
}

static void rendered_free(struct rendered *rendered)
{
    buffer_free(&rendered->lcov);
    buffer_free(&rendered->text);
    buffer_free(&rendered->json);
}

static void pass_free(struct pass *pass)
{
    html_site_release(&pass->site);
    for (size_t i = 0; pass->classes && i < pass->cov->summary.file_count; i++)
        buffer_free(&pass->classes[i]);
    for (size_t i = 0; pass->rendered && i < pass->cov->summary.file_count; i++)
        rendered_free(&pass->rendered[i]);
    per_worker_free(&pass->workers, worker_free);
    arena_free(&pass->arena);
}

/* ---- One file's figures ---- */

/* Tallies the lines of code within `wanted`, and lists those that never ran. */
static pk_error *find_uncovered(struct worker *worker, struct line_list wanted, pk_tally *tally,
                                struct line_list *uncovered)
{
    const pk_listing *listing = &worker->lister.listing.data;
    line_runs *runs = &worker->runs;
    runs->count = 0;
    *tally = (pk_tally){0};
    uint32_t open_until = 0; /* the next uncovered line goes on the last run if it is this one */
    size_t at = 0;
    for (size_t i = 0; i < listing->line_run_count; i++) {
        pk_line_run code = listing->lines[i];
        while (at < wanted.count && wanted.runs[at].last < code.first)
            at++;
        for (size_t j = at; j < wanted.count && wanted.runs[j].first <= code.last; j++) {
            pk_line_run both = {MAX(code.first, wanted.runs[j].first),
                                MIN(code.last, wanted.runs[j].last), 0};
            tally_add(tally, both.last - both.first + 1, code.count != 0);
            if (code.count)
                continue;
            if (runs->count && both.first == open_until)
                runs->items[runs->count - 1].last = both.last;
            else
                TRY_ALLOC(vec_push(runs, both));
            bool reaches_next = both.last == code.last && i + 1 < listing->line_run_count;
            open_until = reaches_next ? listing->lines[i + 1].first : 0;
        }
    }
    *uncovered = (struct line_list){
        arena_copy(&worker->kept, runs->items, runs->count * sizeof *runs->items), runs->count};
    TRY_ALLOC(uncovered->runs);
    return NULL;
}

/* A program that nobody builds or runs any more must not make every report stale. */
static bool is_in_profile(const pk_coverage *coverage, uint32_t file)
{
    const struct cov_file *entry = &coverage->map->files[file];
    for (uint32_t i = 0; i < entry->function_count; i++)
        if (coverage->counts[entry->functions[i]].match != COV_ABSENT)
            return true;
    return false;
}

static pk_error *measure(struct pass *pass, struct worker *worker, size_t index,
                         struct file_view *view)
{
    static const pk_line_run every_line = {0, UINT32_MAX, 0};
    pk_cov *cov = pass->cov;
    const pk_coverage *coverage = cov->project.coverage;
    struct file_summary *summary = &cov->files[index];
    struct cov_lister *lister = &worker->lister;
    uint32_t file = coverage->files.items[cov->indices[index]];
    if (cov->llvm_totals)
        TRY(cov_llvm_totals(&lister->listing, coverage, file, &summary->figures.totals));
    TRY(cov_list(lister, coverage, file, true));
    if (lister->state == SOURCE_IS_NEWER &&
        (cov->ignores_dates || !(cov->diffs[index] || is_in_profile(coverage, file))))
        lister->state = SOURCE_FITS;
    pass->states[cov->indices[index]] = (uint8_t)lister->state;
    pass->listing_totals[index] = lister->listing.data.totals;
    if (!cov->llvm_totals)
        summary->figures.totals = lister->listing.data.totals;
    summary->figures.excluded = lister->listing.data.excluded;
    *view = (struct file_view){summary, &lister->listing, &lister->source, {0}};
    const struct file_diff *diff = cov->diffs[index];
    if (diff)
        view->changed = (struct line_list){diff->added.items, diff->added.count};
    TRY(find_uncovered(worker, (struct line_list){&every_line, 1}, &(pk_tally){0},
                       &summary->uncovered));
    return find_uncovered(worker, view->changed, &summary->figures.changed_lines,
                          &summary->uncovered_changes);
}

/* Counts that were taken before the change stand on the lines of the diff's old side. */
static pk_error *apply_changes(struct pass *pass, struct worker *worker, size_t index)
{
    const pk_cov *cov = pass->cov;
    const struct file_diff *diff = cov->diffs[index];
    const struct cov_lister *lister = &worker->lister;
    bool fits = cov->changes.are_of_the_sources || diff_fits(diff, &lister->source);
    if (!fits)
        pass->diff_misfits = true;
    if (!pass->outputs->changed_tests)
        return NULL;
    struct tested_file file = {&cov->tests, &lister->listing, &worker->tests};
    bool is_current = fits && lister->state == SOURCE_FITS;
    return choose_tests(file, is_current || !diff->replaced.count ? &diff->added : &diff->replaced,
                        pass->chosen_tests);
}

/* ---- One file's outputs ---- */

/* lcov tells the functions of a file apart by name, but closures and overloads may share one. */
static pk_error *name_instance(struct worker *worker, pk_instance *instance, uint32_t line)
{
    struct buffer *name = &worker->name;
    name->size = 0;
    demangle_full(without_file_prefix((struct str){instance->name, instance->name_size}), name);
    for (uint64_t earlier = 1; earlier;) {
        uint64_t *times =
            u64_map_insert(&worker->names_in_use, hash_bytes(name->data, name->size), 0);
        TRY_ALLOC(times && !name->failed);
        if ((earlier = (*times)++))
            buffer_printf(name, " [line %u]", line);
    }
    instance->name_size = name->size;
    TRY_ALLOC(!name->failed &&
              (instance->name = arena_copy(&worker->names, name->data, name->size)));
    return NULL;
}

static pk_error *name_functions(struct worker *worker)
{
    struct cov_listing *listing = &worker->lister.listing;
    arena_reset(&worker->names);
    u64_map_free(&worker->names_in_use);
    for (size_t i = 0; i < listing->functions.count; i++) {
        const pk_function *function = &listing->functions.items[i];
        pk_instance *first =
            listing->instances.items + (function->instances - listing->instances.items);
        TRY(name_instance(worker, first, function->range.line));
    }
    return NULL;
}

/* Readers add up a file's sections, so where the tests have the counts, the first has zeros. */
static pk_error *render_lcov(struct pass *pass, struct worker *worker, const struct file_view *view,
                             struct buffer *to)
{
    const struct tests *tests = &pass->cov->tests;
    struct lcov_style style = {.path = str_of(view->summary->figures.path),
                               .moves_branches = true,
                               .decisions = true,
                               .zeroes_lines = tests->names.count != 0};
    buffer_c_str(to, "TN:\n");
    lcov_put_listing(to, view->listing, &style);
    if (!tests->names.count)
        return NULL;
    return write_lcov_tests(to, (struct tested_file){tests, view->listing, &worker->tests},
                            style.path, pass->lcov_tests);
}

static void render_json(struct pass *pass, struct worker *worker, const struct file_view *view,
                        size_t index)
{
    struct json json = {.to = &pass->rendered[index].json, .compact = true};
    buffer_c_str(json.to, index ? ",\n" : "{\"files\":[\n");
    json_object(&json, NULL);
    write_json_file(&json, view, pass->cov->summary.has_changes);
    if (pass->cov->tests.names.count)
        write_json_tests(&json, &worker->tests);
    json_end_object(&json);
}

static pk_error *render_page(struct pass *pass, size_t index, unsigned number,
                             const struct file_view *view)
{
    const struct worker *worker = per_worker_at(&pass->workers, number);
    size_t line_count = cov_source_line_count(view->source);
    struct html_file file = {.listing = view->listing,
                             .totals = view->summary->figures.totals,
                             .changed = view->changed.runs,
                             .changed_count = view->changed.count,
                             .changed_lines = view->summary->figures.changed_lines,
                             .tested = worker->tests.tested.items,
                             .tested_count = worker->tests.tested.count};
    pk_line_run whole = {1, (uint32_t)line_count, 0};
    if (file.changed_count == 1 && file.changed->last == MAX_DIFF_LINE)
        file.changed = &whole;
    if (view->source->line_starts.count)
        file.source = (struct str){view->source->text, view->source->line_starts.items[line_count]};
    return html_site_add(pass->site, index, number, &file);
}

static pk_error *render_file(struct pass *pass, size_t index, unsigned number)
{
    const pk_cov_outputs *outputs = pass->outputs;
    const pk_cov *cov = pass->cov;
    struct worker *worker = per_worker_at(&pass->workers, number);
    struct file_view view;
    TRY(measure(pass, worker, index, &view));
    if (cov->diffs[index])
        TRY(apply_changes(pass, worker, index));
    if (outputs->lcov || outputs->cobertura || outputs->json || pass->site)
        TRY(name_functions(worker));
    if (cov->tests.names.count && (outputs->json || pass->site))
        TRY(find_tests_of_lines((struct tested_file){&cov->tests, view.listing, &worker->tests}));
    if (outputs->lcov)
        TRY(render_lcov(pass, worker, &view, &pass->rendered[index].lcov));
    if (outputs->text)
        write_annotated_file(&pass->rendered[index].text, &view);
    if (outputs->json)
        render_json(pass, worker, &view, index);
    if (outputs->cobertura)
        write_cobertura_class(&pass->classes[index], &view);
    return pass->site ? render_page(pass, index, number, &view) : NULL;
}

static pk_error *drain(pk_output *output, struct buffer *buffer)
{
    return output ? output_drain(output, buffer) : NULL;
}

static pk_error *write_ready_files(struct pass *pass)
{
    while (pass->written < pass->cov->summary.file_count &&
           pass->rendered[pass->written].is_ready) {
        struct rendered *next = &pass->rendered[pass->written];
        TRY(drain(pass->outputs->lcov, &next->lcov));
        TRY(drain(pass->outputs->text, &next->text));
        TRY(drain(pass->outputs->json, &next->json));
        rendered_free(next);
        pass->written++;
    }
    return NULL;
}

static pk_error *report_file(void *context, size_t index, unsigned number)
{
    struct pass *pass = context;
    TRY(render_file(pass, index, number));
    os_lock(&pass->lock);
    pass->rendered[index].is_ready = true;
    pk_error *error = write_ready_files(pass);
    os_unlock(&pass->lock);
    return error;
}

/* ---- The whole ---- */

static pk_error *open_site(struct pass *pass)
{
    const pk_cov *cov = pass->cov;
    const pk_coverage *coverage = cov->project.coverage;
    size_t count = cov->summary.file_count;
    const char **paths = ARENA_ARRAY(&pass->arena, const char *, count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = cov->files[i].figures.path;
    pass->style = (struct html_style){.directory = pass->outputs->html,
                                      .tab_size = TAB_SIZE,
                                      .high = GREEN_PERCENT,
                                      .low = YELLOW_PERCENT,
                                      .line_counts = true,
                                      .instances = true,
                                      .demangles = true,
                                      .region_totals = true,
                                      .has_changes = cov->summary.has_changes,
                                      .tests = cov->tests.names.items,
                                      .test_count = cov->tests.names.count};
    for (uint32_t id = 0; id < coverage->map->functions.count; id++) {
        const struct cov_body *body = coverage->map->functions.items[id].body;
        pass->style.branch_totals |= body && body->scopes[body->scope_count].first_branch;
        pass->style.condition_totals |= body && body->decision_count;
    }
    return html_site_open(&cov->env, coverage, &pass->style, paths, count, &pass->site);
}

static pk_error *start(struct pass *pass)
{
    const pk_cov *cov = pass->cov;
    size_t count = cov->summary.file_count;
    if (pass->outputs->changed_tests && !(cov->tests.names.count && cov->summary.has_changes))
        return error_new(PK_INVALID_ARGUMENT,
                         SETTING(changed_tests) " needs " SETTING(by_test) ", and " SETTING(
                             changed_since) " or " SETTING(diff));
    TRY_ALLOC(
        per_worker_reserve(&pass->workers, &cov->env) &&
        (pass->states = ARENA_ARRAY(&pass->arena, uint8_t, count)) &&
        (pass->listing_totals = ARENA_ARRAY(&pass->arena, pk_coverage_totals, count)) &&
        (pass->rendered = ARENA_ZEROED(&pass->arena, struct rendered, count)) &&
        (pass->classes = ARENA_ZEROED(&pass->arena, struct buffer, count)) &&
        (pass->chosen_tests = ARENA_ZEROED(&pass->arena, atomic_bool, cov->tests.names.count)));
    TRY(name_tests_for_lcov(&cov->tests, &pass->arena, &pass->lcov_tests));
    return pass->outputs->html ? open_site(pass) : NULL;
}

static pk_error *sum_up(struct pass *pass)
{
    pk_cov *cov = pass->cov;
    struct summary *summary = &cov->summary;
    summary->total = (pk_cov_figures){0};
    for (size_t i = 0; i < summary->file_count; i++) {
        const pk_cov_figures *file = &cov->files[i].figures;
        cov_totals_add(&summary->total.totals, &file->totals);
        cov_totals_add(&summary->total.excluded, &file->excluded);
        tally_join(&summary->total.changed_lines, file->changed_lines);
        if (!summary->staleness &&
            (pass->states[i] == SOURCE_IS_NEWER || pass->states[i] == SOURCE_MISFITS))
            summary->staleness = "sources have changed since the programs were built";
    }
    for (size_t i = 0; i < summary->file_count && !summary->staleness; i++)
        if (cov->diffs[i] && cov->diffs[i]->is_binary)
            summary->staleness =
                "the diff takes a source for binary (make it with git diff --text)";
    if (!summary->staleness && pass->diff_misfits)
        summary->staleness = "the diff's new lines are not those of the sources";
    bool is_first = !cov->is_measured;
    cov->is_measured = true;
    return is_first ? cov_warn_of_sources(&cov->env, cov->project.coverage, pass->states) : NULL;
}

static pk_error *finish_json(const struct pass *pass, struct buffer *to)
{
    const pk_cov *cov = pass->cov;
    const struct project *project = &cov->project;
    struct json json = {.to = to, .compact = true, .has_items = true, .depth = 1};
    buffer_c_str(to, "\n]");
    write_json_summary(&json, &cov->summary);
    json_array(&json, "programs");
    for (size_t i = 0; i < project->has_run.count; i++) {
        json_object(&json, NULL);
        json_c_str(&json, "path", project->coverage->map->programs.items[i].path);
        json_bool(&json, "ran", project->has_run.items[i]);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_array(&json, "tests");
    for (size_t i = 0; i < cov->tests.names.count; i++)
        json_c_str(&json, NULL, cov->tests.names.items[i]);
    json_end_array(&json);
    json_end_object(&json);
    buffer_char(to, '\n');
    return output_drain(pass->outputs->json, to);
}

static pk_error *finish(struct pass *pass)
{
    const pk_cov_outputs *outputs = pass->outputs;
    const pk_cov *cov = pass->cov;
    SCOPED(buffer_free) struct buffer text = {0};
    if (pass->site)
        TRY(html_site_finish(pass->site));
    if (outputs->cobertura)
        TRY(write_cobertura(outputs->cobertura, &cov->summary, pass->classes,
                            pass->listing_totals));
    if (outputs->json)
        TRY(finish_json(pass, &text));
    if (outputs->markdown)
        TRY(write_markdown(&text, &cov->summary));
    TRY(drain(outputs->markdown, &text));
    for (size_t i = 0; i < cov->tests.names.count; i++)
        if (pass->chosen_tests[i])
            lcov_put_line(&text, STR(""), str_of(cov->tests.names.items[i]));
    TRY(drain(outputs->changed_tests, &text));
    if (outputs->table)
        TRY(write_summary_table(&text, &cov->summary, outputs));
    return drain(outputs->table, &text);
}

static pk_error *check_some_source_exists(const pk_cov *cov)
{
    const pk_coverage *coverage = cov->project.coverage;
    for (size_t i = 0; i < coverage->files.count; i++)
        if (coverage->map->files[coverage->files.items[i]].modified)
            return NULL;
    return error_in_file(error_remedy(error_new(PK_NOT_FOUND, "no source file can be read"),
                                      "if the sources have moved, set " SETTING(path_pairs)),
                         coverage->map->files[coverage->files.items[0]].local_path);
}

pk_error *pk_cov_write(pk_cov *cov, const pk_cov_outputs *outputs)
{
    pk_cov_outputs own;
    TRY(OPTIONS_LOAD(&own, outputs));
    if (own.html || own.text)
        TRY(check_some_source_exists(cov));
    SCOPED(pass_free) struct pass pass = {.cov = cov, .outputs = &own};
    TRY(start(&pass));
    pk_error *error = parallel_for(&cov->env, cov->summary.file_count, report_file, &pass);
    FOR_EACH_WORKER (worker, &pass.workers)
        arena_adopt(&cov->arena, &worker->kept);
    TRY(error);
    TRY(sum_up(&pass));
    return finish(&pass);
}
