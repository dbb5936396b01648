/*
 * lcov as llvm-cov writes it: an FN line for each instance, a macro's branches both where it is
 * used and where it is defined, and totals by function. lcov/records.h has the flavor of the
 * listing.
 */
#include "ops/coverage/lcov/records.h"
#include "ops/coverage/llvm/writing.h"

enum { FUNCTIONS_PER_CHUNK = 512 };

/* A branch at the end of a chain of macro uses, or on its own. */
struct placed_branch {
    const cov_place
        *sites; /* the start of each use, outermost first; else the branch's own start */
    const struct cov_branch *branch;
    uint64_t counts[2];
    uint32_t depth;
    uint32_t number; /* in the order in which LLVM collects each of the two kinds */
    bool is_in_macro;
};

struct lcov_worker {
    VEC(struct placed_branch) branches, run;
    VEC(struct keyed) order;
    struct arena sites;
    uint32_t numbers[2];
    struct hash_index sums; /* of `branches`, while instances add up */
    bool adds_instances;
};

/* One file can be a third of the job, so each kind of its records has chunks of its own. */
struct chunk {
    enum { PATH, NAMES, COUNTS, LINES, BRANCHES, TOTALS, LISTING } kind;
    uint32_t file;
    uint32_t first, end; /* into the file's functions */
};

struct lcov_job {
    struct writing *job;
    VEC(struct chunk) chunks;
    PER_WORKER(struct lcov_worker) workers;
};

static void lcov_worker_free(struct lcov_worker *worker)
{
    vec_free(&worker->branches);
    vec_free(&worker->run);
    vec_free(&worker->order);
    arena_free(&worker->sites);
    hash_index_free(&worker->sums);
}

static int compare_sites(const struct placed_branch *a, const struct placed_branch *b)
{
    for (uint32_t i = 0; i < MIN(a->depth, b->depth); i++)
        if (a->sites[i] != b->sites[i])
            return COMPARE(a->sites[i], b->sites[i]);
    return COMPARE(a->depth, b->depth);
}

/* Separate instances keep LLVM's order. */
static int compare_numbered(const void *left, const void *right)
{
    const struct placed_branch *a = left;
    const struct placed_branch *b = right;
    int order = compare_sites(a, b);
    order = order ? order : COMPARE(a->number, b->number);
    return order ? order : COMPARE(a->is_in_macro, b->is_in_macro);
}

/* LLVM 22 compares only the sites, and so adds up all conditions of one macro. */
static int compare_sums(const void *left, const void *right)
{
    const struct placed_branch *a = left;
    const struct placed_branch *b = right;
    int order = compare_sites(a, b);
    order = order ? order : COMPARE(a->is_in_macro, b->is_in_macro);
    order = order ? order : COMPARE(a->branch->start, b->branch->start);
    return order ? order : COMPARE(b->branch->end, a->branch->end);
}

/* `placed` has all but the branch, its counts and its number. */
static pk_error *add_branches(struct lcov_worker *worker, const struct cov_body *body,
                              const struct cov_counts *counts, uint32_t scope,
                              struct placed_branch placed)
{
    FOR_EACH_BRANCH (branch, body, scope) {
        bool is_folded = !branch->values[0] && !branch->values[1];
        placed.number = worker->numbers[placed.is_in_macro];
        worker->numbers[placed.is_in_macro] += placed.is_in_macro || !is_folded;
        if (is_folded)
            continue;
        placed.branch = branch;
        placed.sites = placed.is_in_macro ? placed.sites : &branch->start;
        uint32_t at = (uint32_t)worker->branches.count;
        uint64_t hash =
            hash_pair(branch->start, placed.is_in_macro ? body->scopes[scope].trail : 0);
        TRY_ALLOC(worker->adds_instances
                      ? HASH_FIND_OR_PUSH(&worker->sums, &worker->branches, hash, at,
                                          !compare_sums(&worker->branches.items[at], &placed),
                                          placed)
                      : vec_push(&worker->branches, placed));
        uint64_t *sums = worker->branches.items[at].counts;
        for (size_t side = 0; side < 2; side++)
            sums[side] = saturating_add(sums[side], cov_value(counts, branch->values[side]));
    }
    return NULL;
}

static pk_error *add_macro_branches(struct lcov_worker *worker, const struct cov_body *body,
                                    const struct cov_counts *counts, uint32_t scope,
                                    const cov_place *outer, uint32_t depth)
{
    FOR_EACH_REGION (region, body, scope) {
        if (!cov_region_expands(body, region))
            continue;
        cov_place *sites = ARENA_ARRAY(&worker->sites, cov_place, depth + 1);
        TRY_ALLOC(sites);
        copy_bytes(sites, outer, depth * sizeof *sites);
        sites[depth] = region->start;
        TRY(add_macro_branches(worker, body, counts, region->expanded, sites, depth + 1));
        TRY(add_branches(
            worker, body, counts, region->expanded,
            (struct placed_branch){.sites = sites, .depth = depth + 1, .is_in_macro = true}));
    }
    return NULL;
}

