/*
 * From records to functions. llvm-cov keeps the first record of each name, so its figures depend on
 * the order of the programs. Here the records of a name are judged together:
 *
 * - A placeholder gives way to any record that has code.
 * - Records in different files, or with different hashes, are different functions.
 * - Records in one file with one hash share their counters, so only one may count. The choice
 *   rests on their content alone.
 *
 * Functions stand in the order in which their names first occur, which for one program is LLVM's.
 */
#include "ops/coverage/catalog.h"

#include "base/per_worker.h"
#include "model/coverage/view.h"
#include "ops/coverage/names.h"

enum { BODIES_PER_TASK = 256 };

struct decoding_worker {
    struct body_decoder decoder;
    uint32_t *latest_body; /* for each file, the last body that had it, plus 1 */
    VEC(uint32_t) files;
    struct arena *arena;
};

struct decoding {
    struct catalog *catalog;
    PER_WORKER(struct decoding_worker) workers;
};

struct candidate {
    const struct catalog_record *record;
    const struct catalog_body *body;
    const struct cov_map *map;
};

enum trouble { DAMAGED, LOST_DECISIONS, SHARED_COUNTERS, TROUBLE_KINDS };

struct complaint {
    enum trouble trouble;
    uint32_t function;
    const struct catalog_record *record, *other;
};

/* A function has a scope in a file. */
struct membership {
    uint32_t file, function;
};

struct choosing {
    struct catalog *catalog;
    VEC(struct candidate) candidates;
    VEC(struct complaint) complaints;
    VEC(struct membership) memberships;
};

static pk_error *decode_body(const struct cov_map *map, struct decoding_worker *worker,
                             struct catalog_body *body, uint32_t stamp)
{
    const struct encoded_body *encoded = &body->encoded;
    worker->files.count = 0;
    for (uint32_t i = 0; i < encoded->scope_count; i++) {
        uint32_t file = map->paths.items[encoded->paths[i]].file;
        if (map->files[file].is_chosen && worker->latest_body[file] != stamp)
            TRY_ALLOC(vec_push(&worker->files, file));
        worker->latest_body[file] = stamp;
    }
    if (worker->files.count || !encoded->scope_count)
        TRY(body_decode(&worker->decoder, encoded, worker->arena, &body->decoded, &body->fault));
    uint32_t scope = body->decoded ? body->decoded->main_scope : 0;
    body->file = encoded->scope_count ? map->paths.items[encoded->paths[scope]].file : NO_INDEX;
    body->is_never_entered = body_is_never_entered(encoded);
    body->has_trouble = body->fault || (body->decoded && body->decoded->lost_decisions);
    if (!body->decoded)
        return NULL;
    body->chosen_file_count = (uint32_t)worker->files.count;
    body->first_chosen_file = worker->files.items[0];
    TRY_ALLOC(body->chosen_files = arena_copy(worker->arena, worker->files.items,
                                              worker->files.count * sizeof(uint32_t)));
    return NULL;
}

static pk_error *decode_bodies(void *context, size_t begin, size_t end, unsigned number)
{
    struct decoding *job = context;
    struct decoding_worker *worker = per_worker_at(&job->workers, number);
    const struct cov_map *map = job->catalog->map;
    worker->arena = per_worker_at(&job->catalog->map->worker_arenas, number);
    if (!worker->latest_body)
        TRY_ALLOC(worker->latest_body = NEW_ZEROED(uint32_t, map->file_count));
    for (size_t i = begin; i < end; i++)
        TRY(decode_body(map, worker, &job->catalog->bodies.items[i], (uint32_t)i + 1));
    return NULL;
}

static pk_error *decode_all(const pk_env *env, struct catalog *catalog)
{
    struct decoding job = {.catalog = catalog};
    TRY_ALLOC(per_worker_reserve(&catalog->map->worker_arenas, env) &&
              per_worker_reserve(&job.workers, env));
    pk_error *error =
        parallel_ranges(env, catalog->bodies.count, BODIES_PER_TASK, decode_bodies, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        body_decoder_free(&worker->decoder);
        free(worker->latest_body);
        vec_free(&worker->files);
    }
    per_worker_free(&job.workers, (void));
    return error;
}

static bool is_placeholder(const struct candidate *candidate)
{
    return !candidate->record->hash && candidate->body->is_never_entered;
}

