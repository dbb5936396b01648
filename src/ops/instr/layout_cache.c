#include "ops/instr/layout_cache.h"

#include "base/parallel.h"
#include "base/wordwise.h"
#include "formats/instr/indexed_layout.h"
#include "formats/instr/raw_names.h"
#include "formats/instr/read.h"

#define NEVER_A_LAYOUT UINT64_MAX

enum {
    /* Until layouts come back, each is better freed at once, for the next to reuse its memory. */
    FIRST_ROOM = 256 << 10,
    USUAL_ROOM = 12 << 20,
    ROOM_PER_NAME = 512,
    LARGE_LAYOUT = 16384,
    MAX_LAYOUTS = 1024,
    FUNCTIONS_PER_TASK = 4096,
    /* Rebuilds of one program differ in content alone, and each costs a comparison to rule out. */
    MAX_OF_ONE_SHAPE = 8,
};

struct run_sums {
    uint64_t *counters;
    uint8_t *bitmap;
    struct origin origin;
};

enum layout_state { DECODING, READY, UNUSABLE };

struct cached_layout {
    struct raw_layout layout; /* first, so that a run's layout leads back here */
    uint64_t serial, fingerprint, last_use;
    size_t users, bytes;
    _Atomic enum layout_state state;
    struct os_mutex shared_lock;
    struct run_sums sums[]; /* one for each worker, then the shared one */
};

static void drop_sums(struct run_sums *sums)
{
    free(sums->counters);
    free(sums->bitmap);
    *sums = (struct run_sums){0};
}

static void delete_layout(const struct layout_cache *cache, struct cached_layout *cached)
{
    for (unsigned i = 0; i <= cache->workers; i++)
        drop_sums(&cached->sums[i]);
    raw_layout_free(&cached->layout);
    free(cached);
}

void layout_cache_free(struct layout_cache *cache)
{
    for (size_t i = 0; i < cache->layouts.count; i++)
        delete_layout(cache, cache->layouts.items[i]);
    vec_free(&cache->layouts);
    u64_map_free(&cache->evicted);
    u64_map_free(&cache->indexed_files);
}

/* It only picks which layouts are worth comparing with. */
static uint64_t fingerprint_of(const struct raw_header *header, const pk_instr_profile *profile)
{
    uint64_t fingerprint = hash_bytes(&header->shape, sizeof header->shape);
    for (size_t i = header->first_binary_id; i < profile->binary_ids.count; i++)
        fingerprint = hash_pair(fingerprint, hash_bytes(profile->binary_ids.items[i].data,
                                                        profile->binary_ids.items[i].size));
    return fingerprint;
}

/*
 * Holds the next layout to compare with. If none is left, it holds a new one
 * for the caller to decode and publish. The caller has the lock, and room in `held`.
 */
static struct cached_layout *hold_next(struct layout_user *user, uint64_t fingerprint,
                                       uint64_t after_serial, bool *is_new)
{
    struct layout_cache *cache = user->cache;
    struct cached_layout *found = NULL;
    for (size_t i = cache->layouts.count, alike = 0; i-- && alike < MAX_OF_ONE_SHAPE;) {
        struct cached_layout *cached = cache->layouts.items[i];
        if (cached->fingerprint == fingerprint && cached->serial > after_serial &&
            cached->state != UNUSABLE) {
            found = cached;
            alike++;
        }
    }
    *is_new = !found;
    if (*is_new) {
        if (!vec_reserve(&cache->layouts, 1) ||
            !(found = mem_zeroed(1, sizeof *found + ((cache->workers + 1) * sizeof *found->sums))))
            return NULL;
        found->serial = ++cache->last_serial;
        found->fingerprint = fingerprint;
        cache->layouts.items[cache->layouts.count++] = found;
    }
    found->users++;
    found->last_use = cache->clock++;
    user->held.items[user->held.count++] = found;
    return found;
}

static bool becomes_ready(struct layout_cache *cache, const struct cached_layout *cached)
{
    os_lock(&cache->lock);
    while (cached->state == DECODING)
        os_wait(&cache->decoded, &cache->lock);
    os_unlock(&cache->lock);
    return cached->state == READY;
}