static pk_error *collect_branches(struct lcov_worker *worker, const pk_coverage *coverage,
                                  uint32_t file)
{
    const struct cov_map *map = coverage->map;
    worker->branches.count = worker->numbers[0] = worker->numbers[1] = 0;
    arena_reset(&worker->sites);
    clear_for_reuse(&worker->sums);
    for (uint32_t i = 0; i < map->files[file].function_count; i++) {
        cov_prefetch(coverage, map->files[file].functions, i, map->files[file].function_count);
        uint32_t id = map->files[file].functions[i];
        const struct cov_body *body = map->functions.items[id].body;
        const struct cov_counts *counts = &coverage->counts[id];
        if (!cov_is_visible(coverage, id) || !body->scopes[body->scope_count].first_branch)
            continue;
        for (uint32_t scope = 0; scope < body->scope_count; scope++)
            if (cov_scope_file(map, &body->scopes[scope]) == file)
                TRY(add_branches(worker, body, counts, scope, (struct placed_branch){.depth = 1}));
        if (map->functions.items[id].file == file && body->scope_count > 1)
            TRY(add_macro_branches(worker, body, counts, body->main_scope, NULL, 0));
    }
    return NULL;
}

static pk_error *put_branches(struct lcov_worker *worker, struct buffer *to)
{
    static const bool skips_none[2] = {false, false};
    size_t count = worker->branches.count;
    TRY_ALLOC(vec_reserve(&worker->order, (2 * count) + 1));
    struct keyed *order = worker->order.items;
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){worker->branches.items[i].sites[0], i};
    sort_with_scratch(order, count, order + count);
    struct branch_numbers numbers = {0};
    for (size_t next = 0; next < count;) {
        cov_place start = order[next].key;
        for (worker->run.count = 0; next < count && order[next].key == start; next++)
            TRY_ALLOC(vec_push(&worker->run, worker->branches.items[order[next].value]));
        if (worker->run.count > 1)
            qsort(worker->run.items, worker->run.count, sizeof *worker->run.items,
                  worker->adds_instances ? compare_sums : compare_numbered);
        for (size_t i = 0; i < worker->run.count; i++)
            lcov_put_branch(to, &numbers, line_of(start), worker->run.items[i].counts, skips_none);
    }
    return NULL;
}

/* Versions of a function that differ in their hash lie side by side, and lcov knows only the name.
 */
static void put_functions(const pk_coverage *coverage, const struct chunk *chunk, struct buffer *to)
{
    uint32_t file = chunk->file;
    bool with_counts = chunk->kind == COUNTS;
    const struct cov_file *entry = &coverage->map->files[file];
    const struct cov_function *functions = coverage->map->functions.items;
    for (uint32_t i = chunk->first; i < chunk->end;) {
        if (i + 4 < chunk->end)
            __builtin_prefetch(cov_shown_name(coverage, entry->functions[i + 4]).data);
        uint32_t first = NO_INDEX;
        uint64_t count = 0;
        for (uint64_t key = functions[entry->functions[i]].key;
             i < chunk->end && functions[entry->functions[i]].key == key; i++) {
            uint32_t id = entry->functions[i];
            if (functions[id].file == file && cov_is_visible(coverage, id)) {
                first = MIN(first, id);
                count = saturating_add(count, cov_entry_count(coverage, id));
            }
        }
        if (first != NO_INDEX)
            lcov_put_named(to, with_counts ? STR("FNDA:") : STR("FN:"),
                           with_counts ? count : line_of(functions[first].body->regions[0].start),
                           cov_shown_name(coverage, first));
    }
}

static pk_error *put_lines(const struct writing *job, struct cov_listing *listing, uint32_t file,
                           struct buffer *to)
{
    struct cov_view *view = &listing->view;
    bool summary_only = job->options->summary_only;
    TRY(summary_only ? cov_view_instances(view, job->coverage, file)
                     : cov_view_file(view, job->coverage, file));
    pk_tally functions = {0};
    for (size_t first = 0, end; first < view->instances.count; first = end) {
        end = cov_group_end(view, first);
        while (first < end &&
               !cov_entry_count(job->coverage, (uint32_t)view->instances.items[first].value))
            first++;
        tally_add(&functions, 1, first < end);
    }
    lcov_put_tally(to, STR("FNF:"), STR("FNH:"), functions);
    listing->lines.count = 0;
    if (!summary_only)
        TRY(cov_segments_lines(&view->segments, &listing->lines));
    lcov_put_lines(to, listing->lines.items, listing->lines.count);
    return NULL;
}

