#include "formats/instr/value_data.h"

enum { BLOCK_HEADER_SIZE = 8, KIND_HEADER_SIZE = 8, PAIR_SIZE = 16 };

const char *value_data_parse_kinds(struct cursor *cursor, struct value_data *data)
{
    size_t start = cursor->pos;
    uint32_t size = cursor_u32(cursor);
    uint32_t kind_count = cursor_u32(cursor);
    if (!cursor->failed && (size < BLOCK_HEADER_SIZE || size % 8))
        return "the size of a function's value data is zero or not a multiple of 8";
    struct cursor block = {cursor->data, start + size, cursor->pos, cursor->big_endian, false};
    if (!cursor_take(cursor, size - BLOCK_HEADER_SIZE, 1))
        return "a function's value data runs past the end";

    if (kind_count > PK_VALUE_KINDS)
        return "number of value profile kinds is invalid";
    for (uint32_t i = 0; i < kind_count; i++) {
        uint32_t kind = cursor_u32(&block);
        if (kind >= PK_VALUE_KINDS || data->kinds[kind].site_count)
            return "value kind is invalid";
        struct value_sites *sites = &data->kinds[kind];
        sites->site_count = cursor_u32(&block);
        sites->values_per_site = cursor_take(&block, align_up(sites->site_count, 8), 1);
        uint64_t count = 0;
        /* Most sites are empty, so look at eight at once. */
        for (size_t site = 0; sites->values_per_site && site < sites->site_count; site += 8) {
            uint64_t eight = load_u64(sites->values_per_site + site);
            for (size_t left = sites->site_count - site; eight && left; eight >>= 8, left--)
                count += (uint8_t)eight;
        }
        sites->pairs = cursor_take(&block, count, PAIR_SIZE);
        data->value_count += (uint32_t)count;
    }
    return block.failed || cursor_left(&block)
               ? "a function's values do not add up to the size of its value data"
               : NULL;
}

void value_data_decode(const struct value_data *data, pk_value *to)
{
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        const struct value_sites *sites = &data->kinds[kind];
        if (!sites->site_count)
            continue;
        struct cursor pairs = {
            .data = sites->pairs, .size = SIZE_MAX, .big_endian = data->big_endian};
        for (uint32_t site = 0; site < sites->site_count; site++) {
            for (unsigned i = 0; i < sites->values_per_site[site]; i++) {
                uint64_t value = cursor_u64(&pairs);
                *to++ = (pk_value){value, cursor_u64(&pairs), kind, site};
            }
        }
    }
}

uint64_t value_data_size(const struct instr_record *record)
{
    uint64_t size = BLOCK_HEADER_SIZE + ((uint64_t)record->value_count * PAIR_SIZE);
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        if (record->site_counts[kind])
            size += KIND_HEADER_SIZE + align_up(record->site_counts[kind], 8);
    return size;
}

char *value_data_encode(const struct instr_record *record, char *to)
{
    char *start = to;
    uint32_t kind_count = 0;
    size_t next = 0;
    to += BLOCK_HEADER_SIZE;
    for (uint32_t kind = 0; kind < PK_VALUE_KINDS; kind++) {
        if (!record->site_counts[kind])
            continue;
        kind_count++;
        to = put_u64(to, (uint64_t)record->site_counts[kind] << 32 | kind);
        uint8_t *values_per_site = memset(to, 0, align_up(record->site_counts[kind], 8));
        to += align_up(record->site_counts[kind], 8);
        for (; next < record->value_count && record->values[next].kind == kind; next++) {
            values_per_site[record->values[next].site]++;
            to = put_u64(put_u64(to, record->values[next].value), record->values[next].count);
        }
    }
    put_u64(start, (uint64_t)kind_count << 32 | (uint64_t)(to - start));
    return to;
}
