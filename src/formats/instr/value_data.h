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

/* Steps over one function's data. Allocates nothing. Returns NULL, or what is wrong. */
const char *value_data_parse(struct cursor *cursor, struct value_data *data);
/* Writes data->value_count values. */
void value_data_decode(const struct value_data *data, pk_value *to);

uint64_t value_data_size(const struct instr_record *record);
/* The record is a merged one. Returns the end of what it wrote. */
char *value_data_encode(const struct instr_record *record, char *to);

#endif
