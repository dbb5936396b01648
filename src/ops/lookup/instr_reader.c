/* pk_instr_reader: choosing, among a name's records, the one that a compiler asks for. */
#include "formats/instr_errors.h"
#include "ops/lookup/instr_table.h"
#include "ops/lookup/symbol.h"

struct pk_instr_reader {
    struct instr_table *table; /* it fills itself in safely, so a const reader may use it */
    uint32_t version;
    pk_output *converted; /* holds the table of an input that has no usable one */
};

static pk_error *convert(const pk_env *env, const pk_input *input, pk_instr_reader *reader)
{
    /* A pipe has been read by now, and cannot be opened again. */
    struct str bytes;
    struct input_file *infile = &reader->table->infile;
    TRY(input_file_view_all(env, infile, &bytes));
    SCOPED(instr_profile_release) pk_instr_profile *profile = NULL;
    TRY(pk_instr_load(env, &(pk_input){infile->path, bytes.data, bytes.size, 0}, &profile));
    TRY(pk_output_open_memory(&reader->converted));
    TRY(pk_instr_write(env, profile, NULL, reader->converted));

    pk_input indexed = {.path = input->path};
    indexed.data = pk_output_data(reader->converted, &indexed.size);
    instr_table_close(reader->table);
    *reader->table = (struct instr_table){0};
    return instr_table_open(reader->table, &indexed);
}

static pk_error *open_reader(const pk_env *env, const pk_input *input, const pk_remapper *remapper,
                             pk_instr_reader *reader)
{
    TRY_ALLOC(reader->table = NEW_ZEROED(struct instr_table, 1));
    TRY(instr_table_open(reader->table, input));
    reader->version = reader->table->header.version;
    if (reader->version < INDEXED_SUMMARY)
        TRY(convert(env, input, reader));
    if (!reader->version)
        reader->version = reader->table->header.version;
    return remapper ? instr_table_remap(reader->table, env, remapper) : NULL;
}

pk_error *pk_instr_reader_open(const pk_env *env, const pk_input *input,
                               const pk_remapper *remapper, pk_instr_reader **reader)
{
    TRY_ALLOC(*reader = NEW_ZEROED(pk_instr_reader, 1));
    pk_error *error = open_reader(env, input, remapper, *reader);
    if (error) {
        pk_instr_reader_free(*reader);
        *reader = NULL;
    }
    return error;
}

void pk_instr_reader_free(pk_instr_reader *reader)
{
    if (!reader)
        return;
    if (reader->table)
        instr_table_close(reader->table);
    free(reader->table);
    pk_output_free(reader->converted);
    free(reader);
}

pk_instr_reader_info pk_instr_reader_describe(const pk_instr_reader *reader)
{
    const struct indexed_header *header = &reader->table->header;
    bool has_contexts = header->flags & PK_INSTR_CONTEXT_SENSITIVE;
    return (pk_instr_reader_info){header->flags, reader->version, &header->summary,
                                  has_contexts ? &header->context_summary : NULL};
}

static void hand_out(const struct indexed_record *record, pk_instr_counts *counts)
{
    counts->match = PK_MATCH;
    counts->stale_total = 0;
    counts->counters = (const pk_stored_count *)record->counters;
    counts->counter_count = record->counter_count;
    counts->bitmap = record->bitmap;
    counts->bitmap_size = record->bitmap_size;
    counts->bitmap_stride = record->bitmap_stride;
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct value_sites *sites = &record->values.kinds[kind];
        counts->sites[kind] = (pk_value_sites){sites->site_count, sites->values_per_site,
                                               (const pk_site_value *)sites->pairs};
    }
}

static uint64_t stored_total(const struct indexed_record *record)
{
    const pk_stored_count *counters = (const pk_stored_count *)record->counters;
    uint64_t total = 0;
    for (size_t i = 0; i < record->counter_count; i++)
        total = saturating_add(total, counters[i] == PSEUDO_COUNT_HOT ? 0 : counters[i]);
    return total;
}

