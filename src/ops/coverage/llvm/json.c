/*
 * llvm-cov's JSON export, with its keys in alphabetical order.
 *
 * Each use of a macro repeats all regions and paths of its function, so the document can be
 * thousands of times larger than the mapping. It is planned as chunks of about one size, which the
 * cores render and write in turn; a chunk may end between two expansions of one function.
 */
#include "base/json.h"
#include "ops/coverage/llvm/writing.h"

enum { CHUNK_SIZE = 192 << 10, REGION_SIZE = 28, MOST_ARRAY_SIZE = 10 * (MAX_DECIMAL_SIZE + 1) };

/* The LLVM that first wrote each thing. */
enum { WITH_MCDC = 18, WITH_OUTCOMES = 21, WITH_VECTORS = 22 };

enum chunk_kind { FILE_START, EXPANSIONS, FILE_END, FUNCTIONS };

struct chunk {
    enum chunk_kind kind;
    uint32_t file;
    uint32_t first, end;               /* into the file's functions, or the map's for FUNCTIONS */
    uint32_t first_region, end_region; /* for EXPANSIONS: where `first` starts, and end - 1 stops */
    bool follows_item;                 /* of its array */
};

struct json_worker {
    struct buffer repeated;
    struct arena arena;
    pk_coverage_totals totals;
};

struct exporting {
    struct writing *job;
    const pk_coverage *coverage;
    uint32_t llvm;
    struct str *quoted_paths; /* for each of the map's files */
    VEC(struct chunk) chunks;
    PER_WORKER(struct json_worker) workers;
    struct arena arena;
};

/* An array's items each end in a comma, and the last comma becomes the bracket. */
static void end_array(struct buffer *to)
{
    to->size -= to->size && to->data[to->size - 1] == ',';
    buffer_char(to, ']');
}

static ALWAYS_INLINE char *put_item(char *at, uint64_t number)
{
    at = put_decimal(at, MIN(number, (uint64_t)INT64_MAX));
    *at = ',';
    return at + 1;
}

static ALWAYS_INLINE char *put_range(char *at, cov_place start, cov_place end)
{
    *at++ = '[';
    at = put_item(put_item(at, line_of(start)), column_of(start));
    return put_item(put_item(at, line_of(end)), column_of(end));
}

static ALWAYS_INLINE char *put_flag(char *at, bool flag)
{
    memcpy(at, flag ? "true,\0\0" : "false,\0", 8);
    return at + (flag ? 5 : 6);
}

static ALWAYS_INLINE void end_item(struct buffer *to, char *at)
{
    buffer_advance(to, put_bytes(at - 1, "],", 2));
}

static void put_region(struct buffer *to, const struct cov_region *region,
                       const struct cov_counts *counts, uint32_t scope)
{
    char *at = buffer_space(to, MOST_ARRAY_SIZE);
    if (!at)
        return;
    at = put_item(put_range(at, region->start, region->end), cov_value(counts, region->value));
    end_item(to, put_item(put_item(put_item(at, scope), region->expanded), region->kind));
}

static void put_regions(struct buffer *to, const struct cov_body *body,
                        const struct cov_counts *counts)
{
    buffer_char(to, '[');
    for (uint32_t scope = 0; scope < body->scope_count; scope++)
        FOR_EACH_REGION (region, body, scope)
            put_region(to, region, counts, scope);
    end_array(to);
}

static void put_branches(struct buffer *to, const struct cov_body *body,
                         const struct cov_counts *counts, uint32_t scope, bool skips_folded)
{
    FOR_EACH_BRANCH (branch, body, scope) {
        char *at = buffer_space(to, MOST_ARRAY_SIZE);
        if (!at || (skips_folded && !branch->values[0] && !branch->values[1]))
            continue;
        at = put_item(put_range(at, branch->start, branch->end),
                      cov_value(counts, branch->values[0]));
        at = put_item(put_item(put_item(at, cov_value(counts, branch->values[1])), scope), 0);
        end_item(to, put_item(at, branch->is_condition ? REGION_CONDITION : REGION_BRANCH));
    }
}

