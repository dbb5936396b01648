#include "ops/instr/totals.h"

static inline bool is_entry_for(const struct total *entry, const struct instr_record *record)
{
    return entry->record.name == record->name && entry->record.hash == record->hash &&
           shapes_equal(&entry->record, record);
}

static pk_error *append_entry(struct totals *totals, const struct instr_record *record)
{
    TRY_ALLOC(totals->entries.count < NO_INDEX && vec_reserve(&totals->entries, 1));
    struct total *entry = &totals->entries.items[totals->entries.count];
    *entry = (struct total){*record, NO_ORIGIN, NO_INDEX, NO_INDEX, false, false};
    entry->record.values = NULL;
    entry->record.value_count = 0;
    TRY_ALLOC(entry->record.counters =
                  ARENA_ZEROED(&totals->arena, uint64_t, record->counter_count));
    if (record->bitmap_size)
        TRY_ALLOC(entry->record.bitmap =
                      ARENA_ZEROED(&totals->arena, uint8_t, record->bitmap_size));
    if (instr_is_pseudo(record))
        entry->record.counters[0] = PSEUDO_COUNT_WARM;
    totals->entries.count++;
    return NULL;
}

static pk_error *find_later_entry(struct totals *totals, const struct instr_record *record,
                                  uint32_t first, uint32_t *index)
{
    uint64_t hash = hash_pair(record->hash, (uint64_t)record->name << 32 | record->counter_count);
    hash = hash_pair(hash ^ record->bitmap_size,
                     hash_bytes(record->site_counts, sizeof record->site_counts));
    TRY_ALLOC(hash_index_reserve(&totals->later_of_name, 1));
    struct hash_probe probe = hash_index_probe(&totals->later_of_name, hash);
    while ((*index = hash_probe_next(&probe)) != NO_INDEX)
        if (is_entry_for(&totals->entries.items[*index], record))
            return NULL;
    *index = (uint32_t)totals->entries.count;
    TRY(append_entry(totals, record));
    hash_index_insert(&totals->later_of_name, &probe, *index);
    totals->entries.items[*index].next_of_name = totals->entries.items[first].next_of_name;
    totals->entries.items[first].next_of_name = *index;
    return NULL;
}

static pk_error *cover_name(struct totals *totals, name_id name)
{
    size_t more = MAX(name + 1 - totals->first_of_name.count, 256);
    TRY_ALLOC(vec_reserve(&totals->first_of_name, more));
    memset(totals->first_of_name.items + totals->first_of_name.count, 0xff,
           more * sizeof(uint32_t));
    totals->first_of_name.count += more;
    return NULL;
}

/* Nearly every name has one entry, which is found without hashing. */
static ALWAYS_INLINE pk_error *find_entry(struct totals *totals, const struct instr_record *record,
                                          uint32_t *index)
{
    if (UNLIKELY(record->name >= totals->first_of_name.count))
        TRY(cover_name(totals, record->name));
    uint32_t *first = &totals->first_of_name.items[record->name];
    if (*first == NO_INDEX) {
        TRY(append_entry(totals, record));
        *index = *first = (uint32_t)totals->entries.count - 1;
        return NULL;
    }
    *index = *first;
    return LIKELY(is_entry_for(&totals->entries.items[*first], record))
               ? NULL
               : find_later_entry(totals, record, *first, index);
}

pk_error *totals_expect(struct totals *totals, size_t count)
{
    TRY_ALLOC(totals->entries.count || vec_reserve(&totals->entries, count));
    return NULL;
}

pk_error *totals_add_counts(struct totals *totals, const struct instr_record *record,
                            uint64_t weight, struct origin origin)
{
    uint32_t index;
    TRY(find_entry(totals, record, &index));
    struct total *entry = &totals->entries.items[index];
    entry->overflowed |= counters_add(entry->record.counters, record, weight);
    for (size_t i = 0; i < record->bitmap_size; i++)
        entry->record.bitmap[i] |= record->bitmap[i];
    origin_combine(&entry->origin, origin);
    return NULL;
}

pk_error *totals_mark_overflow(struct totals *totals, const struct instr_record *record)
{
    uint32_t index;
    TRY(find_entry(totals, record, &index));
    totals->entries.items[index].overflowed = true;
    return NULL;
}

