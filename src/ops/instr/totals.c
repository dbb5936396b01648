#include "ops/instr/totals.h"

#include "base/per_worker.h"

/* An input's names mostly follow each other in the dictionary, so a lock serves for many. */
enum { STRIPES = 64, NAMES_PER_LOCK = 512 };

struct later_total {
    struct total total;
    name_id name;
};

/* What a name has besides its first total. The lock guards that one too. */
struct stripe {
    struct os_mutex lock;
    VEC(struct later_total) later;
    struct hash_index later_index;
    VEC(struct total_value) values;
    struct hash_index value_index;
    uint32_t records_with_values;
};

struct totals {
    struct dictionary *dictionary;
    struct os_rwlock growing; /* each open adder is a reader */
    struct total *by_name;
    size_t name_count;
    PER_WORKER(struct stripe) stripes;
    /* The arenas that no adder has at present. Each open adder has room to return its own. */
    struct os_mutex arenas_lock;
    VEC(struct arena) arenas;
    size_t adders;
};

struct totals *totals_new(struct dictionary *dictionary)
{
    struct totals *totals = NEW_ZEROED(struct totals, 1);
    if (totals && per_worker_reserve_count(&totals->stripes, STRIPES)) {
        totals->dictionary = dictionary;
        return totals;
    }
    free(totals);
    return NULL;
}

static void stripe_free(struct stripe *stripe)
{
    vec_free(&stripe->later);
    hash_index_free(&stripe->later_index);
    vec_free(&stripe->values);
    hash_index_free(&stripe->value_index);
}

void totals_free(struct totals *totals)
{
    if (!totals)
        return;
    per_worker_free(&totals->stripes, stripe_free);
    for (size_t i = 0; i < totals->arenas.count; i++)
        arena_free(&totals->arenas.items[i]);
    vec_free(&totals->arenas);
    free(totals->by_name);
    free(totals);
}

static struct stripe *stripe_of(const struct totals *totals, name_id name)
{
    return per_worker_at(&totals->stripes, name / NAMES_PER_LOCK % STRIPES);
}

const struct total *totals_by_name(const struct totals *totals, size_t *count)
{
    *count = totals->name_count;
    return totals->by_name;
}

const struct total *totals_next(const struct totals *totals, name_id name,
                                const struct total *total)
{
    return total->next_of_name == NO_INDEX
               ? NULL
               : &stripe_of(totals, name)->later.items[total->next_of_name].total;
}

const struct total_value *totals_values(const struct totals *totals, name_id name)
{
    return stripe_of(totals, name)->values.items;
}

static bool cover_names(struct totals *totals, size_t needed)
{
    size_t known = totals->name_count;
    if (needed <= known)
        return true;
    size_t count = MAX(needed, known + (known / 4));
    struct total *grown =
        known ? mem_resize(totals->by_name, count, sizeof *grown) : NEW_ZEROED(struct total, count);
    if (!grown)
        return false;
    if (known)
        memset(grown + known, 0, (count - known) * sizeof *grown);
    totals->by_name = grown;
    totals->name_count = count;
    return true;
}

pk_error *adder_open(struct adder *adder, struct totals *totals)
{
    *adder = (struct adder){0};
    os_lock(&totals->arenas_lock);
    if (vec_reserve(&totals->arenas, totals->adders + 1)) {
        adder->totals = totals;
        totals->adders++;
        if (totals->arenas.count)
            adder->arena = totals->arenas.items[--totals->arenas.count];
    }
    os_unlock(&totals->arenas_lock);
    TRY_ALLOC(adder->totals);

    size_t needed = dictionary_count(totals->dictionary);
    os_read_lock(&totals->growing);
    if (needed <= totals->name_count)
        return NULL;
    os_read_unlock(&totals->growing);
    os_write_lock(&totals->growing);
    bool has_room = cover_names(totals, needed);
    os_write_unlock(&totals->growing);
    os_read_lock(&totals->growing);
    return has_room ? NULL : error_no_memory();
}

