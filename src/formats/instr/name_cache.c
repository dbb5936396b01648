#include "formats/instr/name_cache.h"

#include "base/per_worker.h"
#include "model/instr/version_range.h"

enum {
    /* Names are hashed many at a time, so small chunks are decoded, and cached, in groups. */
    SMALL_CHUNK = 2 << 10,
    FULL_GROUP = 32 << 10,
    LONG_NAME = 128,
    WORTH_THREADS = 256 << 10,
    /* The cache grows only in proportion to the result. */
    FIRST_BUDGET = 8 << 20,
    BUDGET_PER_NAME = 128,
};

enum group_state { DECODING, READY, FAILED };

/* The names of some consecutive chunks. */
struct name_group {
    enum group_state state;
    decoded_name_list names;
    size_t size;
    char stored[];
};

static void delete_group(struct name_group *group)
{
    if (group)
        free(group->names.items);
    free(group);
}

void name_cache_free(struct name_cache *cache)
{
    for (size_t i = 0; i < cache->groups.count; i++)
        delete_group(cache->groups.items[i]);
    vec_free(&cache->groups);
    hash_index_free(&cache->index);
    cache->bytes = 0;
}

pk_error *intern_names(const pk_env *env, struct dictionary *dictionary, const str_list *texts,
                       bool is_kept, decoded_name_list *names)
{
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, texts->count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, texts->count);
    TRY_ALLOC(keys && ids && vec_reserve(names, texts->count));
    TRY(dictionary_intern(env, dictionary, texts->items, texts->count,
                          is_kept ? &(struct arena){0} : NULL, keys, ids));
    for (size_t i = 0; i < texts->count; i++)
        names->items[names->count++] =
            (struct decoded_name){keys[i], ids[i], .is_rust = is_rust_name(texts->items[i])};
    return NULL;
}

/* One group of the section that is being decoded. */
struct task {
    size_t first_chunk, end_chunk;
    size_t offset, size;             /* of its text */
    const struct name_group *cached; /* or NULL */
    decoded_name_list names;         /* if it is not cached; empty until they are decoded */
};

struct scratch {
    struct buffer text;
    str_list texts;
    VEC(size_t) chunk_ends; /* among the texts */
};

struct decoding {
    struct name_cache *cache;
    struct dictionary *dictionary;
    pk_env env_per_task;
    size_t budget;
    char *kept_text; /* room in the dictionary for all of the text, or NULL */
    name_chunk_list chunks;
    VEC(struct task) tasks;
    PER_WORKER(struct scratch) scratch;
};

static void scratch_free(struct scratch *scratch)
{
    buffer_free(&scratch->text);
    vec_free(&scratch->texts);
    vec_free(&scratch->chunk_ends);
}

static void decoding_free(struct decoding *job)
{
    for (size_t i = 0; i < job->tasks.count; i++)
        vec_free(&job->tasks.items[i].names);
    vec_free(&job->tasks);
    vec_free(&job->chunks);
    per_worker_free(&job->scratch, scratch_free);
}

static pk_error *decode_group(const struct decoding *job, const struct task *task, unsigned worker,
                              decoded_name_list *names)
{
    struct scratch *scratch = per_worker_at(&job->scratch, worker);
    char *text =
        job->kept_text ? job->kept_text + task->offset : buffer_space(&scratch->text, task->size);
    TRY_ALLOC(text);
    scratch->texts.count = scratch->chunk_ends.count = 0;
    for (size_t i = task->first_chunk; i < task->end_chunk; text += job->chunks.items[i++].size) {
        TRY(name_chunk_decode(&job->chunks.items[i], text, &scratch->texts));
        TRY_ALLOC(vec_push(&scratch->chunk_ends, scratch->texts.count));
    }
    TRY(intern_names(&job->env_per_task, job->dictionary, &scratch->texts, job->kept_text, names));
    for (size_t i = 0, chunk = 0; i < names->count; i++) {
        chunk += i == scratch->chunk_ends.items[chunk];
        names->items[i].chunk = chunk & INT32_MAX;
    }
    return NULL;
}

/* Sets task->cached if it can. Returns the group if it is new, and so the caller's to decode. */
static struct name_group *find_or_claim(const struct decoding *job, struct task *task)
{
    struct name_cache *cache = job->cache;
    const char *start = job->chunks.items[task->first_chunk].whole.data;
    struct str last = job->chunks.items[task->end_chunk - 1].whole;
    struct str stored = {start, (size_t)(last.data + last.size - start)};
    uint64_t hash = hash_bytes(stored.data, stored.size);
    struct name_group *claimed = NULL;
    uint32_t at;
    os_lock(&cache->lock);
    struct name_group **groups = cache->groups.items;
    if (HASH_FIND(&cache->index, hash, at,
                  str_equal(stored, (struct str){groups[at]->stored, groups[at]->size}))) {
        task->cached = groups[at];
    } else if (cache->bytes + stored.size <= job->budget && vec_reserve(&cache->groups, 1) &&
               hash_index_reserve(&cache->index, 1) &&
               (claimed = malloc(sizeof *claimed + stored.size))) {
        *claimed = (struct name_group){.size = stored.size};
        memcpy(claimed->stored, stored.data, stored.size);
        hash_index_add(&cache->index, hash, (uint32_t)cache->groups.count);
        task->cached = cache->groups.items[cache->groups.count++] = claimed;
    }
    os_unlock(&cache->lock);
    return claimed;
}