static void publish(struct layout_cache *cache, struct cached_layout *cached, bool is_sound,
                    size_t name_count)
{
    os_lock(&cache->lock);
    cached->state = is_sound ? READY : UNUSABLE;
    cached->bytes =
        cached->layout.arena.reserved + (cached->layout.shape.counter_count * sizeof(uint64_t));
    cache->bytes += cached->bytes;
    /*
     * More layouts are kept once the inputs show that they come back, in proportion to the result.
     */
    if (u64_map_find(&cache->evicted, cached->fingerprint))
        cache->extra_room =
            MIN(cache->extra_room + cached->bytes, USUAL_ROOM + (name_count * ROOM_PER_NAME));
    os_wake_all(&cache->decoded);
    os_unlock(&cache->lock);
}

pk_error *layout_cache_find(void *context, struct raw_reader *reader,
                            const struct input_file *infile, const struct raw_header *header,
                            const pk_instr_profile *profile, const struct raw_layout **layout)
{
    struct layout_user *user = context;
    uint64_t fingerprint = fingerprint_of(header, profile);
    bool matches = false;
    for (uint64_t serial = 0; !matches;) {
        TRY_ALLOC(vec_reserve(&user->held, 1));
        os_lock(&user->cache->lock);
        bool is_new;
        struct cached_layout *cached = hold_next(user, fingerprint, serial, &is_new);
        os_unlock(&user->cache->lock);
        TRY_ALLOC(cached);
        *layout = &cached->layout;
        bool is_large = header->shape.record_count >= LARGE_LAYOUT;
        if (is_new) {
            /* Other threads are likely to be waiting for a large layout, so it takes their cores.
             */
            const pk_env *own_share = reader->env;
            reader->env = !user->cache->decoding++ && is_large ? user->cache->env : own_share;
            pk_error *error = raw_layout_decode(reader, infile, header, profile, &cached->layout);
            reader->env = own_share;
            user->cache->decoding--;
            publish(user->cache, cached, !error, dictionary_count(reader->dictionary));
            return error;
        }
        if (cached->state == DECODING && !is_large)
            TRY(raw_help_with_names(reader, infile, header));
        if (becomes_ready(user->cache, cached))
            TRY(raw_layout_matches(reader, infile, header, profile, *layout, &matches));
        serial = cached->serial;
    }
    return NULL;
}

/* Holds the layout with this fingerprint or, if there is none, a new one. Gives NULL if it must
 * not. */
static pk_error *hold_indexed(struct layout_user *user, uint64_t fingerprint,
                              struct cached_layout **cached, bool *is_new)
{
    struct layout_cache *cache = user->cache;
    TRY_ALLOC(vec_reserve(&user->held, 1));
    os_lock(&cache->lock);
    uint64_t *files = u64_map_insert(&cache->indexed_files, fingerprint, 0);
    bool may_be_layout = files && *files != NEVER_A_LAYOUT;
    *cached = NULL;
    if (may_be_layout) {
        ++*files;
        *cached = hold_next(user, fingerprint, 0, is_new);
    }
    os_unlock(&cache->lock);
    TRY_ALLOC(files && (*cached || !may_be_layout));
    return NULL;
}

/* Only a shape that has come twice is worth the copy of its table. */
static bool is_worth_a_layout(struct layout_cache *cache, uint64_t fingerprint, bool is_possible)
{
    os_lock(&cache->lock);
    uint64_t *files = u64_map_find(&cache->indexed_files, fingerprint);
    if (!is_possible)
        *files = NEVER_A_LAYOUT;
    bool has_come_twice = *files > 1;
    os_unlock(&cache->lock);
    return is_possible && has_come_twice;
}