static pk_error *add_value(struct totals *totals, struct total_value added, uint64_t weight,
                           uint32_t *index)
{
    const pk_value *value = &added.value;
    uint64_t place = ((uint64_t)added.total << 32 | value->site) ^ (uint64_t)value->kind << 30;
    TRY_ALLOC(hash_index_reserve(&totals->value_index, 1));
    struct hash_probe probe =
        hash_index_probe(&totals->value_index, hash_pair(value->value + added.rank, place));
    while ((*index = hash_probe_next(&probe)) != NO_INDEX) {
        const struct total_value *known = &totals->values.items[*index];
        if (known->total == added.total && known->value.value == value->value &&
            known->value.site == value->site && known->value.kind == value->kind &&
            known->rank == added.rank)
            break;
    }
    struct total *entry = &totals->entries.items[added.total];
    uint64_t count = value->count;
    if (*index == NO_INDEX) {
        added.value.count = 0;
        added.next = entry->first_value;
        TRY_ALLOC(vec_push(&totals->values, added));
        *index = entry->first_value = (uint32_t)totals->values.count - 1;
        hash_index_insert(&totals->value_index, &probe, *index);
    }
    uint64_t *sum = &totals->values.items[*index].value.count;
    uint128 exact = ((uint128)count * weight) + *sum;
    entry->overflowed |= exact > UINT64_MAX;
    *sum = (uint64_t)MIN(exact, UINT64_MAX);
    return NULL;
}

pk_error *totals_add_values(struct totals *totals, const struct instr_record *record,
                            uint64_t weight)
{
    uint32_t entry;
    TRY(find_entry(totals, record, &entry));
    uint32_t this_record = ++totals->records_with_values;
    for (uint32_t i = 0; i < record->value_count; i++) {
        if (is_unknown_target(&record->values[i]))
            continue;
        uint32_t index;
        TRY(add_value(
            totals, (struct total_value){.value = record->values[i], .total = entry, .position = i},
            weight, &index));
        struct total_value *sum = &totals->values.items[index];
        if (sum->last_record == this_record && sum->value.kind == PK_VALUE_MEMOP_SIZE)
            totals->entries.items[entry].repeats_a_size = true;
        sum->last_record = this_record;
    }
    return NULL;
}

/* The first ranks have grown, and may have overtaken one another, but not the ranks after them. */
static pk_error *restore_ranks(struct totals *totals, struct keyed *ranks, size_t count)
{
    AUTO_FREE struct keyed *falling = NEW_ARRAY(struct keyed, count);
    TRY_ALLOC(falling);
    for (size_t i = 0; i < count; i++) {
        const struct total_value *value = &totals->values.items[ranks[i].value];
        falling[i] = (struct keyed){~value->value.count, value->position};
    }
    TRY_ALLOC(sort_keyed(falling, count));
    for (size_t i = 0; i < count; i++) {
        totals->values.items[ranks[i].value].value.count = ~falling[i].key;
        totals->values.items[ranks[i].value].position = (uint32_t)falling[i].value;
    }
    return NULL;
}

pk_error *totals_add_unknown_targets(struct totals *totals, const struct instr_record *record,
                                     uint64_t weight)
{
    uint32_t entry;
    TRY(find_entry(totals, record, &entry));
    AUTO_FREE VEC(struct keyed) ranks = {0};
    for (uint32_t i = 0; i < record->value_count; i++) {
        const pk_value *value = &record->values[i];
        if (is_unknown_target(value)) {
            uint32_t index;
            TRY(add_value(
                totals,
                (struct total_value){
                    .value = *value, .total = entry, .rank = (uint32_t)ranks.count, .position = i},
                weight, &index));
            TRY_ALLOC(vec_push(&ranks, (struct keyed){.value = index}));
        }
        if (i + 1 < record->value_count && value[1].site == value->site &&
            value[1].kind == value->kind)
            continue;
        if (ranks.count > 1)
            TRY(restore_ranks(totals, ranks.items, ranks.count));
        ranks.count = 0;
    }
    return NULL;
}

void totals_free(struct totals *totals)
{
    vec_free(&totals->first_of_name);
    vec_free(&totals->entries);
    hash_index_free(&totals->later_of_name);
    vec_free(&totals->values);
    hash_index_free(&totals->value_index);
    arena_free(&totals->arena);
}
