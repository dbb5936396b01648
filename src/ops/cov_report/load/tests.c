/*
 * Counting each file anew for each test would repeat the costly part, which is finding the distinct
 * spans among the regions of all instances and sorting them. That is done once, in a plan that also
 * gives the span of every region. A test then adds the counts of the functions that it ran to their
 * spans, and only the files that it touched are flattened into lines.
 */
#include "ops/cov_report/load/tests.h"

#include "base/cursor.h"
#include "base/path.h"
#include "base/search.h"
#include "model/coverage/view.h"
#include "ops/cov_report/load/counts.h"

struct file_plan {
    struct cov_span *spans; /* sorted, without counts */
    struct keyed *instances;
    size_t span_count, instance_count;
    size_t first_span; /* among those of all files */
};

struct test_worker {
    pk_coverage *coverage;   /* of the test in hand */
    VEC(uint32_t) functions; /* those that it ran */
    VEC(uint32_t) files;     /* likewise */
    bool *is_touched;        /* for each file */
    uint64_t *span_counts;   /* for the spans of all files */
    VEC(struct cov_counts) earlier;
    struct cov_view view;
    line_runs runs;
    struct buffer encoded;
    VEC(struct test_lines) found;
    struct arena values, kept;
};

struct job {
    const pk_coverage *all;
    const found_files *profiles;
    struct tests *tests;
    uint32_t *order;         /* the profiles, by test */
    VEC(size_t) test_starts; /* into that, and one more */
    struct file_plan *plans; /* for each of the map's files */
    uint32_t **spans_of;     /* for each function: each region's span in its file, or NO_INDEX */
    size_t span_count;
    struct counts_reader reader;
    PER_WORKER(struct test_worker) workers;
    struct arena arena;
};

void tests_free(struct tests *tests)
{
    vec_free(&tests->names);
    vec_free(&tests->lines);
    arena_free(&tests->arena);
}

static void worker_free(struct test_worker *worker)
{
    pk_coverage_free(worker->coverage);
    vec_free(&worker->functions);
    vec_free(&worker->files);
    free(worker->is_touched);
    free(worker->span_counts);
    vec_free(&worker->earlier);
    cov_view_free(&worker->view);
    vec_free(&worker->runs);
    buffer_free(&worker->encoded);
    vec_free(&worker->found);
    arena_free(&worker->values);
    arena_free(&worker->kept);
}

static void job_free(struct job *job)
{
    per_worker_free(&job->workers, worker_free);
    counts_reader_close(&job->reader);
    vec_free(&job->test_starts);
    arena_free(&job->arena);
}

/* ---- Names ---- */

static struct str without_extension(struct str name)
{
    static const char *const extensions[] = {".profraw", ".profdata", ".proftext"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        size_t at = str_search(name, str_of(extensions[i]));
        if (at && at < name.size)
            return str_before(name, at);
    }
    return name;
}

/* Beneath the directory that holds all profiles, a file is a test, and so is a directory of them.
 */
static pk_error *name_profiles(struct job *job, const char *current, struct str *names)
{
    SCOPED(buffer_free) struct buffer path = {0};
    size_t common = SIZE_MAX;
    for (size_t i = 0; i < job->profiles->count; i++) {
        struct str given = str_of(job->profiles->items[i].path);
        path_join_normalized(&path, path_is_absolute(given) ? STR("") : str_of(current), given);
        names[i] = (struct str){arena_copy(&job->arena, path.data, path.size), path.size};
        TRY_ALLOC(!path.failed && names[i].data);
        size_t shared = 0;
        while (shared < MIN(common, names[i].size) && shared < names[0].size &&
               names[i].data[shared] == names[0].data[shared])
            shared++;
        while (shared && !os_is_separator(names[0].data[shared - 1]))
            shared--;
        common = shared;
    }
    for (size_t i = 0; i < job->profiles->count; i++) {
        struct str name = str_from(names[i], common);
        size_t slash = str_find_last(name, '/');
        names[i] = slash < name.size && !job->profiles->items[i].is_named ? str_before(name, slash)
                                                                          : without_extension(name);
    }
    return NULL;
}

