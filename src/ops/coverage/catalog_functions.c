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

#include "base/distribute.h"
#include "base/per_worker.h"
#include "model/coverage/view.h"
#include "ops/coverage/names.h"

enum { BODIES_PER_TASK = 256 };

struct decoding_worker {
    struct body_decoder decoder;
    struct arena arena;
};

struct decoding {
    struct catalog *catalog;
    PER_WORKER(struct decoding_worker) workers;
};

struct candidate {
    struct cov_function function;
    const struct catalog_body *body;
    const struct cov_map *map;
    uint32_t record;
};

enum trouble { DAMAGED, LOST_DECISIONS, SHARED_COUNTERS, TROUBLE_KINDS };

struct complaint {
    enum trouble trouble;
    uint32_t function;
    uint32_t record, other_record;
};

struct choosing {
    struct catalog *catalog;
    VEC(struct candidate) candidates;
    VEC(struct complaint) complaints;
};

static bool is_needed(const struct cov_map *map, const struct encoded_body *body)
{
    for (uint32_t i = 0; i < body->scope_count; i++)
        if (map->files[map->paths.items[body->paths[i]].file].is_chosen)
            return true;
    return !body->scope_count;
}

static pk_error *decode_bodies(void *context, size_t begin, size_t end, unsigned number)
{
    struct decoding *job = context;
    struct decoding_worker *worker = per_worker_at(&job->workers, number);
    for (size_t i = begin; i < end; i++) {
        struct catalog_body *body = &job->catalog->bodies.items[i];
        if (is_needed(job->catalog->map, &body->encoded))
            TRY(body_decode(&worker->decoder, &body->encoded, &worker->arena, &body->decoded,
                            &body->fault));
    }
    return NULL;
}

static pk_error *decode_all(const pk_env *env, struct catalog *catalog)
{
    struct decoding job = {.catalog = catalog};
    TRY_ALLOC(per_worker_reserve(&job.workers, env));
    pk_error *error =
        parallel_ranges(env, catalog->bodies.count, BODIES_PER_TASK, decode_bodies, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        body_decoder_free(&worker->decoder);
        arena_adopt(&catalog->map->arena, &worker->arena);
    }
    per_worker_free(&job.workers, (void));
    return error;
}

static struct candidate candidate_of(const struct catalog *catalog, uint32_t index)
{
    const struct catalog_record *record = &catalog->records.items[index];
    const struct catalog_body *body = &catalog->bodies.items[record->body];
    const struct cov_map *map = catalog->map;
    uint32_t scope = body->decoded ? body->decoded->main_scope : 0;
    return (struct candidate){
        {.key = record->key,
         .hash = record->hash,
         .body = body->decoded,
         .file = body->encoded.scope_count ? map->paths.items[body->encoded.paths[scope]].file
                                           : NO_INDEX,
         .is_placeholder = !record->hash && body_is_never_entered(&body->encoded)},
        body,
        map,
        index};
}

/* Among records that share counters, a whole one wins, and then the one that has the most regions.
 */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    const struct encoded_body *x = &a->body->encoded;
    const struct encoded_body *y = &b->body->encoded;
    int order = COMPARE(a->function.file, b->function.file);
    order = order ? order : COMPARE(a->function.hash, b->function.hash);
    order = order ? order : COMPARE(a->body->fault != NULL, b->body->fault != NULL);
    order = order ? order : COMPARE(y->rest.size, x->rest.size);
    order = order ? order : str_compare(x->rest, y->rest);
    order = order ? order : COMPARE(y->scope_count, x->scope_count);
    for (uint32_t i = 0; !order && i < x->scope_count; i++)
        order =
            strcmp(a->map->paths.items[x->paths[i]].text, a->map->paths.items[y->paths[i]].text);
    return order;
}

static pk_error *complain(struct choosing *job, enum trouble trouble, uint32_t record,
                          uint32_t other)
{
    uint32_t function = (uint32_t)job->catalog->map->functions.count - 1;
    TRY_ALLOC(vec_push(&job->complaints, (struct complaint){trouble, function, record, other}));
    return NULL;
}

static pk_error *keep(struct choosing *job, const struct candidate *candidate)
{
    struct cov_map *map = job->catalog->map;
    map->function_of_record[candidate->record] = (uint32_t)map->functions.count;
    map->functions.items[map->functions.count++] = candidate->function;
    if (UNLIKELY(candidate->body->fault))
        return complain(job, DAMAGED, candidate->record, 0);
    if (UNLIKELY(candidate->function.body && candidate->function.body->lost_decisions))
        return complain(job, LOST_DECISIONS, candidate->record, 0);
    return NULL;
}