static void put_macro_branches(struct buffer *to, const struct cov_body *body,
                               const struct cov_counts *counts, const struct cov_region *site)
{
    if (!cov_region_expands(body, site))
        return;
    FOR_EACH_REGION (region, body, (uint32_t)site->expanded)
        if (region->kind == REGION_EXPANSION)
            put_macro_branches(to, body, counts, region);
    put_branches(to, body, counts, site->expanded, true);
}

static void put_vectors(struct buffer *to, const pk_decision *decision)
{
    static const char *const values[] = {"false,", "true,", "null,"};
    buffer_c_str(to, ",[");
    for (size_t vector = 0; vector < decision->vector_count; vector++) {
        buffer_c_str(to, "{\"conditions\":[");
        for (size_t i = 0; i < decision->condition_count; i++)
            buffer_c_str(to, values[decision->vectors[(vector * decision->condition_count) + i]]);
        end_array(to);
        buffer_c_str(to, ",\"executed\":true,\"result\":");
        buffer_c_str(to, vector < decision->false_vector_count ? "false}," : "true},");
    }
    end_array(to);
}

/* Those of one function, in `file` unless that is NO_INDEX. */
static pk_error *put_decisions(const struct exporting *job, struct json_worker *worker, uint32_t id,
                               uint32_t file, struct buffer *to)
{
    const struct cov_map *map = job->coverage->map;
    const struct cov_body *body = map->functions.items[id].body;
    for (const struct cov_decision *next = body->decisions;
         body->decision_count && next < body->decisions + body->decision_count; next++) {
        if (file != NO_INDEX && cov_scope_file(map, &body->scopes[next->scope]) != file)
            continue;
        pk_decision decision;
        arena_reset(&worker->arena);
        TRY(cov_decide(body, next, &job->coverage->counts[id], &worker->arena, &decision));
        char *at = buffer_space(to, MOST_ARRAY_SIZE);
        TRY_ALLOC(at);
        at = put_range(at, next->start, next->end);
        if (job->llvm >= WITH_OUTCOMES) {
            at = put_item(at, decision.vector_count - decision.false_vector_count);
            at = put_item(put_item(at, decision.false_vector_count), next->scope);
        }
        buffer_advance(to, put_bytes(put_item(put_item(at, 0), REGION_DECISION), "[", 1));
        for (uint32_t i = 0; i < decision.condition_count; i++)
            buffer_c_str(to, decision.conditions[i].pair[0] ? "true," : "false,");
        end_array(to);
        if (job->llvm >= WITH_VECTORS)
            put_vectors(to, &decision);
        buffer_c_str(to, "],");
    }
    return NULL;
}

static void put_paths(const struct exporting *job, const struct cov_body *body, struct buffer *to)
{
    buffer_c_str(to, "\"filenames\":[");
    for (uint32_t scope = 0; scope < body->scope_count; scope++)
        buffer_str(to, job->quoted_paths[cov_scope_file(job->coverage->map, &body->scopes[scope])]);
    end_array(to);
}

static void put_tally(struct buffer *to, const char *key, pk_tally tally, bool with_missed)
{
    buffer_c_str(to, key);
    buffer_c_str(to, ":{\"count\":");
    buffer_decimal(to, tally.count);
    buffer_c_str(to, ",\"covered\":");
    buffer_decimal(to, tally.covered);
    if (with_missed) {
        buffer_c_str(to, ",\"notcovered\":");
        buffer_decimal(to, tally.count - tally.covered);
    }
    buffer_c_str(to, ",\"percent\":");
    put_exact(to, tally_percent(tally));
    buffer_char(to, '}');
}

static void put_totals(const struct exporting *job, const pk_coverage_totals *totals,
                       struct buffer *to)
{
    put_tally(to, "{\"branches\"", totals->branches, true);
    put_tally(to, ",\"functions\"", totals->functions, false);
    put_tally(to, ",\"instantiations\"", totals->instances, false);
    put_tally(to, ",\"lines\"", totals->lines, false);
    if (job->llvm >= WITH_MCDC)
        put_tally(to, ",\"mcdc\"", totals->conditions, true);
    put_tally(to, ",\"regions\"", totals->regions, true);
    buffer_char(to, '}');
}