/* Among records that share counters, a whole one wins, and then the one that has the most regions.
 */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    const struct encoded_body *x = &a->body->encoded;
    const struct encoded_body *y = &b->body->encoded;
    int order = COMPARE(a->body->file, b->body->file);
    order = order ? order : COMPARE(a->record->hash, b->record->hash);
    order = order ? order : COMPARE(a->body->fault != NULL, b->body->fault != NULL);
    order = order ? order : COMPARE(y->rest.size, x->rest.size);
    order = order ? order : str_compare(x->rest, y->rest);
    order = order ? order : COMPARE(y->scope_count, x->scope_count);
    for (uint32_t i = 0; !order && i < x->scope_count; i++)
        order =
            strcmp(a->map->paths.items[x->paths[i]].text, a->map->paths.items[y->paths[i]].text);
    return order;
}

static pk_error *complain(struct choosing *job, enum trouble trouble, const struct candidate *kept,
                          const struct candidate *other)
{
    uint32_t function = (uint32_t)job->catalog->map->functions.count - 1;
    TRY_ALLOC(vec_push(&job->complaints,
                       (struct complaint){trouble, function, kept->record, other->record}));
    return NULL;
}

static pk_error *keep(struct choosing *job, const struct candidate *candidate)
{
    struct cov_map *map = job->catalog->map;
    const struct catalog_body *body = candidate->body;
    uint32_t id = (uint32_t)map->functions.count++;
    struct cov_function *function = memset(&map->functions.items[id], 0, sizeof *function);
    function->key = candidate->record->key;
    function->hash = candidate->record->hash;
    function->body = body->decoded;
    function->file = body->file;
    function->is_placeholder = is_placeholder(candidate);
    TRY_ALLOC(vec_reserve(&job->memberships, body->chosen_file_count));
    for (uint32_t i = 0; i < body->chosen_file_count; i++) {
        uint32_t file = i ? body->chosen_files[i] : body->first_chosen_file;
        job->memberships.items[job->memberships.count++] = (struct membership){file, id};
        map->files[file].function_count++;
    }
    if (UNLIKELY(body->has_trouble))
        return complain(job, body->fault ? DAMAGED : LOST_DECISIONS, candidate, candidate);
    return NULL;
}

static bool differ_in_sight(const struct candidate *a, const struct candidate *b)
{
    return a->body->decoded && b->body->decoded && a->map->files[a->body->file].is_chosen &&
           !cov_same_outline(a->body->decoded, b->body->decoded);
}

static pk_error *choose(struct choosing *job)
{
    struct cov_map *map = job->catalog->map;
    struct candidate *candidates = job->candidates.items;
    size_t count = job->candidates.count;
    bool has_code = false;
    for (size_t i = 0; i < count; i++)
        has_code |= !is_placeholder(&candidates[i]);
    if (count > 1)
        qsort(candidates, count, sizeof *candidates, compare_candidates);
    const struct candidate *kept = NULL;
    for (const struct candidate *next = candidates; next < candidates + count; next++) {
        bool is_dropped = has_code && is_placeholder(next);
        bool is_new = !kept || next->body->file != kept->body->file ||
                      next->record->hash != kept->record->hash;
        if (!is_dropped && is_new)
            TRY(keep(job, kept = next));
        else if (!is_dropped && has_code && differ_in_sight(kept, next))
            TRY(complain(job, SHARED_COUNTERS, kept, next));
        ptrdiff_t record = next->record - job->catalog->records.items;
        map->body_of_record[record] = next->body->decoded;
        map->function_of_record[record] =
            is_dropped ? NO_INDEX : (uint32_t)map->functions.count - 1;
    }
    return NULL;
}

