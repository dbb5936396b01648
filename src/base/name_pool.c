#include "base/name_pool.h"

#include "base/per_worker.h"
#include "os/thread.h"

enum { SHARD_BITS = 7, SHARDS = 1 << SHARD_BITS, RECENT_NAMES = 1 << 13, CACHE_AFTER = 2048 };

struct shard {
    struct os_mutex lock;
    VEC(struct str) texts;
    struct hash_index index;
};

struct recent_name {
    struct str text;
    uint32_t hash;
    name_id name;
};

/* A worker that keeps meeting known names remembers them, and then takes no lock for them. */
struct pool_worker {
    struct arena texts;
    struct recent_name *recent;
    size_t repeats;
};

struct name_pool {
    PER_WORKER(struct shard) shards; /* for the distance between them */
    PER_WORKER(struct pool_worker) workers;
};

struct name_pool *name_pool_new(void)
{
    struct name_pool *pool = NEW_ZEROED(struct name_pool, 1);
    if (pool && per_worker_reserve_count(&pool->shards, SHARDS) &&
        per_worker_reserve_count(&pool->workers, MAX_WORKERS))
        return pool;
    name_pool_free(pool);
    return NULL;
}

static void shard_free(struct shard *shard)
{
    vec_free(&shard->texts);
    hash_index_free(&shard->index);
}

static void pool_worker_free(struct pool_worker *worker)
{
    arena_free(&worker->texts);
    free(worker->recent);
}

void name_pool_free(struct name_pool *pool)
{
    if (!pool)
        return;
    per_worker_free(&pool->shards, shard_free);
    per_worker_free(&pool->workers, pool_worker_free);
    free(pool);
}

/* Replaces the text by the pool's copy, and sets `name` to its index in the shard. */
static pk_error *find_or_add(struct shard *shard, struct pool_worker *worker,
                             struct recent_name *entry)
{
    TRY_ALLOC(hash_index_reserve(&shard->index, 1));
    struct hash_probe probe = hash_index_probe(&shard->index, entry->hash);
    if (HASH_SEARCH(&probe, entry->name, str_equal(shard->texts.items[entry->name], entry->text))) {
        entry->text = shard->texts.items[entry->name];
        worker->repeats++;
        return NULL;
    }
    TRY(name_check_size(entry->text));
    if (shard->texts.count >= NO_NAME >> SHARD_BITS)
        return error_new(PK_LIMIT, "there are more names than the limit of four billion");
    entry->name = (name_id)shard->texts.count;
    TRY_ALLOC(entry->text.data = arena_copy(&worker->texts, entry->text.data, entry->text.size));
    TRY_ALLOC(vec_push(&shard->texts, entry->text));
    hash_index_insert(&shard->index, &probe, entry->name);
    return NULL;
}

pk_error *name_pool_intern(struct name_pool *pool, unsigned worker, struct str text, name_id *name)
{
    struct pool_worker *own = per_worker_at(&pool->workers, worker);
    if (UNLIKELY(!own->recent && own->repeats >= CACHE_AFTER))
        TRY_ALLOC(own->recent = NEW_ZEROED(struct recent_name, RECENT_NAMES));
    uint64_t hash = hash_bytes(text.data, text.size);
    struct recent_name *recent = own->recent ? &own->recent[(hash >> 32) % RECENT_NAMES] : NULL;
    if (recent && recent->hash == (uint32_t)hash && recent->text.data &&
        str_equal(recent->text, text)) {
        *name = recent->name;
        return NULL;
    }
    name_id shard_number = (name_id)(hash >> (64 - SHARD_BITS));
    struct shard *shard = per_worker_at(&pool->shards, shard_number);
    struct recent_name entry = {text, (uint32_t)hash, NO_NAME};
    os_lock(&shard->lock);
    pk_error *error = find_or_add(shard, own, &entry);
    os_unlock(&shard->lock);
    TRY(error);
    *name = entry.name = entry.name << SHARD_BITS | shard_number;
    if (recent)
        *recent = entry;
    return NULL;
}

struct str name_pool_text(const struct name_pool *pool, name_id name)
{
    return per_worker_at(&pool->shards, name % SHARDS)->texts.items[name / SHARDS];
}

pk_error *name_pool_take(struct name_pool *pool, struct arena *owner, struct str **texts,
                         size_t *count)
{
    size_t fullest = 0;
    for (size_t i = 0; i < SHARDS; i++)
        fullest = MAX(fullest, per_worker_at(&pool->shards, i)->texts.count);
    TRY_ALLOC(*texts = NEW_ARRAY(struct str, fullest * SHARDS));
    *count = fullest * SHARDS;
    for (size_t name = 0; name < *count; name++) {
        bool exists = name / SHARDS < per_worker_at(&pool->shards, name % SHARDS)->texts.count;
        (*texts)[name] = exists ? name_pool_text(pool, (name_id)name) : (struct str){0};
    }
    FOR_EACH_WORKER (worker, &pool->workers)
        arena_adopt(owner, &worker->texts);
    return NULL;
}
