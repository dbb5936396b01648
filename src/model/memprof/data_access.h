/* How often static data was accessed: symbols by name, string literals by hash. */
#ifndef MODEL_MEMPROF_DATA_ACCESS_H
#define MODEL_MEMPROF_DATA_ACCESS_H

#include "base/names.h"
#include "base/u64_map.h"

struct data_symbol {
    uint64_t id; /* a name_id, or a literal's hash */
    bool is_literal;
};

struct data_location {
    name_id file;
    uint32_t line;
};

struct data_record {
    struct data_symbol symbol;
    uint64_t accesses;
    VEC(struct data_location) locations;
};

/* {0} is empty. The arrays of two are indexed by is_literal. */
struct data_access {
    struct arena arena;
    struct names strings; /* symbols and file names */
    VEC(struct data_record) records;
    struct u64_map record_of[2];
    struct u64_map cold[2]; /* the keys were in the program, and not sampled */
    struct u64_map location_ids, record_locations;
};

void data_access_free(struct data_access *data);
bool data_access_is_empty(const struct data_access *data);

MUST_USE pk_error *data_access_string(struct data_access *data, struct str text, name_id *id);
/* Without the suffix that the compiler gives to local copies. */
MUST_USE pk_error *data_access_named(struct data_access *data, struct str name,
                                     struct data_symbol *symbol);

/* Adds to the symbol's record, and gives that record's index. */
MUST_USE pk_error *data_access_add(struct data_access *data, struct data_symbol symbol,
                                   uint64_t accesses, uint32_t *record);
MUST_USE pk_error *data_access_add_location(struct data_access *data, uint32_t record,
                                            struct data_location location);
MUST_USE pk_error *data_access_add_cold(struct data_access *data, struct data_symbol symbol);
MUST_USE pk_error *data_access_merge(struct data_access *data, const struct data_access *from);

/* What is cold in some input and sampled in none, in order of arrival. {0} is empty. */
struct cold_data {
    VEC(name_id) names;
    VEC(struct keyed) hashes; /* the keys */
};

MUST_USE pk_error *data_access_list_cold(const struct data_access *data, struct cold_data *cold);
void cold_data_free(struct cold_data *cold);

#endif
