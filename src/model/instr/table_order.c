#include "model/instr/table_order.h"

#include "base/hash.h"
#include "base/memory.h"

/* No real input probes this long. One that does keeps its own order, in linear time. */
enum { MAX_PROBES = 200 };

struct table {
    uint32_t *slots;
    size_t size;
    bool gave_up;
};

static void insert(struct table *table, uint64_t hash, uint32_t item)
{
    size_t slot = hash & (table->size - 1);
    for (size_t step = 1; table->slots[slot] != NO_INDEX && !table->gave_up; step++) {
        slot = (slot + step) & (table->size - 1);
        table->gave_up = step == MAX_PROBES;
    }
    table->slots[slot] = item;
}

static bool resize(struct table *table, size_t size, const struct keyed *items)
{
    struct table grown = {NEW_ARRAY(uint32_t, size), size, table->gave_up};
    if (!grown.slots)
        return false;
    memset(grown.slots, 0xff, size * sizeof *grown.slots);
    for (size_t slot = 0; slot < table->size; slot++)
        if (table->slots[slot] != NO_INDEX)
            insert(&grown, items[table->slots[slot]].key, table->slots[slot]);
    free(table->slots);
    *table = grown;
    return true;
}

/*
 * DenseMap grows just before the item that would make it three quarters full, and StringMap just
 * after the item that makes it more than that. Growing inserts the old slots again, in their order.
 */
static bool replay(struct keyed *items, size_t count, size_t first_size, size_t second_size,
                   bool grows_before)
{
    AUTO_FREE struct table table = {0};
    AUTO_FREE struct keyed *inserted = NEW_ARRAY(struct keyed, count);
    if (!inserted || !resize(&table, first_size, items))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        size_t next_size = MAX(2 * table.size, second_size);
        size_t load = 4 * ((size_t)i + 1);
        if (grows_before && load >= 3 * table.size && !resize(&table, next_size, items))
            return false;
        insert(&table, items[i].key, i);
        if (!grows_before && load > 3 * table.size && !resize(&table, next_size, items))
            return false;
    }
    copy_bytes(inserted, items, count * sizeof *items);
    for (size_t slot = 0; !table.gave_up && slot < table.size; slot++)
        if (table.slots[slot] != NO_INDEX)
            *items++ = inserted[table.slots[slot]];
    return true;
}

bool order_as_hash_table(struct keyed *items, size_t count)
{
    /* DenseMapInfo<uint64_t>'s hash. A SmallDenseMap has 4 slots inline, and then at least 64. */
    for (size_t i = 0; i < count; i++) {
        uint64_t mixed = items[i].key * UINT64_C(0xbf58476d1ce4e5b9);
        items[i].key = mixed ^ mixed >> 31;
    }
    return replay(items, count, 4, 64, true);
}

bool order_as_name_table(struct keyed *items, size_t count)
{
    return replay(items, count, 16, 32, false);
}