/* The context-sensitive pass and the ordinary one each ignore the other's records. */
static bool is_of_same_pass(uint64_t hash, uint64_t other_hash)
{
    return !instr_has_context_bit(&(struct instr_record){.hash = hash ^ other_hash});
}

static pk_error *search_records(const struct instr_table *table, struct indexed_item *item,
                                uint64_t hash, pk_instr_counts *counts)
{
    while (cursor_left(&item->records)) {
        struct indexed_record record;
        const char *fault = indexed_next_record(&item->records, table->header.version, &record);
        if (fault)
            return error_in_file(MALFORMED("in '%.*s', %s", STR_EXCERPT(item->name), fault),
                                 table->infile.path);
        if (record.hash == hash) {
            hand_out(&record, counts);
            break;
        }
        if (is_of_same_pass(record.hash, hash)) {
            uint64_t total = stored_total(&record);
            counts->match = PK_HASH_MISMATCH;
            counts->stale_total = MAX(counts->stale_total, total);
        }
    }
    return NULL;
}

static pk_error *search_equivalents(const struct instr_table *table, struct str name, uint64_t hash,
                                    pk_instr_counts *counts)
{
    uint32_t closest = equivalents_find(&table->renamed, name);
    for (uint32_t i = closest; counts->match != PK_MATCH && i != NO_INDEX;
         i = equivalents_next(&table->renamed, closest, i)) {
        struct indexed_item item = instr_table_item(table, i);
        TRY(search_records(table, &item, hash, counts));
    }
    return NULL;
}

static pk_error *answer(const struct instr_table *table, const pk_instr_query *query,
                        struct indexed_item *item, pk_instr_counts *counts)
{
    counts->match = PK_UNKNOWN_FUNCTION;
    counts->stale_total = 0;
    TRY(search_records(table, item, query->hash, counts));
    if (counts->match != PK_MATCH && query->function.text)
        TRY(search_equivalents(table, symbol_text(query->function), query->hash, counts));
    if (counts->match != PK_MATCH)
        *counts = (pk_instr_counts){.match = counts->match, .stale_total = counts->stale_total};
    else if (query->counter_count && query->counter_count != counts->counter_count)
        counts->match = PK_COUNTER_MISMATCH;
    return NULL;
}

pk_error *pk_instr_find(const pk_instr_reader *reader, pk_symbol function, uint64_t hash,
                        size_t counter_count, pk_instr_counts *counts)
{
    struct indexed_item item;
    TRY(instr_table_find(reader->table, function, &item));
    return answer(reader->table, &(pk_instr_query){function, hash, counter_count}, &item, counts);
}

pk_error *pk_instr_find_all(const pk_instr_reader *reader, const pk_instr_query *queries,
                            size_t count, pk_instr_counts *counts)
{
    struct indexed_item items[INSTR_BATCH];
    instr_table_expect(reader->table, count);
    for (size_t i = 0; i < count; i++) {
        if (i % INSTR_BATCH == 0)
            TRY(instr_table_find_batch(reader->table, queries + i, MIN(count - i, INSTR_BATCH),
                                       items));
        TRY(answer(reader->table, &queries[i], &items[i % INSTR_BATCH], &counts[i]));
    }
    return NULL;
}

size_t pk_instr_copy_counters(const pk_instr_counts *counts, uint64_t *counters, size_t capacity)
{
    copy_bytes(counters, counts->counters, MIN(counts->counter_count, capacity) * sizeof *counters);
    return counts->counter_count;
}

size_t pk_instr_copy_values(const pk_instr_counts *counts, pk_value *values, size_t capacity)
{
    size_t count = 0;
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const pk_value_sites *sites = &counts->sites[kind];
        const pk_site_value *stored = sites->values;
        for (uint32_t site = 0; site < sites->count; site++)
            for (size_t i = 0; i < sites->sizes[site]; i++, stored++, count++)
                if (count < capacity)
                    values[count] = (pk_value){stored->value, stored->count, kind, site};
    }
    return count;
}