static pk_error *name_tests(const pk_env *env, struct job *job, const char *current)
{
    size_t count = job->profiles->count;
    struct str *names = ARENA_ARRAY(&job->arena, struct str, count);
    TRY_ALLOC(names && (job->order = ARENA_ARRAY(&job->arena, uint32_t, count)));
    TRY(name_profiles(job, current, names));
    for (uint32_t i = 0; i < count; i++)
        job->order[i] = i;
    TRY(sort_by_text(env, job->order, count, names));
    for (size_t i = 0; i < count; i++) {
        struct str name = names[job->order[i]];
        if (i && str_equal(name, names[job->order[i - 1]]))
            continue;
        const char *copy = arena_string(&job->tests->arena, name.data, name.size);
        TRY_ALLOC(copy && vec_push(&job->tests->names, copy) && vec_push(&job->test_starts, i));
    }
    TRY_ALLOC(vec_push(&job->test_starts, count));
    return NULL;
}

/* ---- The plan ---- */

static uint32_t find_span(const struct file_plan *plan, const struct cov_region *region)
{
    size_t at = COUNT_UP_TO(plan->spans, plan->span_count, start, region->start) - 1;
    while (plan->spans[at].end != region->end)
        at--;
    /* As in cov_span_absorb(), only regions of the span's own kind count. */
    return plan->spans[at].kind == region->kind ? (uint32_t)at : NO_INDEX;
}

static pk_error *start_worker(const struct job *job, struct test_worker *worker)
{
    if (worker->coverage)
        return NULL;
    const struct cov_map *map = job->all->map;
    TRY(coverage_new(map, &worker->coverage));
    for (size_t id = 0; id < map->functions.count; id++)
        worker->coverage->counts[id].is_hidden = job->all->counts[id].is_hidden;
    TRY_ALLOC(worker->is_touched = NEW_ZEROED(bool, map->file_count));
    return NULL;
}

static pk_error *plan_file(void *context, size_t index, unsigned number)
{
    struct job *job = context;
    struct test_worker *worker = per_worker_at(&job->workers, number);
    const struct cov_map *map = job->all->map;
    uint32_t file = job->all->files.items[index];
    struct cov_view *view = &worker->view;
    TRY(start_worker(job, worker));
    TRY(cov_view_file(view, worker->coverage, file));
    struct file_plan *plan = &job->plans[file];
    *plan = (struct file_plan){.span_count = view->segments.spans.count,
                               .instance_count = view->instances.count};
    plan->spans = arena_copy(&worker->kept, view->segments.spans.items,
                             plan->span_count * sizeof *plan->spans);
    plan->instances = arena_copy(&worker->kept, view->instances.items,
                                 plan->instance_count * sizeof *plan->instances);
    TRY_ALLOC(plan->spans && plan->instances);
    for (uint32_t i = 0; i < map->files[file].function_count; i++) {
        uint32_t id = map->files[file].functions[i];
        const struct cov_body *body = map->functions.items[id].body;
        for (uint32_t scope = 0; job->spans_of[id] && scope < body->scope_count; scope++)
            if (cov_scope_file(map, &body->scopes[scope]) == file)
                FOR_EACH_REGION (region, body, scope)
                    job->spans_of[id][region - body->regions] = find_span(plan, region);
    }
    return NULL;
}

/* A function that no test ran needs no spans, and instances of one body share theirs. */
static pk_error *make_plan(const pk_env *env, struct job *job)
{
    const struct cov_map *map = job->all->map;
    TRY_ALLOC((job->plans = ARENA_ZEROED(&job->arena, struct file_plan, map->file_count)) &&
              (job->spans_of = ARENA_ZEROED(&job->arena, uint32_t *, map->functions.count)));
    SCOPED(u64_map_free) struct u64_map first_of_body = {0};
    for (uint32_t id = 0; id < map->functions.count; id++) {
        const struct cov_body *body = map->functions.items[id].body;
        if (!cov_is_visible(job->all, id) || !job->all->counts[id].has_run)
            continue;
        const uint64_t *first = u64_map_insert(&first_of_body, (uintptr_t)body, id);
        TRY_ALLOC(first);
        size_t count = body->scopes[body->scope_count].first_region;
        TRY_ALLOC(job->spans_of[id] = *first == id ? ARENA_ARRAY(&job->arena, uint32_t, count)
                                                   : job->spans_of[*first]);
    }
    TRY(parallel_for(env, job->all->files.count, plan_file, job));
    for (size_t file = 0; file < map->file_count; file++) {
        job->plans[file].first_span = job->span_count;
        job->span_count += job->plans[file].span_count;
    }
    return NULL;
}

