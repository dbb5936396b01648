/*
 * A function's value profile, as raw and indexed files both store it: its size, then for each kind
 * the number of values at each site and the (value, count) pairs.
 */
#ifndef FORMATS_INSTR_VALUE_DATA_H
#define FORMATS_INSTR_VALUE_DATA_H

#include "base/cursor.h"
#include "model/instr/profile.h"

/* A checked view of the stored bytes. */
struct value_data {
    struct value_sites {
        uint32_t site_count;
        const uint8_t *values_per_site;
        const uint8_t *pairs; /* unaligned u64 value, u64 count */
    } kinds[PK_VALUE_KINDS];
    uint32_t value_count;
    bool big_endian;
};

const char *value_data_parse_kinds(struct cursor *cursor, struct value_data *data);

/* Steps over one function's data. Allocates nothing. Returns NULL, or what is wrong. */
static ALWAYS_INLINE const char *value_data_parse(struct cursor *cursor, struct value_data *data)
{
    for (size_t kind = 0; kind < PK_VALUE_KINDS; kind++)
        data->kinds[kind].site_count = 0;
    data->value_count = 0;
    data->big_endian = cursor->big_endian;
    /* Most functions have no sites, and their data is only its size. */
    const uint64_t empty = sizeof empty;
    if (!cursor->big_endian && cursor_left(cursor) >= sizeof empty &&
        load_u64(cursor->data + cursor->pos) == empty) {
        cursor->pos += sizeof empty;
        return NULL;
    }
    struct cursor escaping = *cursor; /* lets the caller's stay in registers */
    const char *fault = value_data_parse_kinds(&escaping, data);
    *cursor = escaping;
    return fault;
}

/* Writes data->value_count values. */
void value_data_decode(const struct value_data *data, pk_value *to);

uint64_t value_data_size(const struct instr_record *record);
/* The record is a merged one. Returns the end of what it wrote. */
char *value_data_encode(const struct instr_record *record, char *to);

#endif