static void put_file_start(const struct exporting *job, const struct chunk *chunk,
                           struct buffer *to)
{
    const struct cov_map *map = job->coverage->map;
    const struct cov_file *file = &map->files[chunk->file];
    buffer_c_str(to, "{\"branches\":[");
    for (uint32_t i = 0; i < file->function_count; i++) {
        uint32_t id = file->functions[i];
        const struct cov_body *body = map->functions.items[id].body;
        for (uint32_t scope = 0; cov_is_visible(job->coverage, id) && scope < body->scope_count;
             scope++)
            if (cov_scope_file(map, &body->scopes[scope]) == chunk->file)
                put_branches(to, body, &job->coverage->counts[id], scope, false);
    }
    end_array(to);
    buffer_c_str(to, job->job->options->skip_expansions ? "," : ",\"expansions\":[");
}

/* The function at that place in a file's list, if its own text is in the file; else NULL. */
static const struct cov_body *own_body(const pk_coverage *coverage, uint32_t file, uint32_t index)
{
    uint32_t id = coverage->map->files[file].functions[index];
    const struct cov_function *function = &coverage->map->functions.items[id];
    return function->file == file && cov_is_visible(coverage, id) ? function->body : NULL;
}

static void put_expansions(const struct exporting *job, struct json_worker *worker,
                           const struct chunk *chunk, struct buffer *to)
{
    struct buffer *repeated = &worker->repeated;
    for (uint32_t i = chunk->first; i < chunk->end; i++) {
        const struct cov_body *body = own_body(job->coverage, chunk->file, i);
        if (!body || body->scope_count == 1)
            continue;
        const struct cov_counts *counts =
            &job->coverage->counts[job->coverage->map->files[chunk->file].functions[i]];
        repeated->size = 0;
        put_paths(job, body, repeated);
        buffer_c_str(repeated, ",\"source_region\":");
        size_t paths_size = repeated->size;
        buffer_c_str(repeated, "\"target_regions\":");
        put_regions(repeated, body, counts);
        buffer_c_str(repeated, "},");
        FOR_EACH_REGION (region, body, body->main_scope) {
            uint32_t at = (uint32_t)(region - body->regions);
            if (region->kind != REGION_EXPANSION ||
                (i == chunk->first && at < chunk->first_region) ||
                (i + 1 == chunk->end && at >= chunk->end_region))
                continue;
            buffer_c_str(to, "{\"branches\":[");
            put_macro_branches(to, body, counts, region);
            end_array(to);
            buffer_char(to, ',');
            buffer_str(to, str_before(buffer_text(repeated), paths_size));
            put_region(to, region, counts, body->main_scope);
            buffer_str(to, str_from(buffer_text(repeated), paths_size));
        }
    }
    to->size -= to->size != 0;
}

static pk_error *put_file_details(const struct exporting *job, unsigned worker, uint32_t file,
                                  struct buffer *to)
{
    const struct cov_file *entry = &job->coverage->map->files[file];
    if (job->llvm >= WITH_MCDC) {
        buffer_c_str(to, "\"mcdc_records\":[");
        for (uint32_t i = 0; i < entry->function_count; i++)
            if (cov_is_visible(job->coverage, entry->functions[i]))
                TRY(put_decisions(job, per_worker_at(&job->workers, worker), entry->functions[i],
                                  file, to));
        end_array(to);
        buffer_char(to, ',');
    }
    struct cov_view *view = &per_worker_at(&job->job->listers, worker)->listing.view;
    TRY(cov_view_file(view, job->coverage, file));
    buffer_c_str(to, "\"segments\":[");
    for (size_t i = 0; i < view->segments.list.count; i++) {
        const pk_segment *segment = &view->segments.list.items[i];
        char *at = buffer_space(to, MOST_ARRAY_SIZE);
        TRY_ALLOC(at);
        *at++ = '[';
        at = put_item(put_item(put_item(at, segment->line), segment->column), segment->count);
        end_item(to, put_flag(put_flag(put_flag(at, segment->has_count), segment->is_entry),
                              segment->is_gap));
    }
    end_array(to);
    buffer_char(to, ',');
    return NULL;
}