/* At first by_key indexes the records, and function_of_record chains those of each name. */
static pk_error *choose_all(struct choosing *job)
{
    const struct catalog *catalog = job->catalog;
    struct cov_map *map = catalog->map;
    size_t count = catalog->records.count;
    const struct catalog_record *records = catalog->records.items;
    AUTO_FREE bool *starts_name = NEW_ARRAY(bool, count);
    uint32_t *next = map->function_of_record = ARENA_ARRAY(&map->arena, uint32_t, count);
    map->body_of_record = ARENA_ARRAY(&map->arena, const struct cov_body *, count);
    TRY_ALLOC(starts_name && next && map->body_of_record && vec_reserve(&map->functions, count) &&
              vec_reserve(&job->memberships, count + (count / 2)) &&
              hash_index_reserve(&map->by_key, count));
    for (uint32_t i = 0; i < count; i++) {
        struct hash_probe probe = hash_index_probe(&map->by_key, records[i].key);
        uint32_t first;
        bool is_known = HASH_SEARCH(&probe, first, records[first].key == records[i].key);
        starts_name[i] = !is_known;
        next[i] = is_known ? next[first] : NO_INDEX;
        if (is_known)
            next[first] = i;
        else
            hash_index_insert(&map->by_key, &probe, i);
    }
    hash_index_clear(&map->by_key);
    for (uint32_t i = 0; i < count; i++) {
        if (!starts_name[i])
            continue;
        hash_index_add(&map->by_key, records[i].key, (uint32_t)map->functions.count);
        job->candidates.count = 0;
        for (uint32_t record = i; record != NO_INDEX; record = next[record]) {
            TRY_ALLOC(vec_reserve(&job->candidates, 1));
            job->candidates.items[job->candidates.count++] = (struct candidate){
                &records[record], &catalog->bodies.items[records[record].body], map};
        }
        TRY(choose(job));
    }
    return NULL;
}

static pk_error *list_functions_of_files(const struct choosing *job)
{
    struct cov_map *map = job->catalog->map;
    AUTO_FREE uint32_t **ends = NEW_ARRAY(uint32_t *, map->file_count);
    TRY_ALLOC(ends);
    for (size_t i = 0; i < map->file_count; i++)
        TRY_ALLOC(map->files[i].functions = ends[i] =
                      ARENA_ARRAY(&map->arena, uint32_t, map->files[i].function_count));
    for (size_t i = 0; i < job->memberships.count; i++)
        *ends[job->memberships.items[i].file]++ = job->memberships.items[i].function;
    return NULL;
}

static pk_error *describe(const struct catalog *catalog, const struct complaint *complaint)
{
    const struct cov_map *map = catalog->map;
    const struct catalog_record *record = complaint->record;
    const char *program = map->programs.items[record->program].path;
    struct str name = map->functions.items[complaint->function].name;
    pk_error *warning;
    if (complaint->trouble == DAMAGED) {
        warning = error_as_loss(
            error_new(PK_MALFORMED, "the coverage mapping of '%.*s' is left out, because %s",
                      STR_EXCERPT(name), catalog->bodies.items[record->body].fault));
    } else if (complaint->trouble == LOST_DECISIONS) {
        warning = error_as_loss(error_new(
            PK_MALFORMED,
            "an MC/DC decision of '%.*s' is left out, because its conditions do not fit it",
            STR_EXCERPT(name)));
    } else {
        uint32_t other = complaint->other->program;
        warning = error_remedy(
            error_new(PK_NOTICE,
                      "'%.*s' has another body in %s, and the two share their counters, so the "
                      "runs of both are shown on this program's lines",
                      STR_EXCERPT(name), map->programs.items[other].path),
            "report on each program with a profile of its own");
    }
    return error_in_file(
        error_remedy(warning, "if a new build does not help, the fault is the compiler's"),
        program);
}

static pk_error *report_complaints(const pk_env *env, struct choosing *job)
{
    enum { MOST_OF_A_KIND = 10 };
    static const char *const kinds[] = {"damaged function records", "damaged MC/DC decisions",
                                        "bodies that share their counters"};
    size_t seen[TROUBLE_KINDS] = {0};
    if (job->complaints.count)
        TRY(cov_load_names(env, job->catalog->map, true));
    for (size_t i = 0; i < job->complaints.count; i++)
        if (seen[job->complaints.items[i].trouble]++ < MOST_OF_A_KIND)
            TRY(warn(env, describe(job->catalog, &job->complaints.items[i])));
    for (size_t kind = 0; kind < TROUBLE_KINDS; kind++)
        if (seen[kind] > MOST_OF_A_KIND)
            TRY(warn(env, error_new(PK_NOTICE, "there are %zu more %s", seen[kind] - MOST_OF_A_KIND,
                                    kinds[kind])));
    return NULL;
}

pk_error *catalog_make_functions(const pk_env *env, struct catalog *catalog)
{
    TRY(decode_all(env, catalog));
    struct choosing job = {.catalog = catalog};
    pk_error *error = choose_all(&job);
    if (!error)
        error = report_complaints(env, &job);
    if (!error)
        error = list_functions_of_files(&job);
    vec_free(&job.memberships);
    vec_free(&job.candidates);
    vec_free(&job.complaints);
    return error;
}
