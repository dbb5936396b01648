#include "ops/lookup/instr_table.h"

#include "formats/instr_errors.h"
#include "ops/lookup/symbol.h"

enum {
    /* Reading and indexing this many names takes about as long as one look-up in the file. */
    NAMES_PER_SLOW_FIND = 100,
    WINDOW_SIZE = 1024,
    PREFETCH_DISTANCE = 2048,
};

static uint64_t chains_end(const struct instr_table *table)
{
    return table->header.offsets[SECTION_TABLE];
}

static uint64_t image_size(const struct instr_table *table)
{
    return table->header.buckets_offset + (table->header.bucket_count * sizeof(uint64_t));
}

static pk_error *broken_chain(const struct instr_table *table, uint64_t offset)
{
    pk_error *error = MALFORMED("an entry of the table lies outside it");
    return error_in_file(error_at_byte(error, offset), table->infile.path);
}

static pk_error *set_memory_aside(struct instr_table *table)
{
    /* The index holds 32-bit offsets. It shares the image's huge pages, and is cleared later. */
    if (chains_end(table) < NO_INDEX)
        table->by_text.capacity = power_of_two_at_least((3 * table->header.name_count / 2) + 1);
    size_t image_words = table->infile.is_file ? (image_size(table) + 7) / 8 : 0;
    TRY_ALLOC(table->by_text.slots = NEW_ARRAY(uint64_t, table->by_text.capacity + image_words));
    table->image_storage = (char *)(table->by_text.slots + table->by_text.capacity);
    if (table->infile.is_file) {
        table->found_capacity = 4 * chains_end(table) / NAMES_PER_SLOW_FIND;
        TRY_ALLOC(table->found_items = NEW_ARRAY(char, table->found_capacity));
        return NULL;
    }
    struct str all;
    TRY(input_file_view(&table->infile, 0, table->infile.size, &all));
    table->image = all.data;
    return NULL;
}

pk_error *instr_table_open(struct instr_table *table, const pk_input *input)
{
    table->loading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    TRY(input_file_open(&table->infile, input));
    if (!is_indexed_profile(input_file_head(&table->infile)))
        return NULL;
    TRY(indexed_read_header(&table->infile, &table->header));
    return set_memory_aside(table);
}

void instr_table_close(struct instr_table *table)
{
    input_file_close(&table->infile);
    free(table->found_items);
    hash_index_free(&table->by_text);
    equivalents_free(&table->renamed);
    vec_free(&table->names);
}

/* ---- With all of the table in memory ---- */

static pk_error *read_image(struct instr_table *table)
{
    if (table->image)
        return NULL;
    TRY(input_file_read(&table->infile, 0, table->image_storage, image_size(table)));
    TRY(input_file_check_unchanged(&table->infile));
    table->image = table->image_storage;
    return NULL;
}

static pk_error *load_image(struct instr_table *table)
{
    pthread_mutex_lock(&table->loading);
    pk_error *error = read_image(table);
    pthread_mutex_unlock(&table->loading);
    return error;
}

static void prefetch(const struct instr_table *table, size_t from, size_t to)
{
    const char *image = table->image;
    for (to = MIN(to, chains_end(table)); from < to; from += CACHE_LINE)
        __builtin_prefetch(image + from);
}

typedef void item_visitor(struct instr_table *table, struct str name, size_t offset);

/* Visits at most header.name_count items. */
static pk_error *visit_items(struct instr_table *table, item_visitor *visit)
{
    TRY(load_image(table));
    struct cursor cursor = cursor_over(table->image, chains_end(table));
    cursor_seek(&cursor, table->header.items_offset);
    unsigned in_bucket = 0;
    for (uint64_t i = 0; i < table->header.name_count; i++, in_bucket--) {
        if (!in_bucket)
            in_bucket = cursor_u16(&cursor);
        size_t offset = cursor.pos;
        struct indexed_item item;
        if (!in_bucket || !indexed_next_item(&cursor, &item))
            return broken_chain(table, offset);
        prefetch(table, offset + PREFETCH_DISTANCE, cursor.pos + PREFETCH_DISTANCE);
        visit(table, item.name, offset);
    }
    return NULL;
}