static pk_error *put_totals(const struct writing *job, struct cov_listing *listing, uint32_t file,
                            struct buffer *to)
{
    pk_coverage_totals totals;
    TRY(cov_llvm_totals(listing, job->coverage, file, &totals));
    if (!job->options->skip_branches)
        lcov_put_tally(to, STR("BRF:"), STR("BRH:"), totals.branches);
    if (job->options->decisions) {
        TRY(cov_listing_build(listing, job->coverage, file));
        lcov_put_decisions(to, &listing->data, job->options->summary_only);
    }
    lcov_put_tally(to, STR("LF:"), STR("LH:"), totals.lines);
    buffer_c_str(to, "end_of_record\n");
    return NULL;
}

static pk_error *put_listing(struct writing *job, uint32_t file, unsigned worker, struct buffer *to)
{
    const pk_coverage_write_options *options = job->options;
    struct cov_lister *lister = per_worker_at(&job->listers, worker);
    TRY(cov_list(lister, job->coverage, file, false));
    job->source_states[file] = (uint8_t)lister->state;
    const struct lcov_style style = {.path = job->coverage->map->files[file].path,
                                     .summary_only = options->summary_only,
                                     .skip_functions = options->skip_functions,
                                     .skip_branches = options->skip_branches,
                                     .decisions = options->decisions};
    lcov_put_listing(to, &lister->listing, &style);
    return NULL;
}

static pk_error *render_chunk(void *context, size_t index, unsigned worker, struct buffer *to,
                              struct turn *turn)
{
    struct lcov_job *lcov = context;
    const struct chunk *chunk = &lcov->chunks.items[index];
    struct writing *job = lcov->job;
    struct cov_listing *listing = &per_worker_at(&job->listers, worker)->listing;
    struct lcov_worker *own = per_worker_at(&lcov->workers, worker);
    switch (chunk->kind) {
    case PATH:
        lcov_put_line(to, STR("SF:"), job->coverage->map->files[chunk->file].path);
        return NULL;
    case NAMES:
    case COUNTS:
        put_functions(job->coverage, chunk, to);
        return NULL;
    case LINES:
        return put_lines(job, listing, chunk->file, to);
    case BRANCHES:
        own->adds_instances = !job->options->separate_instances;
        TRY(collect_branches(own, job->coverage, chunk->file));
        return put_branches(own, to);
    case TOTALS:
        return put_totals(job, listing, chunk->file, to);
    default:
        return put_listing(job, chunk->file, worker, to);
    }
}

static pk_error *plan_functions(struct lcov_job *lcov, struct chunk chunk)
{
    const struct cov_map *map = lcov->job->coverage->map;
    const uint32_t *ids = map->files[chunk.file].functions;
    uint32_t count = map->files[chunk.file].function_count;
    for (; chunk.first < count; chunk.first = chunk.end) {
        chunk.end = MIN(chunk.first + FUNCTIONS_PER_CHUNK, count);
        while (chunk.end < count && map->functions.items[ids[chunk.end]].key ==
                                        map->functions.items[ids[chunk.end - 1]].key)
            chunk.end++;
        TRY_ALLOC(vec_push(&lcov->chunks, chunk));
    }
    return NULL;
}

static pk_error *plan_file(struct lcov_job *lcov, uint32_t file)
{
    const pk_coverage_write_options *options = lcov->job->options;
    if (options->totals == PK_TOTALS_LISTING) {
        TRY_ALLOC(vec_push(&lcov->chunks, (struct chunk){LISTING, file, 0, 0}));
        return NULL;
    }
    TRY_ALLOC(vec_push(&lcov->chunks, (struct chunk){PATH, file, 0, 0}));
    if (!options->summary_only && !options->skip_functions) {
        TRY(plan_functions(lcov, (struct chunk){NAMES, file, 0, 0}));
        TRY(plan_functions(lcov, (struct chunk){COUNTS, file, 0, 0}));
    }
    TRY_ALLOC(vec_push(&lcov->chunks, (struct chunk){LINES, file, 0, 0}));
    if (!options->summary_only && !options->skip_branches)
        TRY_ALLOC(vec_push(&lcov->chunks, (struct chunk){BRANCHES, file, 0, 0}));
    TRY_ALLOC(vec_push(&lcov->chunks, (struct chunk){TOTALS, file, 0, 0}));
    return NULL;
}

static pk_error *write_chunks(struct lcov_job *lcov)
{
    const struct writing *job = lcov->job;
    for (size_t i = 0; i < job->file_count; i++)
        if (cov_file_is_visible(job->coverage, job->files[i]))
            TRY(plan_file(lcov, job->files[i]));
    return write_in_order(job->env, job->output, lcov->chunks.count, render_chunk, lcov);
}

pk_error *write_lcov(struct writing *job)
{
    if (job->options->separate_instances && job->options->totals != PK_TOTALS_LLVM)
        return error_new(
            PK_INVALID_ARGUMENT,
            "the listing's totals add instances up, so they exclude " SETTING(separate_instances));
    struct lcov_job lcov = {.job = job};
    TRY_ALLOC(per_worker_reserve(&lcov.workers, job->env));
    pk_error *error = write_chunks(&lcov);
    vec_free(&lcov.chunks);
    per_worker_free(&lcov.workers, lcov_worker_free);
    return error;
}
