/* Profiles as the operations that compare them want them. */
#ifndef OPS_WEIGHTS_LOAD_H
#define OPS_WEIGHTS_LOAD_H

#include "model/instr/profile.h"
#include "model/name_match.h"
#include "model/sample/profile.h"
#include "ops/weights/unexecuted.h"

/* An instrumentation profile with one record for each name and hash. {0} is empty. */
struct named_records {
    pk_instr_profile *profile;
    struct unexecuted_functions unexecuted; /* left out of `profile`, and not yet indexed */
    size_t name_count;
    uint32_t *first;          /* by name: the index of a record, or NO_INDEX */
    struct hash_index shared; /* by name and hash, the records that are not a name's first */
};

struct record_needs {
    bool memprof;
    bool callees;                       /* the names of all call targets */
    const struct named_records *beside; /* or NULL: the records of every name that it has */
};

/*
 * Records keep the file's order, unless some repeat and have to be added up. The profile may share
 * the names of `needs.beside`, and add to them.
 */
MUST_USE pk_error *named_records_load(const pk_env *env, const pk_input *input,
                                      struct record_needs needs, struct named_records *records);

static inline bool named_records_have(const struct named_records *records, name_id name)
{
    return name < records->name_count && records->first[name] != NO_INDEX;
}

/* NULL if there is none. */
const struct instr_record *named_records_find(const struct named_records *records, name_id name,
                                              uint64_t hash);
void named_records_free(struct named_records *records);

static inline struct name_list instr_names(const pk_instr_profile *profile)
{
    return name_list_of(&profile->dictionary->names);
}

static inline struct name_list sample_names(const pk_sample_profile *profile)
{
    return (struct name_list){profile->names, profile->keys, profile->name_count};
}

/* By the summary that a compiler would use: the file's own, if it has one. */
MUST_USE pk_error *sample_thresholds(const pk_env *env, const pk_sample_profile *profile,
                                     bool by_context, const pk_hotness *hotness, uint64_t *hot,
                                     uint64_t *cold);

struct own_lines {
    uint64_t sum, largest;
};

/* Over a node's lines, without its inlinees. */
struct own_lines sum_own_lines(const pk_sample_node *node);

/* Less is printed as 0.00%. */
#define LEAST_VISIBLE_SHARE 0.00005

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline const char *input_name(const pk_input *input)
{
    return input->path ? input->path : "(memory)";
}

#endif
