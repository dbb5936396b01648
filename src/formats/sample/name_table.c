#include "formats/sample/name_table.h"

#include <inttypes.h>

/* A block's count of NULs fits a byte, which lets the compiler count a whole vector at once. */
enum { BLOCK = 192, SHORT_WALK = 8, NAMES_PER_TASK = 4096 };

static size_t count_ends(const char *bytes, size_t blocks, uint32_t *ends_before)
{
    size_t ends = 0;
    for (size_t block = 0; block < blocks; block++, bytes += BLOCK) {
        ends_before[block] = (uint32_t)MIN(ends, UINT32_MAX);
        uint8_t here = 0;
        for (size_t i = 0; i < BLOCK; i++)
            here = (uint8_t)(here + (bytes[i] == 0));
        ends += here;
    }
    ends_before[blocks] = (uint32_t)MIN(ends, UINT32_MAX);
    return ends;
}

/* The offset just after the NUL that ends the name. */
static size_t end_of_name(const struct name_table *table, size_t index)
{
    size_t block = 0;
    for (size_t count = (table->bytes.size / BLOCK) + 1; count > 1; count -= count / 2)
        block += table->ends_before[block + (count / 2)] <= index ? count / 2 : 0;
    size_t offset = block * BLOCK;
    for (size_t ends = table->ends_before[block]; ends <= index; ends++)
        offset += str_find(str_from(table->bytes, offset), '\0') + 1;
    return offset;
}

static pk_error *cut_short(uint64_t count)
{
    return error_new(PK_TRUNCATED, "the name table lacks some of its %" PRIu64 " names", count);
}

static pk_error *index_texts(struct cursor *cursor, struct name_table *table)
{
    table->bytes = (struct str){(const char *)cursor->data + cursor->pos, cursor_left(cursor)};
    size_t blocks = table->bytes.size / BLOCK;
    TRY_ALLOC(table->ends_before = NEW_ARRAY(uint32_t, blocks + 1));
    size_t ends = count_ends(table->bytes.data, blocks, table->ends_before);
    for (size_t i = blocks * BLOCK; i < table->bytes.size; i++)
        ends += table->bytes.data[i] == 0;
    if (ends < table->count)
        return cut_short(table->count);
    cursor->pos += table->count ? end_of_name(table, table->count - 1) : 0;
    return NULL;
}

pk_error *name_table_read(struct cursor *cursor, enum name_encoding encoding,
                          struct name_table *table)
{
    uint64_t count = cursor_uleb(cursor);
    if (count >= NO_NAME || !cursor_has(cursor, count, 1))
        return cut_short(count);
    *table = (struct name_table){.count = count, .has_keys = encoding != NAMES_PLAIN};
    if (encoding == NAMES_PLAIN)
        return index_texts(cursor, table);
    if (encoding == NAMES_FIXED_MD5) {
        table->bytes = cursor_str(cursor, count * sizeof(uint64_t));
    } else {
        TRY_ALLOC(table->decoded_keys = NEW_ARRAY(uint64_t, count));
        for (size_t i = 0; i < count; i++)
            table->decoded_keys[i] = cursor_uleb(cursor);
        table->bytes = (struct str){(const char *)table->decoded_keys, count * sizeof(uint64_t)};
    }
    return cursor->failed ? cut_short(count) : NULL;
}

void name_table_free(struct name_table *table)
{
    free(table->ends_before);
    free(table->decoded_keys);
    *table = (struct name_table){0};
}

struct name_walk name_walk_from(const struct name_table *table, size_t index)
{
    size_t offset = table->has_keys || !index ? 0 : end_of_name(table, index - 1);
    return (struct name_walk){.table = table, .index = index, .offset = offset};
}

struct str name_walk_to(struct name_walk *walk, size_t index)
{
    const struct name_table *table = walk->table;
    if (table->has_keys) {
        const char *end = put_decimal(walk->digits, name_table_key(table, index));
        return (struct str){walk->digits, (size_t)(end - walk->digits)};
    }
    if (index - walk->index > SHORT_WALK)
        *walk = name_walk_from(table, index);
    struct str text = {0};
    for (; walk->index <= index; walk->index++) {
        text = str_of(table->bytes.data + walk->offset);
        walk->offset += text.size + 1;
    }
    return text;
}

struct interning {
    const struct name_table *table;
    const struct sample_reading *reading;
    name_id *ids;
};

static pk_error *intern_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct interning *job = context;
    struct name_walk walk = name_walk_from(job->table, begin);
    for (size_t i = begin; i < end; i++)
        TRY(sample_intern(job->reading, worker, name_walk_to(&walk, i), &job->ids[i]));
    return NULL;
}

static pk_error *copy_names(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct interning *job = context;
    const sample_texts *names = &job->reading->names;
    struct name_walk walk = name_walk_from(job->table, begin);
    for (size_t i = begin; i < end; i++) {
        struct str text = name_walk_to(&walk, i);
        TRY(name_check_size(text));
        TRY_ALLOC(text.data = arena_copy(&job->reading->work[worker].arena, text.data, text.size));
        job->ids[i] = (name_id)(names->count + i);
        names->items[job->ids[i]] = text;
    }
    return NULL;
}

/* LLVM sorts its tables, so a profile that keeps the numbering is normalized almost for free. */
pk_error *name_table_intern(const struct name_table *table, struct sample_reading *reading,
                            name_id **ids)
{
    TRY_ALLOC(*ids = NEW_ARRAY(name_id, table->count));
    struct interning job = {table, reading, *ids};
    if (!reading->is_alone)
        return parallel_ranges(reading->env, table->count, NAMES_PER_TASK, intern_names, &job);
    TRY_ALLOC(reading->names.count + table->count < NO_NAME &&
              vec_reserve(&reading->names, table->count));
    TRY(parallel_ranges(reading->env, table->count, NAMES_PER_TASK, copy_names, &job));
    reading->names.count += table->count;
    return NULL;
}