static pk_error *put_file_end(const struct exporting *job, unsigned worker, uint32_t file,
                              struct buffer *to)
{
    const pk_coverage_write_options *options = job->job->options;
    buffer_c_str(to, options->summary_only ? "{" : options->skip_expansions ? "" : "],");
    buffer_c_str(to, "\"filename\":");
    buffer_str(to, job->quoted_paths[file]);
    if (!options->summary_only)
        TRY(put_file_details(job, worker, file, to));
    struct cov_lister *lister = per_worker_at(&job->job->listers, worker);
    pk_coverage_totals totals;
    TRY(cov_file_totals(lister, job->coverage, file, options->totals, &totals));
    job->job->source_states[file] = (uint8_t)lister->state;
    cov_totals_add(&per_worker_at(&job->workers, worker)->totals, &totals);
    buffer_c_str(to, "\"summary\":");
    put_totals(job, &totals, to);
    buffer_char(to, '}');
    return NULL;
}

static void put_string(struct buffer *to, struct str text)
{
    json_str(&(struct json){.to = to, .compact = true}, NULL, text);
    buffer_char(to, ',');
}

static pk_error *put_functions(const struct exporting *job, struct json_worker *worker,
                               const struct chunk *chunk, struct buffer *to)
{
    const pk_coverage *coverage = job->coverage;
    for (uint32_t id = chunk->first; id < chunk->end; id++) {
        if (!cov_is_reported(coverage, id))
            continue;
        const struct cov_body *body = coverage->map->functions.items[id].body;
        buffer_c_str(to, "{\"branches\":[");
        for (uint32_t scope = 0; scope < body->scope_count; scope++)
            put_branches(to, body, &coverage->counts[id], scope, true);
        end_array(to);
        buffer_c_str(to, ",\"count\":");
        buffer_decimal(to, MIN(cov_entry_count(coverage, id), (uint64_t)INT64_MAX));
        buffer_char(to, ',');
        put_paths(job, body, to);
        if (job->llvm >= WITH_MCDC) {
            buffer_c_str(to, ",\"mcdc_records\":[");
            TRY(put_decisions(job, worker, id, NO_INDEX, to));
            end_array(to);
        }
        buffer_c_str(to, ",\"name\":");
        put_string(to, cov_shown_name(coverage, id));
        buffer_c_str(to, "\"regions\":");
        put_regions(to, body, &coverage->counts[id]);
        buffer_c_str(to, "},");
    }
    to->size -= to->size != 0;
    return NULL;
}

static pk_error *render_chunk(void *context, size_t index, unsigned number, struct buffer *to,
                              struct turn *turn)
{
    const struct exporting *job = context;
    struct json_worker *worker = per_worker_at(&job->workers, number);
    const struct chunk *chunk = &job->chunks.items[index];
    buffer_repeat(to, ',', chunk->follows_item);
    if (chunk->kind == FILE_END)
        return put_file_end(job, number, chunk->file, to);
    if (chunk->kind == FUNCTIONS)
        return put_functions(job, worker, chunk, to);
    if (chunk->kind == FILE_START)
        put_file_start(job, chunk, to);
    else
        put_expansions(job, worker, chunk, to);
    return buffer_check(&worker->repeated);
}

static size_t estimated_size(const struct exporting *job, const struct cov_body *body)
{
    const struct cov_scope *ends = &body->scopes[body->scope_count];
    size_t size = REGION_SIZE * ((size_t)ends->first_region + ends->first_branch + 4);
    for (uint32_t scope = 0; scope < body->scope_count; scope++)
        size += job->quoted_paths[cov_scope_file(job->coverage->map, &body->scopes[scope])].size;
    return size;
}

static pk_error *plan_expansions(struct exporting *job, uint32_t file)
{
    size_t filled = CHUNK_SIZE;
    bool follows_item = false;
    for (uint32_t i = 0; i < job->coverage->map->files[file].function_count; i++) {
        const struct cov_body *body = own_body(job->coverage, file, i);
        if (!body || body->scope_count == 1)
            continue;
        size_t size = estimated_size(job, body);
        size_t uses = 0; /* of this function in the chunk, which must repay rendering it once */
        FOR_EACH_REGION (region, body, body->main_scope) {
            if (region->kind != REGION_EXPANSION)
                continue;
            uint32_t at = (uint32_t)(region - body->regions);
            if (filled >= CHUNK_SIZE && (!uses || uses >= 8)) {
                TRY_ALLOC(vec_push(&job->chunks,
                                   (struct chunk){EXPANSIONS, file, i, 0, at, 0, follows_item}));
                filled = uses = 0;
            }
            job->chunks.items[job->chunks.count - 1].end = i + 1;
            job->chunks.items[job->chunks.count - 1].end_region = at + 1;
            follows_item = true;
            filled += size;
            uses++;
        }
    }
    return NULL;
}

