/*
 * A raw profile's call targets and vtables are run-time addresses, which become name keys here.
 * Most lie in the run's own image. A program and its shared libraries write their runs to one file,
 * so the rest are looked for in the other runs once the whole file has been read.
 */
#include "formats/instr/raw_targets.h"

#include "base/search.h"
#include "base/u64_map.h"
#include "formats/instr/raw_stored.h"

enum { FILTER_BITS = 16 };

/* The addresses that are wanted. There are few, so a filter turns most functions away. */
struct wanted {
    struct u64_map keys; /* by address; 0 until a function or vtable is found there */
    uint64_t filter[(1 << FILTER_BITS) / 64];
};

static void wanted_free(struct wanted *wanted)
{
    u64_map_free(&wanted->keys);
}

static size_t filter_bit(uint64_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FILTER_BITS);
}

static bool want(struct wanted *wanted, uint64_t address)
{
    size_t bit = filter_bit(address);
    wanted->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    return u64_map_insert(&wanted->keys, address, 0);
}

static void offer_functions(struct wanted *wanted, const uint64_t *addresses,
                            const struct raw_function *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t bit = filter_bit(addresses[i]);
        uint64_t *key = wanted->filter[bit / 64] >> bit % 64 & 1 && addresses[i]
                            ? u64_map_find(&wanted->keys, addresses[i])
                            : NULL;
        if (key && !*key)
            *key = functions[i].key;
    }
}

/* A function, or a vtable, which an object may point into the middle of. */
struct place {
    uint64_t start, size, key;
    uint32_t run;
};

typedef VEC(struct place) place_list;

static int by_start(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->key, b->key);
}

static void sort_places(place_list *places)
{
    if (places->count)
        qsort(places->items, places->count, sizeof *places->items, by_start);
}

static const struct place *place_at(const place_list *places, uint64_t address)
{
    size_t after = COUNT_UP_TO(places->items, places->count, start, address);
    const struct place *place = after ? &places->items[after - 1] : NULL;
    return place && address - place->start < place->size ? place : NULL;
}

/* A vtable's record is its u64 name key, its address and its u32 size. */
static pk_error *list_vtables(const struct input_file *infile, const struct raw_header *header,
                              uint32_t run, place_list *places)
{
    size_t size = header->shape.vtable_count * header->vtable_record_size;
    AUTO_FREE uint8_t *records = NEW_ARRAY(uint8_t, size);
    TRY_ALLOC(records);
    TRY(input_file_read(infile, header->vtables, records, size));
    for (const uint8_t *at = records; at < records + size; at += header->vtable_record_size) {
        struct place place = {raw_number(header, at + 8, header->pointer_size),
                              raw_number(header, at + 8 + header->pointer_size, sizeof(uint32_t)),
                              raw_number(header, at, sizeof(uint64_t)), run};
        TRY_ALLOC(!place.start || vec_push(places, place));
    }
    return NULL;
}

pk_error *raw_name_targets(const struct raw_reader *reader, const struct input_file *infile,
                           const struct raw_run *run, uint32_t number, raw_stray_list *strays)
{
    SCOPED(wanted_free) struct wanted calls = {0};
    AUTO_FREE place_list vtables = {0};
    const struct raw_values *end = run->values + run->value_list_count;
    for (const struct raw_values *list = run->values; list < end; list++)
        for (size_t i = 0; i < list->count && list->items[i].kind == PK_VALUE_CALL_TARGET; i++)
            TRY_ALLOC(want(&calls, list->items[i].value));
    if (calls.keys.entries.count)
        offer_functions(&calls, reader->addresses.items, run->layout->functions,
                        reader->addresses.count);
    TRY(list_vtables(infile, &run->header, number, &vtables));
    sort_places(&vtables);
    for (const struct raw_values *list = run->values; list < end; list++) {
        for (pk_value *value = list->items; value < list->items + list->count; value++) {
            uint64_t address = value->value;
            if (value->kind == PK_VALUE_MEMOP_SIZE)
                continue;
            const struct place *vtable =
                value->kind == PK_VALUE_VTABLE ? place_at(&vtables, address) : NULL;
            value->value = value->kind == PK_VALUE_CALL_TARGET ? *u64_map_find(&calls.keys, address)
                           : vtable                            ? vtable->key
                                                               : 0;
            if (!value->value)
                TRY_ALLOC(vec_push(strays, (struct raw_stray){value, address, number}));
        }
    }
    return NULL;
}

/* From the lowest to the highest address of a run's functions. */
struct extent {
    uint64_t low, high;
};

/* Lists the run's functions that are wanted. */
static pk_error *list_functions(const struct input_file *infile, const struct raw_header *header,
                                uint32_t run, const struct wanted *wanted, place_list *places,
                                struct extent *extent)
{
    size_t size = header->fields.size;
    AUTO_FREE uint8_t *records = NEW_ARRAY(uint8_t, RAW_RECORDS_PER_READ *size);
    TRY_ALLOC(records);
    *extent = (struct extent){UINT64_MAX, 0};
    for (size_t first = 0; first < header->shape.record_count; first += RAW_RECORDS_PER_READ) {
        size_t bytes = MIN(header->shape.record_count - first, RAW_RECORDS_PER_READ) * size;
        TRY(input_file_read(infile, header->records + (first * size), records, bytes));
        for (const uint8_t *at = records; at < records + bytes; at += size) {
            uint64_t start = raw_number(header, at + header->fields.function, header->pointer_size);
            if (!start)
                continue;
            *extent = (struct extent){MIN(extent->low, start), MAX(extent->high, start)};
            if (u64_map_find(&wanted->keys, start))
                TRY_ALLOC(vec_push(
                    places, (struct place){start, 1, raw_number(header, at, sizeof start), run}));
        }
    }
    return NULL;
}

pk_error *raw_name_strays(const struct input_file *infile, const struct raw_runs *runs,
                          const raw_stray_list *strays)
{
    if (!strays->count || runs->runs.count < 2)
        return NULL;
    SCOPED(wanted_free) struct wanted wanted = {0};
    AUTO_FREE place_list places = {0};
    AUTO_FREE struct extent *extents = NEW_ARRAY(struct extent, runs->runs.count);
    TRY_ALLOC(extents);
    for (size_t i = 0; i < strays->count; i++)
        TRY_ALLOC(want(&wanted, strays->items[i].address));
    for (uint32_t run = 0; run < runs->runs.count; run++) {
        const struct raw_header *header = &runs->runs.items[run].header;
        TRY(list_functions(infile, header, run, &wanted, &places, &extents[run]));
        TRY(list_vtables(infile, header, run, &places));
    }
    sort_places(&places);
    for (const struct raw_stray *stray = strays->items; stray < strays->items + strays->count;
         stray++) {
        const struct place *place = place_at(&places, stray->address);
        if (!place)
            continue;
        /* Images that overlap belong to different processes, whose files were joined. */
        struct extent caller = extents[stray->run];
        struct extent callee = extents[place->run];
        if (caller.high < callee.low || callee.high < caller.low)
            stray->value->value = place->key;
    }
    return NULL;
}