void adder_close(struct adder *adder)
{
    struct totals *totals = adder->totals;
    if (!totals)
        return;
    if (adder->locked)
        os_unlock(&adder->locked->lock);
    os_read_unlock(&totals->growing);
    os_lock(&totals->arenas_lock);
    totals->arenas.items[totals->arenas.count++] = adder->arena;
    totals->adders--;
    os_unlock(&totals->arenas_lock);
    *adder = (struct adder){0};
}

static inline bool is_total_for(const struct total *total, const struct instr_record *record)
{
    struct instr_record sum = total_record(total, record->name);
    return sum.hash == record->hash && shapes_equal(&sum, record);
}

static ALWAYS_INLINE pk_error *start_total(struct total *total, const struct instr_record *record,
                                           struct arena *arena)
{
    const uint32_t *sites = record->site_counts;
    *total = (struct total){
        .hash = record->hash,
        .counters = ARENA_ZEROED(arena, uint64_t,
                                 record->counter_count + (align_up(record->bitmap_size, 8) / 8)),
        .origin = NO_ORIGIN,
        .counter_count = record->counter_count,
        .bitmap_size = record->bitmap_size,
        .site_counts = {sites[0], sites[1], sites[2]},
        .next_of_name = NO_INDEX,
        .first_value = NO_INDEX,
    };
    TRY_ALLOC(total->counters);
    if (instr_is_pseudo(record))
        total->counters[0] = PSEUDO_COUNT_WARM;
    return NULL;
}

/* A total, valid until the adder looks for the next. */
struct found {
    struct total *total;
    uint64_t id;
};

static pk_error *find_later_total(struct adder *adder, const struct instr_record *record,
                                  struct found *found)
{
    struct stripe *stripe = adder->locked;
    uint64_t hash = hash_pair(record->hash, (uint64_t)record->name << 32 | record->counter_count);
    hash = hash_pair(hash ^ record->bitmap_size,
                     hash_bytes(record->site_counts, sizeof record->site_counts));
    size_t known = stripe->later.count;
    uint32_t index;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&stripe->later_index, &stripe->later, hash, index,
                                stripe->later.items[index].name == record->name &&
                                    is_total_for(&stripe->later.items[index].total, record),
                                (struct later_total){.name = NO_NAME}));
    struct later_total *later = stripe->later.items;
    if (index == known) {
        TRY(start_total(&later[index].total, record, &adder->arena));
        later[index].name = record->name;
        later[index].total.next_of_name = found->total->next_of_name;
        found->total->next_of_name = index;
    }
    *found = (struct found){&later[index].total, found->id + index + 1};
    return NULL;
}

/* Nearly every name has one total, which is found without hashing. */
static ALWAYS_INLINE pk_error *find_total(struct adder *adder, const struct instr_record *record,
                                          struct found *found)
{
    struct stripe *stripe = stripe_of(adder->totals, record->name);
    if (UNLIKELY(stripe != adder->locked)) {
        if (adder->locked)
            os_unlock(&adder->locked->lock);
        os_lock(&stripe->lock);
        adder->locked = stripe;
    }
    *found = (struct found){&adder->totals->by_name[record->name], (uint64_t)record->name << 32};
    if (!found->total->counters)
        return start_total(found->total, record, &adder->arena);
    return LIKELY(is_total_for(found->total, record)) ? NULL
                                                      : find_later_total(adder, record, found);
}

pk_error *adder_add_counts(struct adder *adder, const struct instr_record *record, uint64_t weight,
                           struct origin origin)
{
    struct found found;
    TRY(find_total(adder, record, &found));
    struct instr_record sum = total_record(found.total, record->name);
    found.total->overflowed |= counters_add(sum.counters, record, weight);
    for (size_t i = 0; i < sum.bitmap_size; i++)
        sum.bitmap[i] |= record->bitmap[i];
    origin_combine(&found.total->origin, origin);
    return NULL;
}