/* ---- One test ---- */

struct taking {
    const struct job *job;
    struct test_worker *worker;
};

/* A test may have several profiles, whose values add up. */
static pk_error *take_record(void *context, uint64_t key, const struct instr_record *record)
{
    const struct job *job = ((struct taking *)context)->job;
    struct test_worker *worker = ((struct taking *)context)->worker;
    const struct cov_map *map = job->all->map;
    struct cov_counts *counts = worker->coverage->counts;
    uint32_t first = cov_map_find(map, key);
    bool is_wanted = false;
    worker->earlier.count = 0;
    for (uint32_t id = first; id < map->functions.count && map->functions.items[id].key == key;
         id++) {
        is_wanted |= job->spans_of[id] != NULL;
        TRY_ALLOC(vec_push(&worker->earlier, counts[id]));
    }
    if (!is_wanted)
        return NULL;
    TRY(coverage_add_record(worker->coverage, first, record, &worker->values));
    for (uint32_t id = first; id < first + worker->earlier.count; id++) {
        struct cov_counts earlier = worker->earlier.items[id - first];
        if (!job->spans_of[id] || counts[id].values == earlier.values) {
            counts[id] = earlier;
            continue;
        }
        TRY_ALLOC(earlier.values || vec_push(&worker->functions, id));
        const struct cov_body *body = map->functions.items[id].body;
        uint64_t *values = (uint64_t *)counts[id].values;
        for (uint32_t i = 0; earlier.values && i < body->first_counter + body->counter_count; i++)
            values[i] = saturating_add(values[i], earlier.values[i]);
    }
    return NULL;
}

static pk_error *add_to_spans(const struct job *job, struct test_worker *worker, uint32_t id)
{
    const struct cov_map *map = job->all->map;
    const struct cov_body *body = map->functions.items[id].body;
    const uint64_t *values = worker->coverage->counts[id].values;
    for (uint32_t scope = 0; scope < body->scope_count; scope++) {
        uint32_t file = cov_scope_file(map, &body->scopes[scope]);
        if (!job->plans[file].span_count)
            continue;
        TRY_ALLOC(worker->is_touched[file] || vec_push(&worker->files, file));
        worker->is_touched[file] = true;
        uint64_t *counts = worker->span_counts + job->plans[file].first_span;
        FOR_EACH_REGION (region, body, scope) {
            uint32_t span = job->spans_of[id][region - body->regions];
            if (span != NO_INDEX)
                counts[span] = saturating_add(counts[span], values[region->value]);
        }
    }
    return NULL;
}

/* Each run is the lines since the last run, its further lines and its count, as ULEB128 numbers. */
static pk_error *keep_lines(struct test_worker *worker, uint32_t test, uint32_t file)
{
    struct buffer *to = &worker->encoded;
    uint32_t last = 0;
    to->size = 0;
    for (const pk_line_run *run = worker->runs.items;
         run && run < worker->runs.items + worker->runs.count; run++) {
        if (!run->count)
            continue;
        buffer_uleb(to, run->first - last);
        buffer_uleb(to, run->last - run->first);
        buffer_uleb(to, run->count);
        last = run->last;
    }
    struct test_lines lines = {
        test, file, {arena_copy(&worker->kept, to->data, to->size), to->size}};
    TRY_ALLOC(!to->failed && lines.runs.data && (!to->size || vec_push(&worker->found, lines)));
    return NULL;
}

static pk_error *flatten(const struct job *job, struct test_worker *worker, uint32_t test,
                         uint32_t file)
{
    const struct file_plan *plan = &job->plans[file];
    struct cov_view *view = &worker->view;
    view->segments.spans.count = view->instances.count = worker->runs.count = 0;
    TRY_ALLOC(vec_reserve(&view->segments.spans, plan->span_count) &&
              vec_reserve(&view->instances, plan->instance_count));
    uint64_t *counts = worker->span_counts + plan->first_span;
    for (size_t i = 0; i < plan->span_count; i++) {
        view->segments.spans.items[i] = plan->spans[i];
        view->segments.spans.items[i].count = counts[i];
        counts[i] = 0;
    }
    view->segments.spans.count = plan->span_count;
    view->instances.count = plan->instance_count;
    copy_bytes(view->instances.items, plan->instances,
               plan->instance_count * sizeof *plan->instances);
    worker->is_touched[file] = false;
    TRY(cov_view_segments(view, worker->coverage));
    TRY(cov_segments_lines(&view->segments, &worker->runs));
    return keep_lines(worker, test, file);
}