/* For an item whose sizes have been checked. */
static ALWAYS_INLINE struct indexed_item item_at(const char *start)
{
    struct str name = {start + INDEXED_ITEM_HEADER_SIZE, load_u64(start + sizeof(uint64_t))};
    size_t records_size = load_u64(start + (2 * sizeof(uint64_t)));
    return (struct indexed_item){load_u64(start), name,
                                 cursor_over(name.data + name.size, records_size)};
}

static void list_name(struct instr_table *table, struct str name, size_t offset)
{
    table->names.items[table->names.count++] = name;
}

pk_error *instr_table_remap(struct instr_table *table, const pk_env *env,
                            const pk_remapper *remapper)
{
    TRY_ALLOC(vec_reserve(&table->names, table->header.name_count));
    TRY(visit_items(table, list_name));
    return equivalents_build(&table->renamed, env, remapper, table->names.items,
                             table->names.count);
}

struct indexed_item instr_table_item(const struct instr_table *table, uint32_t index)
{
    return item_at(table->names.items[index].data - INDEXED_ITEM_HEADER_SIZE);
}

static void index_name(struct instr_table *table, struct str name, size_t offset)
{
    hash_index_add(&table->by_text, hash_bytes(name.data, name.size), (uint32_t)offset);
}

/* The header, the name and the first counters at once, rather than a miss for each. */
static void prefetch_item(const struct instr_table *table, uint32_t offset, size_t name_size)
{
    prefetch(table, offset, offset + name_size + (2 * CACHE_LINE));
}

static void find_by_text(const struct instr_table *table, struct str name, uint64_t hash,
                         struct indexed_item *item)
{
    struct hash_probe probe = hash_index_probe(&table->by_text, hash);
    for (uint32_t offset; (offset = hash_probe_next(&probe)) != NO_INDEX;) {
        prefetch_item(table, offset, name.size);
        *item = item_at(table->image + offset);
        if (str_equal(item->name, name))
            return;
    }
    *item = (struct indexed_item){0};
}

/* ---- Through the file's own table ---- */

/* The bytes that one look-up read last. Most chains fit. */
struct window {
    uint64_t offset, size;
    char bytes[WINDOW_SIZE];
};

static bool window_has(const struct window *window, uint64_t offset, uint64_t size)
{
    return offset >= window->offset && offset + size <= window->offset + window->size;
}

/* A few bytes, valid until the window is used again. */
static pk_error *peek(const struct instr_table *table, struct window *window, uint64_t offset,
                      size_t size, const char **bytes)
{
    const char *image = table->image;
    if (!image && !window_has(window, offset, size)) {
        window->offset = offset;
        window->size = MIN(sizeof window->bytes, table->infile.size - offset);
        TRY(input_file_read(&table->infile, offset, window->bytes, window->size));
    }
    *bytes = image ? image + offset : window->bytes + (offset - window->offset);
    return NULL;
}

/* Any number of bytes, valid until the table is closed. */
static pk_error *keep(struct instr_table *table, const struct window *window, uint64_t offset,
                      size_t size, const char **bytes)
{
    size_t at = table->image ? SIZE_MAX : atomic_fetch_add(&table->found_size, size);
    if (saturating_add(at, size) > table->found_capacity) {
        if (!table->image)
            TRY(load_image(table));
        *bytes = table->image + offset;
        return NULL;
    }
    *bytes = table->found_items + at;
    if (!window_has(window, offset, size))
        return input_file_read(&table->infile, offset, table->found_items + at, size);
    memcpy(table->found_items + at, window->bytes + (offset - window->offset), size);
    return NULL;
}

static pk_error *check_in_chains(const struct instr_table *table, uint64_t offset, uint64_t size)
{
    bool inside =
        offset >= table->header.items_offset && saturating_add(offset, size) <= chains_end(table);
    return inside ? NULL : broken_chain(table, offset);
}