pk_error *adder_mark_overflow(struct adder *adder, const struct instr_record *record)
{
    struct found found;
    TRY(find_total(adder, record, &found));
    found.total->overflowed = true;
    return NULL;
}

static bool is_same_value(const struct total_value *a, const struct total_value *b)
{
    return a->total == b->total && a->value.value == b->value.value &&
           a->value.site == b->value.site && a->value.kind == b->value.kind && a->rank == b->rank;
}

static pk_error *add_value(struct stripe *stripe, struct found found, struct total_value added,
                           uint64_t weight, uint32_t *index)
{
    uint64_t count = added.value.count;
    added.value.count = 0;
    added.total = found.id;
    added.next = found.total->first_value;
    uint64_t place =
        added.total ^ (uint64_t)added.value.site << 12 ^ (uint64_t)added.value.kind << 62;
    size_t known = stripe->values.count;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&stripe->value_index, &stripe->values,
                                hash_pair(added.value.value + added.rank, place), *index,
                                is_same_value(&stripe->values.items[*index], &added), added));
    if (*index == known)
        found.total->first_value = *index;
    uint64_t *sum = &stripe->values.items[*index].value.count;
    uint128 exact = ((uint128)count * weight) + *sum;
    found.total->overflowed |= exact > UINT64_MAX;
    *sum = (uint64_t)MIN(exact, UINT64_MAX);
    return NULL;
}

pk_error *adder_add_values(struct adder *adder, const struct instr_record *record, uint64_t weight)
{
    struct found found;
    TRY(find_total(adder, record, &found));
    struct stripe *stripe = adder->locked;
    uint32_t this_record = ++stripe->records_with_values;
    for (uint32_t i = 0; i < record->value_count; i++) {
        if (is_unknown_target(&record->values[i]))
            continue;
        uint32_t index;
        TRY(add_value(stripe, found,
                      (struct total_value){.value = record->values[i], .position = i}, weight,
                      &index));
        struct total_value *sum = &stripe->values.items[index];
        if (sum->last_record == this_record && sum->value.kind == PK_VALUE_MEMOP_SIZE)
            found.total->repeats_a_size = true;
        sum->last_record = this_record;
    }
    return NULL;
}

/* The first ranks have grown, and may have overtaken one another, but not the ranks after them. */
static pk_error *restore_ranks(struct stripe *stripe, struct keyed *ranks, size_t count)
{
    AUTO_FREE struct keyed *falling = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(falling);
    for (size_t i = 0; i < count; i++) {
        const struct total_value *value = &stripe->values.items[ranks[i].value];
        falling[i] = (struct keyed){~value->value.count, value->position};
    }
    TRY_ALLOC(sort_keyed(falling, count));
    for (size_t i = 0; i < count; i++) {
        stripe->values.items[ranks[i].value].value.count = ~falling[i].key;
        stripe->values.items[ranks[i].value].position = (uint32_t)falling[i].value;
    }
    return NULL;
}

pk_error *adder_add_unknown_targets(struct adder *adder, const struct instr_record *record,
                                    uint64_t weight)
{
    struct found found;
    TRY(find_total(adder, record, &found));
    struct stripe *stripe = adder->locked;
    AUTO_FREE VEC(struct keyed) ranks = {0};
    for (uint32_t i = 0; i < record->value_count; i++) {
        const pk_value *value = &record->values[i];
        if (is_unknown_target(value)) {
            uint32_t index;
            TRY(add_value(
                stripe, found,
                (struct total_value){.value = *value, .rank = (uint32_t)ranks.count, .position = i},
                weight, &index));
            TRY_ALLOC(vec_push(&ranks, (struct keyed){.value = index}));
        }
        if (i + 1 < record->value_count && value[1].site == value->site &&
            value[1].kind == value->kind)
            continue;
        if (ranks.count > 1)
            TRY(restore_ranks(stripe, ranks.items, ranks.count));
        ranks.count = 0;
    }
    return NULL;
}