static pk_error *plan_files(struct exporting *job)
{
    const pk_coverage_write_options *options = job->job->options;
    for (size_t i = 0; i < job->job->file_count; i++) {
        struct chunk chunk = {FILE_START, job->job->files[i], .follows_item = job->chunks.count};
        if (!cov_file_is_visible(job->coverage, chunk.file))
            continue;
        if (!options->summary_only) {
            TRY_ALLOC(vec_push(&job->chunks, chunk));
            chunk.follows_item = false;
            if (!options->skip_expansions)
                TRY(plan_expansions(job, chunk.file));
        }
        chunk.kind = FILE_END;
        TRY_ALLOC(vec_push(&job->chunks, chunk));
    }
    return NULL;
}

static pk_error *plan_functions(struct exporting *job)
{
    size_t filled = CHUNK_SIZE;
    for (uint32_t id = 0; id < job->coverage->map->functions.count; id++) {
        if (!cov_is_reported(job->coverage, id))
            continue;
        if (filled >= CHUNK_SIZE) {
            struct chunk chunk = {FUNCTIONS, .first = id, .follows_item = job->chunks.count};
            TRY_ALLOC(vec_push(&job->chunks, chunk));
            filled = 0;
        }
        job->chunks.items[job->chunks.count - 1].end = id + 1;
        filled += estimated_size(job, job->coverage->map->functions.items[id].body) +
                  cov_shown_name(job->coverage, id).size;
    }
    return NULL;
}

static pk_error *write_array(struct exporting *job, struct str opening,
                             pk_error *(*plan)(struct exporting *job))
{
    TRY(pk_output_write(job->job->output, opening.data, opening.size));
    job->chunks.count = 0;
    TRY(plan(job));
    return write_in_order(job->job->env, job->job->output, job->chunks.count, render_chunk, job);
}

static pk_error *write_document(struct exporting *job)
{
    const struct cov_map *map = job->coverage->map;
    const pk_coverage_write_options *options = job->job->options;
    SCOPED(buffer_free) struct buffer text = {0};
    TRY_ALLOC(per_worker_reserve(&job->workers, job->job->env) &&
              (job->quoted_paths = ARENA_ARRAY(&job->arena, struct str, map->file_count)));
    for (size_t i = 0; i < map->file_count; i++, text.size = 0) {
        put_string(&text, map->files[i].path);
        job->quoted_paths[i] =
            (struct str){arena_copy(&job->arena, text.data, text.size), text.size};
        TRY_ALLOC(job->quoted_paths[i].data && !text.failed);
    }
    TRY(write_array(job, STR("{\"data\":[{\"files\":["), plan_files));
    if (!options->summary_only && !options->skip_functions)
        TRY(write_array(job, STR("],\"functions\":["), plan_functions));
    pk_coverage_totals totals = {0};
    FOR_EACH_WORKER (worker, &job->workers)
        cov_totals_add(&totals, &worker->totals);
    buffer_c_str(&text, "],\"totals\":");
    put_totals(job, &totals, &text);
    const char *older = job->llvm >= WITH_OUTCOMES ? "3.0.1" : "2.0.1";
    buffer_printf(&text, "}],\"type\":\"llvm.coverage.json.export\",\"version\":\"%s\"}",
                  job->llvm >= WITH_VECTORS ? "3.1.0" : older);
    return output_drain(job->job->output, &text);
}

static void json_worker_free(struct json_worker *worker)
{
    buffer_free(&worker->repeated);
    arena_free(&worker->arena);
}

pk_error *write_json(struct writing *job)
{
    uint32_t llvm = job->options->target_llvm;
    struct exporting exporting = {job, job->coverage, .llvm = llvm ? llvm : WITH_VECTORS};
    pk_error *error = write_document(&exporting);
    vec_free(&exporting.chunks);
    per_worker_free(&exporting.workers, json_worker_free);
    arena_free(&exporting.arena);
    return error;
}