static pk_error *search_bucket(struct instr_table *table, struct window *window, uint64_t offset,
                               pk_symbol symbol, struct indexed_item *item)
{
    const char *bytes = NULL;
    TRY(check_in_chains(table, offset, sizeof(uint16_t)));
    TRY(peek(table, window, offset, sizeof(uint16_t), &bytes));
    offset += sizeof(uint16_t);
    for (unsigned left = load_u16(bytes); left; left--) {
        TRY(check_in_chains(table, offset, INDEXED_ITEM_HEADER_SIZE));
        TRY(peek(table, window, offset, INDEXED_ITEM_HEADER_SIZE, &bytes));
        uint64_t size =
            saturating_add(INDEXED_ITEM_HEADER_SIZE, load_u64(bytes + sizeof(uint64_t)));
        size = saturating_add(size, load_u64(bytes + (2 * sizeof(uint64_t))));
        TRY(check_in_chains(table, offset, size));
        if (load_u64(bytes) == symbol.md5) {
            TRY(keep(table, window, offset, size, &bytes));
            /* Checked again, in case the file has changed between two reads. */
            struct cursor cursor = cursor_over(bytes, size);
            if (indexed_next_item(&cursor, item) &&
                (!symbol.text || str_equal(item->name, symbol_text(symbol))))
                return NULL;
        }
        offset += size;
    }
    *item = (struct indexed_item){0};
    return NULL;
}

static pk_error *find_by_key(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    symbol.md5 = pk_symbol_md5(symbol);
    uint64_t bucket = symbol.md5 & (table->header.bucket_count - 1);
    struct window window;
    window.offset = window.size = 0;
    uint64_t place = table->header.buckets_offset + (bucket * sizeof(uint64_t));
    uint64_t chain;
    if (table->image)
        chain = load_u64(table->image + place);
    else
        TRY(input_file_read(&table->infile, place, &chain, sizeof chain));
    *item = (struct indexed_item){0};
    return chain ? search_bucket(table, &window, chain, symbol, item) : NULL;
}

void instr_table_expect(struct instr_table *table, size_t finds)
{
    uint64_t limit = table->header.name_count / NAMES_PER_SLOW_FIND;
    if (table->slow_finds > limit)
        return;
    uint64_t before = atomic_fetch_add(&table->slow_finds, finds);
    if (before > limit || before + finds <= limit)
        return;
    bool can_index = table->by_text.capacity > 0;
    memset(table->by_text.slots, 0, table->by_text.capacity * sizeof(uint64_t));
    /* A failure is left to be reported by the look-ups that it affects. */
    pk_error *failure = can_index ? visit_items(table, index_name) : load_image(table);
    table->has_text_index = can_index && !failure;
    pk_error_free(failure);
}

pk_error *instr_table_find(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    if (symbol.text && table->has_text_index) {
        find_by_text(table, symbol_text(symbol), hash_bytes(symbol.text, symbol.size), item);
        return NULL;
    }
    instr_table_expect(table, 1);
    return instr_table_find_batch(table, &(pk_instr_query){.function = symbol}, 1, item);
}

pk_error *instr_table_find_batch(struct instr_table *table, const pk_instr_query *queries,
                                 size_t count, struct indexed_item *items)
{
    bool reads_file = !table->image;
    bool by_text = table->has_text_index;
    uint64_t hashes[INSTR_BATCH];
    for (size_t i = 0; by_text && i < count; i++) {
        pk_symbol symbol = queries[i].function;
        hashes[i] = symbol.text ? hash_bytes(symbol.text, symbol.size) : 0;
        hash_index_prefetch(&table->by_text, hashes[i]);
    }
    for (size_t i = 0; by_text && i < count; i++) {
        struct hash_probe probe = hash_index_probe(&table->by_text, hashes[i]);
        prefetch_item(table, hash_probe_next(&probe), queries[i].function.size);
    }
    for (size_t i = 0; i < count; i++) {
        if (by_text && queries[i].function.text)
            find_by_text(table, symbol_text(queries[i].function), hashes[i], &items[i]);
        else
            TRY(find_by_key(table, queries[i].function, &items[i]));
    }
    return reads_file ? input_file_check_unchanged(&table->infile) : NULL;
}