/* A fault is not reported here, so that which comes first does not depend on other threads. */
static pk_error *decode_if_new(void *context, size_t index, unsigned worker)
{
    const struct decoding *job = context;
    struct task *task = &job->tasks.items[index];
    struct name_group *claimed = job->cache ? find_or_claim(job, task) : NULL;
    if (task->cached && !claimed)
        return NULL;
    pk_error *error = decode_group(job, task, worker, claimed ? &claimed->names : &task->names);
    if (claimed) {
        os_lock(&job->cache->lock);
        claimed->state = error ? FAILED : READY;
        job->cache->bytes += claimed->size + (claimed->names.count * sizeof(struct decoded_name));
        os_wake_all(&job->cache->decoded);
        os_unlock(&job->cache->lock);
    }
    if (error && error_is_shortage(error))
        return error;
    pk_error_free(error);
    return NULL;
}

static bool becomes_ready(struct name_cache *cache, const struct name_group *group)
{
    os_lock(&cache->lock);
    while (group->state == DECODING)
        os_wait(&cache->decoded, &cache->lock);
    os_unlock(&cache->lock);
    return group->state == READY;
}

static pk_error *append_names(const struct decoding *job, struct task *task,
                              decoded_name_list *names)
{
    const decoded_name_list *found = &task->names;
    if (task->cached && becomes_ready(job->cache, task->cached))
        found = &task->cached->names;
    else if (!found->count)
        TRY(decode_group(job, task, 0, &task->names));
    TRY_ALLOC(vec_reserve(names, found->count));
    for (size_t i = 0; i < found->count; i++) {
        struct decoded_name name = found->items[i];
        name.chunk = (name.chunk + task->first_chunk) & INT32_MAX;
        names->items[names->count++] = name;
    }
    return NULL;
}

/* The first program's names are all new, so they are inflated where they will stay. */
static pk_error *keep_text_if_first(struct decoding *job, size_t size)
{
    os_write_lock(&job->dictionary->lock);
    bool is_first = !job->dictionary->arena.blocks;
    if (is_first)
        job->kept_text = ARENA_ARRAY(&job->dictionary->arena, char, size);
    os_write_unlock(&job->dictionary->lock);
    return is_first && !job->kept_text ? error_no_memory() : NULL;
}

pk_error *name_cache_decode(const pk_env *env, struct name_cache *cache,
                            struct dictionary *dictionary, struct str section, size_t functions,
                            decoded_name_list *names)
{
    SCOPED(decoding_free) struct decoding job = {.cache = cache, .dictionary = dictionary};
    TRY(name_blob_list(section, &job.chunks));
    const struct name_chunk *chunks = job.chunks.items;
    size_t total = 0;
    size_t largest = 1;
    for (size_t first = 0, end; first < job.chunks.count; first = end) {
        size_t size = chunks[first].size;
        for (end = first + 1; end < job.chunks.count && size < FULL_GROUP &&
                              MAX(chunks[first].size, chunks[end].size) < SMALL_CHUNK;)
            size += chunks[end++].size;
        TRY_ALLOC(vec_push(
            &job.tasks,
            (struct task){.first_chunk = first, .end_chunk = end, .offset = total, .size = size}));
        total += size;
        largest = MAX(largest, size);
    }
    if (!job.tasks.count)
        return NULL;
    env = threads_if(total >= WORTH_THREADS, env);
    /* A chunk that is most of the section is hashed on the cores that the others leave idle. */
    job.env_per_task = threads_for_each(total / largest, env);
    /* Growing the dictionary stops all threads, so make room for a low guess at the names. */
    TRY(dictionary_expect(dictionary, MAX(functions, total / LONG_NAME)));
    if (total / (4 * LONG_NAME) < functions)
        TRY(keep_text_if_first(&job, total));
    job.budget = FIRST_BUDGET + (BUDGET_PER_NAME * dictionary_count(dictionary));
    TRY_ALLOC(per_worker_reserve(&job.scratch, env));
    TRY(parallel_for(env, job.tasks.count, decode_if_new, &job));
    /* A group that failed is decoded again, which must not write over names that are in use. */
    job.kept_text = NULL;
    for (size_t i = 0; i < job.tasks.count; i++)
        TRY(append_names(&job, &job.tasks.items[i], names));
    return NULL;
}
