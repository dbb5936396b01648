#include "ops/lookup/instr_table.h"

#include "base/md5.h"
#include "formats/instr_errors.h"
#include "ops/lookup/symbol.h"

enum {
    /* The table is loaded after one look-up for so many names: from a file, and in memory. */
    NAMES_PER_READ = 100,
    NAMES_PER_MD5 = 3,
    BUCKETS_PER_READ = 32, /* nearly always enough to see where the next chain starts */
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

pk_error *instr_table_open(struct instr_table *table, const pk_input *input)
{
    TRY(input_file_open(&table->infile, input));
    if (!is_indexed_profile(input_file_head(&table->infile)))
        return NULL;
    TRY(indexed_read_header(&table->infile, &table->header));
    /* The index holds 32-bit offsets. It shares the image's huge pages, and is cleared later. */
    if (chains_end(table) < NO_INDEX)
        table->by_text.capacity = power_of_two_at_least((3 * table->header.name_count / 2) + 1);
    size_t image_words = table->infile.is_file ? (image_size(table) + 7) / 8 : 0;
    TRY_ALLOC(table->by_text.slots = NEW_ARRAY(uint64_t, table->by_text.capacity + image_words));
    table->image_storage = (char *)(table->by_text.slots + table->by_text.capacity);
    if (table->infile.is_file) {
        /* Not in huge pages: a few look-ups touch little of it. */
        table->chains_capacity = 4 * chains_end(table) / NAMES_PER_READ;
        TRY_ALLOC(table->chains = malloc(table->chains_capacity + 1));
        return NULL;
    }
    struct str all;
    TRY(input_file_view(&table->infile, 0, table->infile.size, &all));
    table->image = all.data;
    return NULL;
}

void instr_table_close(struct instr_table *table)
{
    input_file_close(&table->infile);
    free(table->chains);
    hash_index_free(&table->by_text);
    equivalents_free(&table->renamed);
    vec_free(&table->names);
}

/* ---- With the table loaded ---- */

static pk_error *load_image(struct instr_table *table)
{
    pk_error *error = NULL;
    os_lock(&table->loading);
    if (!table->image &&
        !(error = input_file_read(&table->infile, 0, table->image_storage, image_size(table))) &&
        !(error = input_file_check_unchanged(&table->infile)))
        table->image = table->image_storage;
    os_unlock(&table->loading);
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

/* ---- Through the file's own buckets ---- */

/* False if the chain is cut short. */
static bool search_chain(struct cursor chain, pk_symbol symbol, struct indexed_item *item)
{
    for (unsigned left = cursor_u16(&chain); left && indexed_next_item(&chain, item); left--)
        if (item->key == symbol.md5 && (!symbol.text || str_equal(item->name, symbol_text(symbol))))
            return true;
    *item = (struct indexed_item){0};
    return !chain.failed;
}

/* Chains lie in the order of their buckets. If they do not, or there is no room, *done is false. */
static pk_error *search_file(struct instr_table *table, uint64_t bucket, pk_symbol symbol,
                             struct indexed_item *item, bool *done)
{
    uint64_t starts[BUCKETS_PER_READ];
    size_t count = MIN(COUNT_OF(starts), table->header.bucket_count - bucket), next = 1;
    TRY(input_file_read(&table->infile, table->header.buckets_offset + (bucket * sizeof *starts),
                        starts, count * sizeof *starts));
    *done = !starts[0];
    while (next < count && !starts[next])
        next++;
    uint64_t end = MIN(next < count ? starts[next] : UINT64_MAX, chains_end(table));
    if (starts[0] < table->header.items_offset || starts[0] >= end)
        return NULL;
    size_t size = end - starts[0], at = atomic_fetch_add(&table->chains_size, size);
    if (saturating_add(at, size) > table->chains_capacity)
        return NULL;
    TRY(input_file_read(&table->infile, starts[0], table->chains + at, size));
    *done = search_chain(cursor_over(table->chains + at, size), symbol, item);
    return NULL;
}

static pk_error *find_by_key(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    uint64_t bucket = symbol.md5 & (table->header.bucket_count - 1);
    *item = (struct indexed_item){0};
    if (!table->image) {
        bool done = false;
        TRY(search_file(table, bucket, symbol, item, &done));
        if (done)
            return NULL;
        TRY(load_image(table));
    }
    uint64_t start =
        load_u64(table->image + table->header.buckets_offset + (bucket * sizeof start));
    struct cursor chain = cursor_over(table->image, chains_end(table));
    cursor_seek(&chain, start);
    if (!start || (start >= table->header.items_offset && search_chain(chain, symbol, item)))
        return NULL;
    return broken_chain(table, start);
}

void instr_table_expect(struct instr_table *table, size_t finds)
{
    uint64_t limit =
        table->header.name_count / (table->infile.is_file ? NAMES_PER_READ : NAMES_PER_MD5);
    if (table->cold_finds > limit)
        return;
    uint64_t before = atomic_fetch_add(&table->cold_finds, finds);
    if (before > limit || before + finds <= limit)
        return;
    bool can_index = table->by_text.capacity > 0;
    memset(table->by_text.slots, 0, table->by_text.capacity * sizeof(uint64_t));
    /* A failure is left to be reported by the look-ups that it affects. */
    pk_error *failure = can_index ? visit_items(table, index_name) : load_image(table);
    table->is_indexed = can_index && !failure;
    pk_error_free(failure);
}

pk_error *instr_table_find(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    if (symbol.text && table->is_indexed) {
        find_by_text(table, symbol_text(symbol), hash_bytes(symbol.text, symbol.size), item);
        return NULL;
    }
    instr_table_expect(table, 1);
    bool reads_file = !table->image;
    symbol.md5 = pk_symbol_md5(symbol);
    TRY(find_by_key(table, symbol, item));
    return reads_file ? input_file_check_unchanged(&table->infile) : NULL;
}

pk_error *instr_table_find_batch(struct instr_table *table, const pk_instr_query *queries,
                                 size_t count, struct indexed_item *items)
{
    bool reads_file = !table->image;
    bool by_text = table->is_indexed;
    struct str texts[INSTR_BATCH];
    uint64_t hashes[INSTR_BATCH];
    for (size_t i = 0; i < count; i++)
        texts[i] = queries[i].function.text ? symbol_text(queries[i].function) : STR("");
    if (!by_text && count)
        md5_keys(texts, count, hashes);
    for (size_t i = 0; by_text && i < count; i++)
        hash_index_prefetch(&table->by_text, hashes[i] = hash_bytes(texts[i].data, texts[i].size));
    for (size_t i = 0; by_text && i < count; i++) {
        struct hash_probe probe = hash_index_probe(&table->by_text, hashes[i]);
        prefetch_item(table, hash_probe_next(&probe), texts[i].size);
    }
    for (size_t i = 0; i < count; i++) {
        pk_symbol symbol = queries[i].function;
        symbol.md5 = symbol.text ? hashes[i] : symbol.md5;
        if (by_text && symbol.text)
            find_by_text(table, texts[i], hashes[i], &items[i]);
        else
            TRY(find_by_key(table, symbol, &items[i]));
    }
    return reads_file ? input_file_check_unchanged(&table->infile) : NULL;
}
