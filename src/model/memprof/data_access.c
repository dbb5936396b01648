#include "model/memprof/data_access.h"

#include "base/md5.h"
#include "symbol/name.h"

void data_access_free(struct data_access *data)
{
    for (size_t i = 0; i < data->records.count; i++)
        vec_free(&data->records.items[i].locations);
    vec_free(&data->records);
    for (size_t is_literal = 0; is_literal < 2; is_literal++) {
        u64_map_free(&data->record_of[is_literal]);
        u64_map_free(&data->cold[is_literal]);
    }
    u64_map_free(&data->location_ids);
    u64_map_free(&data->record_locations);
    names_free(&data->strings);
    arena_free(&data->arena);
}

bool data_access_is_empty(const struct data_access *data)
{
    return !data->records.count && !data->cold[false].entries.count &&
           !data->cold[true].entries.count;
}

pk_error *data_access_string(struct data_access *data, struct str text, name_id *id)
{
    if (str_find(text, '\1') < text.size)
        return error_new(PK_MALFORMED, "the name '%.*s' has the byte that separates names",
                         STR_EXCERPT(text));
    return names_intern(&data->strings, text, md5_key(text), &data->arena, id);
}

pk_error *data_access_named(struct data_access *data, struct str name, struct data_symbol *symbol)
{
    if (!name.size)
        return error_new(PK_MALFORMED, "a data symbol has an empty name");
    name_id id;
    TRY(data_access_string(data, strip_data_suffixes(name), &id));
    *symbol = (struct data_symbol){.id = id};
    return NULL;
}

pk_error *data_access_add(struct data_access *data, struct data_symbol symbol, uint64_t accesses,
                          uint32_t *record)
{
    TRY_ALLOC(vec_reserve(&data->records, 1));
    const uint64_t *index =
        u64_map_insert(&data->record_of[symbol.is_literal], symbol.id, data->records.count);
    TRY_ALLOC(index);
    if (*index == data->records.count)
        data->records.items[data->records.count++] = (struct data_record){.symbol = symbol};
    *record = (uint32_t)*index;
    uint64_t *total = &data->records.items[*record].accesses;
    *total = saturating_add(*total, accesses);
    return NULL;
}

pk_error *data_access_add_location(struct data_access *data, uint32_t record,
                                   struct data_location location)
{
    const uint64_t *id =
        u64_map_insert(&data->location_ids, (uint64_t)location.file << 32 | location.line,
                       data->location_ids.entries.count);
    TRY_ALLOC(id);
    uint64_t *uses = u64_map_insert(&data->record_locations, (uint64_t)record << 32 | *id, 0);
    TRY_ALLOC(uses);
    if (++*uses == 1)
        TRY_ALLOC(vec_push(&data->records.items[record].locations, location));
    return NULL;
}

pk_error *data_access_add_cold(struct data_access *data, struct data_symbol symbol)
{
    TRY_ALLOC(u64_map_insert(&data->cold[symbol.is_literal], symbol.id, 0));
    return NULL;
}

static struct data_symbol renumbered(uint64_t id, bool is_literal, const name_id *new_id)
{
    return (struct data_symbol){is_literal ? id : new_id[id], is_literal};
}

static pk_error *merge_record(struct data_access *data, const struct data_record *from,
                              const name_id *new_id)
{
    uint32_t record;
    TRY(data_access_add(data, renumbered(from->symbol.id, from->symbol.is_literal, new_id),
                        from->accesses, &record));
    for (size_t i = 0; i < from->locations.count; i++) {
        struct data_location location = from->locations.items[i];
        location.file = new_id[location.file];
        TRY(data_access_add_location(data, record, location));
    }
    return NULL;
}

pk_error *data_access_merge(struct data_access *data, const struct data_access *from)
{
    AUTO_FREE name_id *new_id = NEW_ARRAY(name_id, names_count(&from->strings));
    TRY_ALLOC(new_id);
    for (name_id id = 0; id < names_count(&from->strings); id++)
        TRY(names_intern(&data->strings, names_text(&from->strings, id),
                         names_key(&from->strings, id), &data->arena, &new_id[id]));
    for (size_t i = 0; i < from->records.count; i++)
        TRY(merge_record(data, &from->records.items[i], new_id));
    for (size_t is_literal = 0; is_literal < 2; is_literal++) {
        const struct u64_map *cold = &from->cold[is_literal];
        for (size_t i = 0; i < cold->entries.count; i++)
            TRY(data_access_add_cold(data,
                                     renumbered(cold->entries.items[i].key, is_literal, new_id)));
    }
    return NULL;
}

pk_error *data_access_list_cold(const struct data_access *data, struct cold_data *cold)
{
    for (size_t is_literal = 0; is_literal < 2; is_literal++) {
        for (size_t i = 0; i < data->cold[is_literal].entries.count; i++) {
            struct keyed id = data->cold[is_literal].entries.items[i];
            if (!u64_map_find(&data->record_of[is_literal], id.key))
                TRY_ALLOC(is_literal ? vec_push(&cold->hashes, id)
                                     : vec_push(&cold->names, (name_id)id.key));
        }
    }
    return NULL;
}

void cold_data_free(struct cold_data *cold)
{
    vec_free(&cold->names);
    vec_free(&cold->hashes);
}
