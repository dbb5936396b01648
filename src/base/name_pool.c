#include "base/name_pool.h"

#include "base/parallel.h"

#include <pthread.h>

enum { SHARD_BITS = 7, SHARDS = 1 << SHARD_BITS, RECENT_NAMES = 1 << 13, CACHE_AFTER = 2048 };

struct shard {
    pthread_mutex_t lock;
    VEC(struct str) texts;
    struct hash_index index;
    char apart[40];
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
    char apart[80];
};

struct name_pool {
    struct shard shards[SHARDS];
    struct pool_worker workers[MAX_WORKERS];
};

struct name_pool *name_pool_new(void)
{
    struct name_pool *pool = NEW_ZEROED(struct name_pool, 1);
    for (size_t i = 0; pool && i < SHARDS; i++)
        pool->shards[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return pool;
}

void name_pool_free(struct name_pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < SHARDS; i++) {
        pthread_mutex_destroy(&pool->shards[i].lock);
        vec_free(&pool->shards[i].texts);
        hash_index_free(&pool->shards[i].index);
    }
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        arena_free(&pool->workers[i].texts);
        free(pool->workers[i].recent);
    }
    free(pool);
}

/* Replaces the text by the pool's copy, and sets `name` to its index in the shard. */
static pk_error *find_or_add(struct shard *shard, struct pool_worker *worker,
                             struct recent_name *entry)
{
    TRY_ALLOC(hash_index_reserve(&shard->index, 1));
    struct hash_probe probe = hash_index_probe(&shard->index, entry->hash);
    while ((entry->name = hash_probe_next(&probe)) != NO_INDEX) {
        if (str_equal(shard->texts.items[entry->name], entry->text)) {
            entry->text = shard->texts.items[entry->name];
            worker->repeats++;
            return NULL;
        }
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
    struct pool_worker *own = &pool->workers[worker];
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
    struct shard *shard = &pool->shards[shard_number];
    struct recent_name entry = {text, (uint32_t)hash, NO_NAME};
    pthread_mutex_lock(&shard->lock);
    pk_error *error = find_or_add(shard, own, &entry);
    pthread_mutex_unlock(&shard->lock);
    TRY(error);
    *name = entry.name = entry.name << SHARD_BITS | shard_number;
    if (recent)
        *recent = entry;
    return NULL;
}

struct str name_pool_text(const struct name_pool *pool, name_id name)
{
    return pool->shards[name % SHARDS].texts.items[name / SHARDS];
}

pk_error *name_pool_take(struct name_pool *pool, struct arena *owner, struct str **texts,
                         size_t *count)
{
    size_t fullest = 0;
    for (size_t i = 0; i < SHARDS; i++)
        fullest = MAX(fullest, pool->shards[i].texts.count);
    TRY_ALLOC(*texts = NEW_ARRAY(struct str, fullest * SHARDS));
    *count = fullest * SHARDS;
    for (size_t name = 0; name < *count; name++) {
        bool exists = name / SHARDS < pool->shards[name % SHARDS].texts.count;
        (*texts)[name] = exists ? name_pool_text(pool, (name_id)name) : (struct str){0};
    }
    for (size_t i = 0; i < MAX_WORKERS; i++)
        arena_adopt(owner, &pool->workers[i].texts);
    return NULL;
}