static pk_error *choose(struct choosing *job, const uint32_t *records, size_t count)
{
    struct cov_map *map = job->catalog->map;
    TRY_ALLOC(vec_reserve(&job->candidates, count));
    struct candidate *candidates = job->candidates.items;
    bool has_code = false;
    for (size_t i = 0; i < count; i++) {
        candidates[i] = candidate_of(job->catalog, records[i]);
        map->body_of_record[records[i]] = candidates[i].function.body;
        has_code |= !candidates[i].function.is_placeholder;
    }
    if (count > 1)
        qsort(candidates, count, sizeof *candidates, compare_candidates);
    const struct candidate *kept = NULL;
    for (const struct candidate *next = candidates; next < candidates + count; next++) {
        const struct cov_function *function = &next->function;
        if (function->is_placeholder && has_code) {
            map->function_of_record[next->record] = NO_INDEX;
        } else if (!kept || function->file != kept->function.file ||
                   function->hash != kept->function.hash) {
            TRY(keep(job, kept = next));
        } else {
            map->function_of_record[next->record] = map->function_of_record[kept->record];
            if (has_code && function->body && kept->function.body &&
                map->files[function->file].is_chosen &&
                !cov_same_outline(function->body, kept->function.body))
                TRY(complain(job, SHARED_COUNTERS, kept->record, next->record));
        }
    }
    return NULL;
}

static pk_error *choose_all(struct choosing *job)
{
    const struct catalog *catalog = job->catalog;
    struct cov_map *map = catalog->map;
    size_t count = catalog->records.count;
    const struct catalog_record *records = catalog->records.items;
    uint32_t *first_of_name = map->function_of_record = ARENA_ARRAY(&map->arena, uint32_t, count);
    map->body_of_record = ARENA_ARRAY(&map->arena, const struct cov_body *, count);
    TRY_ALLOC(first_of_name && map->body_of_record && vec_reserve(&map->functions, count) &&
              hash_index_reserve(&map->by_key, count));
    for (uint32_t i = 0; i < count; i++) {
        struct hash_probe probe = hash_index_probe(&map->by_key, records[i].key);
        if (!HASH_SEARCH(&probe, first_of_name[i], records[first_of_name[i]].key == records[i].key))
            hash_index_insert(&map->by_key, &probe, first_of_name[i] = i);
    }
    SCOPED(distribution_free) struct distribution names = {0};
    TRY(counting_sort(first_of_name, sizeof *first_of_name, count, count, &names));
    hash_index_clear(&map->by_key);
    for (size_t i = 0; i < count; i++) {
        if (names.starts[i] == names.starts[i + 1])
            continue;
        hash_index_add(&map->by_key, records[i].key, (uint32_t)map->functions.count);
        TRY(choose(job, names.items + names.starts[i], names.starts[i + 1] - names.starts[i]));
    }
    return NULL;
}

/* The first pass counts each file's functions, and the second lists them. */
static pk_error *list_functions_of_files(struct cov_map *map)
{
    AUTO_FREE uint32_t *latest = NEW_ARRAY(uint32_t, map->file_count);
    AUTO_FREE uint32_t **lists = NEW_ZEROED(uint32_t *, map->file_count);
    TRY_ALLOC(latest && lists);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < map->file_count; i++) {
            struct cov_file *file = &map->files[i];
            if (pass)
                TRY_ALLOC(file->functions = lists[i] =
                              ARENA_ARRAY(&map->arena, uint32_t, file->function_count));
            file->function_count = 0;
            latest[i] = NO_INDEX;
        }
        for (uint32_t id = 0; id < map->functions.count; id++) {
            const struct cov_body *body = map->functions.items[id].body;
            for (uint32_t scope = 0; body && scope < body->scope_count; scope++) {
                uint32_t file = cov_scope_file(map, &body->scopes[scope]);
                if (latest[file] == id || !map->files[file].is_chosen)
                    continue;
                latest[file] = id;
                if (pass)
                    lists[file][map->files[file].function_count] = id;
                map->files[file].function_count++;
            }
        }
    }
    return NULL;
}

static pk_error *describe(const struct catalog *catalog, const struct complaint *complaint)
{
    const struct cov_map *map = catalog->map;
    const struct catalog_record *record = &catalog->records.items[complaint->record];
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
        uint32_t other = catalog->records.items[complaint->other_record].program;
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
    vec_free(&job.candidates);
    vec_free(&job.complaints);
    return error ? error : list_functions_of_files(catalog->map);
}