pk_error *layout_cache_read_indexed(struct layout_user *user, struct raw_reader *reader,
                                    const struct input_file *infile, struct raw_runs *runs,
                                    pk_instr_profile *profile, uint64_t *memprof_offset)
{
    struct layout_cache *cache = user->cache;
    struct indexed_header header;
    TRY(indexed_read_header(infile, &header));
    struct raw_shape shape = indexed_shape(&header);
    uint64_t fingerprint = hash_bytes(&shape, sizeof shape);
    struct cached_layout *cached;
    bool is_new = false;
    TRY(hold_indexed(user, fingerprint, &cached, &is_new));
    if (cached && !is_new && becomes_ready(cache, cached))
        TRY(indexed_read_run(&reader->chunk, infile, &header, &cached->layout, runs));
    if (cached && runs->runs.count) {
        *memprof_offset = header.offsets[SECTION_MEMPROF];
        profile->versions = cached->layout.versions;
        return error_in_file(indexed_read_extras(reader->env, infile, &header, profile),
                             infile->path);
    }
    /* The other threads are likely to be waiting for the first layout. */
    const pk_env *env = cached && is_new && cached->serial == 1 ? cache->env : reader->env;
    pk_error *error = instr_read(env, infile, INSTR_INDEXED, profile, memprof_offset);
    if (!cached || !is_new)
        return error;
    bool is_kept =
        !error && is_worth_a_layout(cache, fingerprint,
                                    budget_allows(cache->memory, 2 * infile->size, infile->size) &&
                                        indexed_can_be_layout(&header, profile));
    if (is_kept)
        error =
            error_in_file(indexed_make_layout(env, infile, &header, profile, &cached->layout, runs),
                          infile->path);
    publish(cache, cached, is_kept && !error, dictionary_count(profile->dictionary));
    return error;
}

static void add_run(struct run_sums *sums, const struct raw_shape *shape, const uint64_t *counters,
                    const uint8_t *bitmap, struct origin origin)
{
    words_add(cpu_level(), sums->counters, counters, shape->counter_count);
    for (size_t i = 0; i < shape->bitmap_size; i++)
        sums->bitmap[i] |= bitmap[i];
    origin_combine(&sums->origin, origin);
}

static size_t sum_size(const struct raw_shape *shape)
{
    return (shape->counter_count * sizeof(uint64_t)) + shape->bitmap_size;
}

/* The threads' own sums may take a quarter of the allowance. */
static bool claim_own_sum(struct layout_cache *cache, size_t size)
{
    if (budget_allows(cache->memory, 4 * (uint64_t)(cache->own_sum_bytes += size), size))
        return true;
    cache->own_sum_bytes -= size;
    return false;
}

static pk_error *add_to_sums(struct run_sums *sums, const struct raw_run *run,
                             const uint64_t *counters, struct origin origin)
{
    const struct raw_shape *shape = &run->layout->shape;
    if (!sums->counters) {
        *sums = (struct run_sums){NEW_ZEROED(uint64_t, shape->counter_count),
                                  NEW_ZEROED(uint8_t, shape->bitmap_size), NO_ORIGIN};
        if (!sums->counters || !sums->bitmap) {
            drop_sums(sums);
            return error_no_memory();
        }
    }
    add_run(sums, shape, counters, run->bitmap, origin);
    return NULL;
}

pk_error *layout_cache_add(const struct layout_user *user, const struct raw_run *run,
                           uint64_t *counters, uint64_t weight, struct origin origin)
{
    struct cached_layout *cached = (struct cached_layout *)run->layout;
    for (size_t i = 0; weight != 1 && i < run->layout->shape.counter_count; i++)
        counters[i] = saturating_mul(counters[i], weight);
    struct run_sums *own = &cached->sums[user->worker];
    if (own->counters || claim_own_sum(user->cache, sum_size(&run->layout->shape)))
        return add_to_sums(own, run, counters, origin);
    os_lock(&cached->shared_lock);
    pk_error *error = add_to_sums(&cached->sums[user->cache->workers], run, counters, origin);
    os_unlock(&cached->shared_lock);
    return error;
}

/* A first counter that saturated must not pass for a pseudo count. */
static pk_error *add_saturated(struct adder *adder, struct instr_record record,
                               struct origin origin)
{
    AUTO_FREE uint64_t *counters = NEW_ARRAY(uint64_t, record.counter_count);
    TRY_ALLOC(counters);
    record.counters = memcpy(counters, record.counters, record.counter_count * sizeof *counters);
    counters[0] = PK_INSTR_MAX_COUNT;
    TRY(adder_mark_overflow(adder, &record));
    return adder_add_counts(adder, &record, 1, origin);
}

struct emptying {
    const struct raw_layout *layout;
    const struct run_sums *sums;
    struct totals *totals;
};

