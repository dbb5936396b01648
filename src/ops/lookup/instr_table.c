#include "ops/lookup/instr_table.h"

#include "formats/instr/faults.h"
#include "ops/lookup/symbol.h"

/* Indexing this many names takes about as long as one look-up by MD5. */
enum { NAMES_PER_SLOW_FIND = 16 };

static uint64_t chains_size(const struct instr_table *table)
{
    return table->header.offsets[SECTION_TABLE] - table->header.items_offset;
}

static bool can_index_by_text(const struct instr_table *table)
{
    return chains_size(table) < NO_INDEX;
}

static pk_error *broken_chain(const struct instr_table *table, uint64_t offset)
{
    pk_error *error = MALFORMED("an entry of the table lies outside it");
    return error_in_file(error_at_byte(error, offset), table->source.path);
}

pk_error *instr_table_open(struct instr_table *table, const pk_input *input)
{
    TRY(source_open(&table->source, input));
    if (!is_indexed_profile(source_head(&table->source)))
        return NULL;
    TRY(indexed_read_header(&table->source, &table->header));
    if (can_index_by_text(table))
        TRY_ALLOC(hash_index_reserve(&table->by_text, table->header.name_count));
    /* Only the first view allocates. */
    struct str first;
    return source_view(&table->source, 0, 1, &first);
}

void instr_table_close(struct instr_table *table)
{
    source_close(&table->source);
    hash_index_free(&table->by_text);
    equivalents_free(&table->renamed);
    vec_free(&table->names);
}

typedef void item_visitor(struct instr_table *table, struct str name, size_t offset);

/* Visits at most header.name_count items. */
static pk_error *visit_items(struct instr_table *table, item_visitor *visit)
{
    uint64_t start = table->header.items_offset;
    struct str chains;
    TRY(source_view(&table->source, start, chains_size(table), &chains));
    table->chains = chains;
    struct cursor cursor = cursor_over(chains.data, chains.size);
    unsigned in_bucket = 0;
    for (uint64_t i = 0; i < table->header.name_count; i++, in_bucket--) {
        if (!in_bucket)
            in_bucket = cursor_u16(&cursor);
        size_t offset = cursor.pos;
        struct indexed_item item;
        if (!in_bucket || !indexed_next_item(&cursor, &item))
            return broken_chain(table, start + offset);
        visit(table, item.name, offset);
    }
    return NULL;
}

static struct indexed_item item_at(const struct instr_table *table, size_t offset)
{
    struct cursor cursor = cursor_over(table->chains.data + offset, table->chains.size - offset);
    struct indexed_item item;
    indexed_next_item(&cursor, &item);
    return item;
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
    size_t name_offset = (size_t)(table->names.items[index].data - table->chains.data);
    return item_at(table, name_offset - INDEXED_ITEM_HEADER_SIZE);
}

static void index_name(struct instr_table *table, struct str name, size_t offset)
{
    hash_index_add(&table->by_text, hash_bytes(name.data, name.size), (uint32_t)offset);
}

static void find_by_text(const struct instr_table *table, struct str name,
                         struct indexed_item *item)
{
    struct hash_probe probe = hash_index_probe(&table->by_text, hash_bytes(name.data, name.size));
    for (uint32_t offset; (offset = hash_probe_next(&probe)) != NO_INDEX;) {
        *item = item_at(table, offset);
        if (str_equal(item->name, name))
            return;
    }
    *item = (struct indexed_item){0};
}

static pk_error *view_in_chains(struct instr_table *table, uint64_t offset, uint64_t size,
                                struct cursor *cursor)
{
    if (offset < table->header.items_offset ||
        saturating_add(offset, size) > table->header.offsets[SECTION_TABLE])
        return broken_chain(table, offset);
    struct str bytes;
    TRY(source_view(&table->source, offset, size, &bytes));
    *cursor = cursor_over(bytes.data, bytes.size);
    return NULL;
}

static pk_error *search_bucket(struct instr_table *table, uint64_t offset, uint64_t key,
                               pk_symbol symbol, struct indexed_item *item)
{
    struct cursor cursor = {0};
    TRY(view_in_chains(table, offset, sizeof(uint16_t), &cursor));
    offset += sizeof(uint16_t);
    for (unsigned left = cursor_u16(&cursor); left; left--) {
        TRY(view_in_chains(table, offset, INDEXED_ITEM_HEADER_SIZE, &cursor));
        bool same_key = cursor_u64(&cursor) == key;
        uint64_t size = saturating_add(INDEXED_ITEM_HEADER_SIZE, cursor_u64(&cursor));
        size = saturating_add(size, cursor_u64(&cursor));
        if (same_key) {
            TRY(view_in_chains(table, offset, size, &cursor));
            indexed_next_item(&cursor, item);
            if (!symbol.text || str_equal(item->name, symbol_text(symbol)))
                return NULL;
        }
        offset = saturating_add(offset, size);
    }
    *item = (struct indexed_item){0};
    return NULL;
}

static pk_error *find_by_key(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    uint64_t key = pk_symbol_md5(symbol);
    uint64_t bucket = key & (table->header.bucket_count - 1);
    struct str slot;
    TRY(source_view(&table->source, table->header.buckets_offset + (bucket * sizeof(uint64_t)),
                    sizeof(uint64_t), &slot));
    *item = (struct indexed_item){0};
    uint64_t offset = load_u64(slot.data);
    return offset ? search_bucket(table, offset, key, symbol, item) : NULL;
}

static void count_slow_find(struct instr_table *table)
{
    if (atomic_fetch_add_explicit(&table->slow_finds, 1, memory_order_relaxed) !=
            table->header.name_count / NAMES_PER_SLOW_FIND ||
        !can_index_by_text(table))
        return;
    /* Damage is left to be reported by the look-ups that it affects. */
    pk_error *damage = visit_items(table, index_name);
    atomic_store_explicit(&table->has_text_index, !damage, memory_order_release);
    pk_error_free(damage);
}

pk_error *instr_table_find(struct instr_table *table, pk_symbol symbol, struct indexed_item *item)
{
    if (!symbol.text)
        return find_by_key(table, symbol, item);
    if (atomic_load_explicit(&table->has_text_index, memory_order_acquire)) {
        find_by_text(table, symbol_text(symbol), item);
        return NULL;
    }
    count_slow_find(table);
    return find_by_key(table, symbol, item);
}