static pk_error *count_test(void *context, size_t test, unsigned number)
{
    struct job *job = context;
    struct test_worker *worker = per_worker_at(&job->workers, number);
    TRY(start_worker(job, worker));
    TRY_ALLOC(worker->span_counts || (worker->span_counts = NEW_ZEROED(uint64_t, job->span_count)));
    for (size_t i = job->test_starts.items[test]; i < job->test_starts.items[test + 1]; i++)
        TRY(read_counts(&job->reader, number, job->profiles->items[job->order[i]].path, take_record,
                        &(struct taking){job, worker}));
    for (size_t i = 0; i < worker->functions.count; i++)
        TRY(add_to_spans(job, worker, worker->functions.items[i]));
    for (size_t i = 0; i < worker->files.count; i++)
        TRY(flatten(job, worker, (uint32_t)test, worker->files.items[i]));
    for (size_t i = 0; i < worker->functions.count; i++)
        worker->coverage->counts[worker->functions.items[i]] = (struct cov_counts){0};
    worker->functions.count = worker->files.count = 0;
    arena_reset(&worker->values);
    return NULL;
}

static int by_file_then_test(const void *left, const void *right)
{
    const struct test_lines *a = left;
    const struct test_lines *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->test, b->test);
}

static pk_error *gather(struct job *job)
{
    struct tests *tests = job->tests;
    size_t file_count = job->all->map->file_count;
    TRY_ALLOC(vec_reserve(&tests->lines, 1) &&
              (tests->file_starts = ARENA_ZEROED(&tests->arena, uint32_t, file_count + 1)));
    FOR_EACH_WORKER (worker, &job->workers) {
        for (size_t i = 0; i < worker->found.count; i++) {
            TRY_ALLOC(tests->lines.count < UINT32_MAX &&
                      vec_push(&tests->lines, worker->found.items[i]));
            tests->file_starts[worker->found.items[i].file + 1]++;
        }
        arena_adopt(&tests->arena, &worker->kept);
    }
    qsort(tests->lines.items, tests->lines.count, sizeof *tests->lines.items, by_file_then_test);
    for (size_t file = 0; file < file_count; file++)
        tests->file_starts[file + 1] += tests->file_starts[file];
    return NULL;
}

pk_error *tests_load(const pk_env *env, const struct project *project, struct tests *tests)
{
    SCOPED(job_free)
    struct job job = {
        .all = project->coverage, .profiles = &project->inputs.profiles, .tests = tests};
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    TRY(name_tests(env, &job, project->filter.current));
    TRY(make_plan(env, &job));
    TRY(counts_reader_open(env, &job.reader));
    TRY(parallel_for(env, tests->names.count, count_test, &job));
    return gather(&job);
}

pk_error *test_lines_decode(const struct test_lines *lines, const pk_line_run *covered,
                            size_t covered_count, line_runs *runs)
{
    runs->count = 0;
    struct cursor cursor = cursor_over(lines->runs.data, lines->runs.size);
    size_t at = 0;
    for (pk_line_run run = {0}; cursor_left(&cursor);) {
        run.first = run.last + (uint32_t)cursor_uleb(&cursor);
        run.last = run.first + (uint32_t)cursor_uleb(&cursor);
        run.count = cursor_uleb(&cursor);
        if (at < covered_count && covered[at].last < run.first)
            at += COUNT_UP_TO(covered + at, covered_count - at, last, run.first - 1);
        for (size_t i = at; i < covered_count && covered[i].first <= run.last; i++)
            TRY_ALLOC(!covered[i].count ||
                      vec_push(runs, (pk_line_run){MAX(run.first, covered[i].first),
                                                   MIN(run.last, covered[i].last), run.count}));
    }
    return NULL;
}
