#include "ops/coverage/names.h"

#include "base/md5.h"
#include "base/per_worker.h"
#include "formats/name_blob.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { WORTH_THREADS = 16 << 10 };

struct naming_worker {
    str_list texts;
    struct arena scratch;
};

struct naming {
    struct cov_map *map;
    atomic_bool *is_wanted; /* for the first function of each name */
    atomic_size_t missing;
    bool starts_a_path[256]; /* spares most names a look at their body */
    PER_WORKER(struct naming_worker) workers;
};

/* A static function's name starts with its unit's path, which llvm-cov drops if it is the file's.
 */
static void give_name(const struct naming *job, uint32_t first, struct str name)
{
    const struct cov_map *map = job->map;
    struct cov_function *functions = map->functions.items;
    for (size_t i = first; i < map->functions.count && functions[i].key == functions[first].key;
         i++) {
        const struct cov_body *body =
            name.size && job->starts_a_path[(uint8_t)*name.data] ? functions[i].body : NULL;
        struct str path = body ? str_of(map->paths.items[body->scopes[0].path].text) : STR("");
        bool has_path = path.size && name.size > path.size + 1 && str_starts_with(name, path) &&
                        (name.data[path.size] == ':' || name.data[path.size] == ';');
        functions[i].name = has_path ? str_from(name, path.size + 1) : name;
    }
}

static pk_error *take_chunk(void *context, size_t index, unsigned number)
{
    struct naming *job = context;
    struct naming_worker *worker = per_worker_at(&job->workers, number);
    if (!job->missing)
        return NULL;
    worker->texts.count = 0;
    arena_reset(&worker->scratch);
    pk_error *error = name_blob_decode(&ONE_THREAD, job->map->name_chunks.items[index], true,
                                       &worker->scratch, &worker->texts);
    if (error && error_is_shortage(error))
        return error;
    pk_error_free(error); /* the names that it held are reported as missing */
    uint64_t *keys = ARENA_ARRAY(&worker->scratch, uint64_t, worker->texts.count);
    uint32_t *firsts = ARENA_ARRAY(&worker->scratch, uint32_t, worker->texts.count);
    TRY_ALLOC(keys && firsts);
    md5_keys(worker->texts.items, worker->texts.count, keys);
    cov_map_find_all(job->map, keys, worker->texts.count, firsts);
    size_t found = 0;
    for (size_t i = 0; i < worker->texts.count; i++) {
        uint32_t first = firsts[i];
        if (first == NO_INDEX || !job->is_wanted[first] ||
            !atomic_exchange(&job->is_wanted[first], false))
            continue;
        struct str name = worker->texts.items[i];
        TRY_ALLOC(name.data = arena_copy(per_worker_at(&job->map->worker_arenas, number), name.data,
                                         name.size));
        give_name(job, first, name);
        found++;
    }
    job->missing -= found;
    return NULL;
}

static pk_error *name_the_nameless(const pk_env *env, struct naming *job)
{
    struct str example = {0};
    for (uint32_t i = 0; i < job->map->functions.count; i++) {
        if (!job->is_wanted[i])
            continue;
        SCOPED(buffer_free) struct buffer text = {0};
        buffer_printf(&text, "md5_%016" PRIx64, job->map->functions.items[i].key);
        example = (struct str){arena_copy(&job->map->arena, text.data, text.size), text.size};
        TRY_ALLOC(!text.failed && example.data);
        give_name(job, i, example);
    }
    pk_error *warning = error_new(PK_MALFORMED,
                                  "the programs lack the names of %zu functions, which are shown "
                                  "by their MD5, such as '%.*s'",
                                  (size_t)job->missing, STR_ARG(example));
    return warn(env,
                error_remedy(warning, "keep the section __llvm_prf_names when you strip them"));
}

pk_error *cov_load_names(const pk_env *env, struct cov_map *map, bool names_all)
{
    if (map->has_names)
        return NULL;
    AUTO_FREE atomic_bool *is_wanted = NEW_ZEROED(atomic_bool, map->functions.count);
    struct naming job = {.map = map, .is_wanted = is_wanted};
    TRY_ALLOC(is_wanted && per_worker_reserve(&map->worker_arenas, env) &&
              per_worker_reserve(&job.workers, env));
    const struct cov_function *functions = map->functions.items;
    size_t wanted = 0;
    for (size_t i = 0, first = 0; i < map->functions.count; i++) {
        first = functions[i].key == functions[first].key ? first : i;
        if (!is_wanted[first] && !functions[i].name.size &&
            (names_all || (functions[i].body && map->files[functions[i].file].is_chosen))) {
            atomic_store_explicit(&is_wanted[first], true, memory_order_relaxed);
            wanted++;
        }
    }
    job.missing = wanted;
    for (size_t i = 0; i < map->paths.count; i++)
        job.starts_a_path[(uint8_t)*map->paths.items[i].text] = true;
    size_t size = 0;
    for (size_t i = 0; i < map->name_chunks.count; i++)
        size += map->name_chunks.items[i].size;
    pk_error *error = parallel_for(threads_if(size >= WORTH_THREADS, env), map->name_chunks.count,
                                   take_chunk, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        vec_free(&worker->texts);
        arena_free(&worker->scratch);
    }
    per_worker_free(&job.workers, (void));
    map->has_names = !error;
    return error || !job.missing ? error : name_the_nameless(env, &job);
}

void cov_borrow_names(struct cov_map *map, const struct names *names)
{
    for (uint32_t i = 0; i < map->functions.count && !map->has_names; i++) {
        const struct cov_function *function = &map->functions.items[i];
        name_id name = function->name.size ? NO_NAME : names_find_key(names, function->key);
        if (name != NO_NAME)
            give_name(&(struct naming){.map = map}, i, names_text(names, name));
    }
}
