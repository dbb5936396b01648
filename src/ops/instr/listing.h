/* Listing an instrumentation profile: chunks of records are rendered side by side, then totals. */
#ifndef OPS_INSTR_LISTING_H
#define OPS_INSTR_LISTING_H

#include "model/instr/profile.h"

struct site_statistics {
    uint64_t sites, sites_with_values, values;
    struct u64_map sites_by_size;
};

/* What the listed records add up to. Each thread has its own. */
struct listing_tally {
    struct summary_builder summary;
    struct site_statistics sites[PK_VALUE_KINDS];
    uint64_t shown, below_cutoff;
};

struct hot_function {
    char *name;
    uint64_t max_count;
};

struct listing {
    const pk_instr_show_options *options;
    const pk_instr_profile *profile; /* of a streamed file, all but the records and their names */
    const pk_hotness *hotness;       /* NULL unless the hot functions are listed */
    VEC(struct hot_function) hottest;
};

/* Each appends one chosen function. */
MUST_USE pk_error *listing_describe(const struct listing *listing, struct str name,
                                    const struct instr_record *record, struct listing_tally *tally,
                                    struct buffer *to);
void listing_describe_briefly(struct str name, uint64_t largest, uint64_t total, struct buffer *to);
/* It starts with a comma. */
void listing_json_function(const struct listing *listing, struct str name,
                           const struct instr_record *record, struct buffer *to);

void listing_json_start(const struct listing *listing, struct buffer *to);
void listing_json_end(const struct listing *listing, const pk_summary *summary, bool has_functions,
                      struct buffer *to);
MUST_USE pk_error *listing_conclude(const struct listing *listing, struct listing_tally *tally,
                                    const pk_summary *summary, struct buffer *to);
MUST_USE pk_error *listing_write_traces(const pk_env *env, const pk_instr_profile *profile,
                                        pk_output *output);

#endif
