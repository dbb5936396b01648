/*
 * Most texts have been interned before, so finding one takes no lock and writes nothing. The hash
 * picks one of many shards, each with an open-addressed table whose slots are filled once. Only a
 * miss takes the shard's lock, searches again and inserts. A table that fills up is replaced by a
 * larger one but stays allocated, as other threads may still be searching it.
 */
#include "base/name_pool.h"

#include "base/per_worker.h"
#include "os/thread.h"

#include <stdatomic.h>

enum { SHARD_BITS = 7, SHARDS = 1 << SHARD_BITS, FIRST_CAPACITY = 4, BATCH = 32 };

struct slot {
    const char *_Atomic entry; /* the size in 32 bits, then the text; it is set last */
    uint32_t hash;
    name_id name;
};

struct table {
    size_t mask;
    struct slot *slots;
};

struct shard {
    struct os_mutex lock;
    VEC(struct str) texts;
};

struct pool_worker {
    struct arena texts, tables;
};

struct name_pool {
    const struct table *_Atomic tables[SHARDS];
    PER_WORKER(struct shard) shards; /* for the distance between them */
    PER_WORKER(struct pool_worker) workers;
};

struct name_pool *name_pool_new(void)
{
    static struct slot empty_slot;
    static const struct table empty = {0, &empty_slot};
    struct name_pool *pool = NEW_ZEROED(struct name_pool, 1);
    for (size_t i = 0; pool && i < SHARDS; i++)
        atomic_init(&pool->tables[i], &empty);
    if (pool && per_worker_reserve_count(&pool->shards, SHARDS) &&
        per_worker_reserve_count(&pool->workers, MAX_WORKERS))
        return pool;
    name_pool_free(pool);
    return NULL;
}

static void shard_free(struct shard *shard)
{
    vec_free(&shard->texts);
}

static void pool_worker_free(struct pool_worker *worker)
{
    arena_free(&worker->texts);
    arena_free(&worker->tables);
}

void name_pool_free(struct name_pool *pool)
{
    if (!pool)
        return;
    per_worker_free(&pool->shards, shard_free);
    per_worker_free(&pool->workers, pool_worker_free);
    free(pool);
}

static name_id shard_of(uint64_t hash)
{
    return (name_id)(hash >> (64 - SHARD_BITS));
}

static ALWAYS_INLINE name_id find(const struct table *table, struct str text, uint32_t hash)
{
    for (size_t at = hash & table->mask;; at = (at + 1) & table->mask) {
        const char *entry = table->slots[at].entry;
        if (!entry)
            return NO_NAME;
        if (table->slots[at].hash == hash &&
            str_equal((struct str){entry + sizeof(uint32_t), load_u32(entry)}, text))
            return table->slots[at].name;
    }
}

static void insert(const struct table *table, const char *entry, uint32_t hash, name_id name)
{
    size_t at = hash & table->mask;
    while (table->slots[at].entry)
        at = (at + 1) & table->mask;
    table->slots[at].hash = hash;
    table->slots[at].name = name;
    atomic_store_explicit(&table->slots[at].entry, entry, memory_order_release);
}

static pk_error *grow(const struct table *_Atomic *place, struct arena *arena)
{
    const struct table *old = *place;
    size_t capacity = MAX(2 * (old->mask + 1), FIRST_CAPACITY);
    struct table *table = ARENA_ARRAY(arena, struct table, 1);
    TRY_ALLOC(table && (table->slots = ARENA_ZEROED(arena, struct slot, capacity)));
    table->mask = capacity - 1;
    for (const struct slot *slot = old->slots; slot <= old->slots + old->mask; slot++)
        if (slot->entry)
            insert(table, slot->entry, slot->hash, slot->name);
    *place = table;
    return NULL;
}

/* The caller holds the shard's lock. */
static pk_error *add(struct name_pool *pool, struct pool_worker *own, struct str text,
                     uint64_t hash, name_id *name)
{
    struct shard *shard = per_worker_at(&pool->shards, shard_of(hash));
    const struct table *_Atomic *table = &pool->tables[shard_of(hash)];
    if ((*name = find(*table, text, (uint32_t)hash)) != NO_NAME)
        return NULL;
    TRY(name_check_size(text));
    if (shard->texts.count >= NO_NAME >> SHARD_BITS)
        return error_new(PK_LIMIT, "there are more names than the limit of four billion");
    if (3 * shard->texts.count >= 2 * (*table)->mask)
        TRY(grow(table, &own->tables));
    *name = (name_id)shard->texts.count << SHARD_BITS | shard_of(hash);
    char *entry = ARENA_ARRAY(&own->texts, char, sizeof(uint32_t) + text.size);
    TRY_ALLOC(entry && vec_push(&shard->texts, (struct str){entry + sizeof(uint32_t), text.size}));
    store_u32(entry, (uint32_t)text.size);
    copy_bytes(entry + sizeof(uint32_t), text.data, text.size);
    insert(*table, entry, (uint32_t)hash, *name);
    return NULL;
}

static ALWAYS_INLINE pk_error *intern(struct name_pool *pool, unsigned worker, struct str text,
                                      uint64_t hash, name_id *name)
{
    if ((*name = find(pool->tables[shard_of(hash)], text, (uint32_t)hash)) != NO_NAME)
        return NULL;
    struct shard *shard = per_worker_at(&pool->shards, shard_of(hash));
    os_lock(&shard->lock);
    pk_error *error = add(pool, per_worker_at(&pool->workers, worker), text, hash, name);
    os_unlock(&shard->lock);
    return error;
}

pk_error *name_pool_intern(struct name_pool *pool, unsigned worker, struct str text, name_id *name)
{
    return intern(pool, worker, text, hash_bytes(text.data, text.size), name);
}

/* The slots of a whole batch are fetched side by side, and then the texts in them. */
pk_error *name_pool_intern_all(struct name_pool *pool, unsigned worker, const struct str *texts,
                               size_t count, name_id *names)
{
    for (size_t size; (size = MIN(count, BATCH)); count -= size, texts += size, names += size) {
        uint64_t hashes[BATCH];
        const struct slot *slots[BATCH];
        for (size_t i = 0; i < size; i++) {
            hashes[i] = hash_bytes(texts[i].data, texts[i].size);
            const struct table *table = pool->tables[shard_of(hashes[i])];
            __builtin_prefetch(slots[i] = &table->slots[hashes[i] & table->mask]);
        }
        for (size_t i = 0; i < size; i++) {
            const char *entry = slots[i]->entry;
            for (size_t at = 0; at < 3; at++)
                __builtin_prefetch((entry ? entry : texts[i].data) +
                                   MIN(at * CACHE_LINE, texts[i].size));
        }
        for (size_t i = 0; i < size; i++)
            TRY(intern(pool, worker, texts[i], hashes[i], &names[i]));
    }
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
