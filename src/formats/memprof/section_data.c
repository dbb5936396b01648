/* Data accesses: all strings and then the cold names again, the cold hashes, and the records. */
#include "formats/memprof/section.h"
#include "formats/name_blob.h"

static pk_error *write_strings(const struct data_access *data, const struct cold_data *cold,
                               struct buffer *to)
{
    AUTO_FREE str_list strings = {0};
    for (name_id id = 0; id < names_count(&data->strings); id++)
        TRY_ALLOC(vec_push(&strings, names_text(&data->strings, id)));
    for (size_t i = 0; i < cold->names.count; i++)
        TRY_ALLOC(vec_push(&strings, names_text(&data->strings, cold->names.items[i])));
    SCOPED(buffer_free) struct buffer blob = {0};
    TRY(name_blob_encode(strings.items, strings.count, &blob));
    buffer_u64(to, names_count(&data->strings));
    buffer_u64(to, cold->names.count);
    buffer_u64(to, blob.size);
    buffer_str(to, buffer_text(&blob));
    buffer_repeat(to, 0, align_up(blob.size, 8) - blob.size);
    return NULL;
}

pk_error *data_access_write(const struct data_access *data, struct buffer *to)
{
    SCOPED(cold_data_free) struct cold_data cold = {0};
    TRY(data_access_list_cold(data, &cold));
    TRY(write_strings(data, &cold, to));
    buffer_u64(to, cold.hashes.count);
    for (size_t i = 0; i < cold.hashes.count; i++)
        buffer_u64(to, cold.hashes.items[i].key);
    buffer_u64(to, data->records.count);
    for (size_t i = 0; i < data->records.count; i++) {
        const struct data_record *record = &data->records.items[i];
        buffer_u64(to, record->symbol.id);
        buffer_char(to, (char)record->symbol.is_literal);
        buffer_u64(to, record->accesses);
        buffer_u64(to, record->locations.count);
        for (size_t j = 0; j < record->locations.count; j++) {
            buffer_u64(to, record->locations.items[j].file);
            buffer_u32(to, record->locations.items[j].line);
        }
    }
    return buffer_check(to);
}

typedef VEC(name_id) string_ids;

static pk_error *read_strings(const pk_env *env, struct cursor *cursor, struct data_access *data,
                              string_ids *ids)
{
    uint64_t count = cursor_u64(cursor);
    uint64_t cold_count = cursor_u64(cursor);
    struct str blob = cursor_str(cursor, cursor_u64(cursor));
    cursor_take(cursor, align_up(blob.size, 8) - blob.size, 1);
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_FREE str_list strings = {0};
    TRY(name_blob_decode(env, blob, true, &arena, &strings));
    if (saturating_add(count, cold_count) != strings.count)
        return memprof_section_damaged("data symbols");
    for (size_t i = 0; i < strings.count; i++) {
        name_id id;
        TRY(data_access_string(data, strings.items[i], &id));
        if (i < count)
            TRY_ALLOC(vec_push(ids, id));
        else
            TRY(data_access_add_cold(data, (struct data_symbol){.id = id}));
    }
    return NULL;
}

static name_id string_at(const string_ids *ids, uint64_t index, struct cursor *cursor)
{
    cursor->failed |= index >= ids->count;
    return cursor->failed ? NO_NAME : ids->items[index];
}

static pk_error *read_record(struct cursor *cursor, const string_ids *ids, struct data_access *data)
{
    struct data_symbol symbol = {.id = cursor_u64(cursor)};
    symbol.is_literal = cursor_u8(cursor);
    if (!symbol.is_literal)
        symbol.id = string_at(ids, symbol.id, cursor);
    uint32_t record;
    TRY(data_access_add(data, symbol, cursor_u64(cursor), &record));
    for (uint64_t count = cursor_u64(cursor); count && !cursor->failed; count--) {
        struct data_location location = {.file = string_at(ids, cursor_u64(cursor), cursor)};
        location.line = cursor_u32(cursor);
        TRY(data_access_add_location(data, record, location));
    }
    return NULL;
}

pk_error *data_access_read(const pk_env *env, struct cursor cursor, struct data_access *data)
{
    AUTO_FREE string_ids ids = {0};
    TRY(read_strings(env, &cursor, data, &ids));
    for (uint64_t count = cursor_u64(&cursor); count && !cursor.failed; count--)
        TRY(data_access_add_cold(data, (struct data_symbol){cursor_u64(&cursor), true}));
    for (uint64_t count = cursor_u64(&cursor); count && !cursor.failed; count--)
        TRY(read_record(&cursor, &ids, data));
    return cursor.failed ? memprof_section_damaged("data accesses") : NULL;
}