static pk_error *add_to_totals(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct emptying *job = context;
    SCOPED(adder_close) struct adder adder = {0};
    TRY(adder_open(&adder, job->totals));
    for (size_t i = begin; i < end; i++) {
        struct instr_record record =
            raw_function_record(&job->layout->functions[i], job->sums->counters, job->sums->bitmap);
        struct origin origin = job->sums->origin;
        origin.first += i;
        TRY(UNLIKELY(instr_is_pseudo(&record)) ? add_saturated(&adder, record, origin)
                                               : adder_add_counts(&adder, &record, 1, origin));
    }
    return NULL;
}

static pk_error *flush_layout(const pk_env *env, struct layout_cache *cache,
                              struct cached_layout *cached, struct totals *totals)
{
    struct run_sums all = {0};
    for (struct run_sums *sums = cached->sums; sums <= cached->sums + cache->workers; sums++) {
        if (sums->counters && sums < cached->sums + cache->workers)
            cache->own_sum_bytes -= sum_size(&cached->layout.shape);
        if (!all.counters) {
            all = *sums;
            *sums = (struct run_sums){0};
        } else if (sums->counters) {
            add_run(&all, &cached->layout.shape, sums->counters, sums->bitmap, sums->origin);
            drop_sums(sums);
        }
    }
    pk_error *error =
        parallel_ranges(env, all.counters ? cached->layout.function_count : 0, FUNCTIONS_PER_TASK,
                        add_to_totals, &(struct emptying){&cached->layout, &all, totals});
    drop_sums(&all);
    return error;
}

/*
 * Takes out an unusable layout or, if the cache is full, the least recently used, but never the
 * latest two.
 */
static struct cached_layout *take_victim(struct layout_cache *cache)
{
    struct cached_layout **layouts = cache->layouts.items;
    size_t count = cache->layouts.count;
    bool is_full =
        count > MAX_LAYOUTS || (cache->bytes > FIRST_ROOM + cache->extra_room && count > 2);
    size_t victim = count;
    for (size_t i = 0; i < count; i++) {
        if (layouts[i]->users || !(is_full || layouts[i]->state == UNUSABLE))
            continue;
        if (victim == count || layouts[i]->last_use < layouts[victim]->last_use)
            victim = i;
    }
    if (victim == count)
        return NULL;
    struct cached_layout *cached = layouts[victim];
    memmove((void *)(layouts + victim), (void *)(layouts + victim + 1),
            (--cache->layouts.count - victim) * sizeof *layouts);
    cache->bytes -= cached->bytes;
    return cached;
}

pk_error *layout_cache_let_go(struct layout_user *user, struct totals *totals)
{
    struct layout_cache *cache = user->cache;
    pk_error *error = NULL;
    os_lock(&cache->lock);
    while (user->held.count)
        user->held.items[--user->held.count]->users--;
    for (struct cached_layout *victim; !error && (victim = take_victim(cache));) {
        bool noted = u64_map_insert(&cache->evicted, victim->fingerprint, 0);
        os_unlock(&cache->lock);
        error = noted ? flush_layout(&ONE_THREAD, cache, victim, totals) : error_no_memory();
        delete_layout(cache, victim);
        os_lock(&cache->lock);
    }
    os_unlock(&cache->lock);
    return error;
}

struct flushing {
    struct layout_cache *cache;
    struct totals *totals;
    pk_env env_per_layout;
    bool drops_layouts;
};

static pk_error *flush_one(void *context, size_t index, unsigned worker)
{
    const struct flushing *job = context;
    struct cached_layout *cached = job->cache->layouts.items[index];
    TRY(flush_layout(&job->env_per_layout, job->cache, cached, job->totals));
    if (job->drops_layouts) {
        raw_layout_free(&cached->layout);
        cached->state = UNUSABLE;
    }
    return NULL;
}

pk_error *layout_cache_flush(struct layout_cache *cache, struct totals *totals)
{
    /* The result is the peak of a merge's memory, so large layouts make way for it. */
    struct flushing job = {cache, totals, threads_for_each(cache->layouts.count, cache->env),
                           cache->bytes > USUAL_ROOM};
    return parallel_for(cache->env, cache->layouts.count, flush_one, &job);
}
