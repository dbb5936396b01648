/*
 * One profile against another, and a function order from traces. Include <profkit.h>.
 *
 * Listings are those of llvm-profdata, appended to an output that the caller commits. Nothing is
 * kept after a call, and calls with different outputs may run at once.
 */
#ifndef PROFKIT_COMPARE_H
#define PROFKIT_COMPARE_H

#include "core.h"
#include "instr.h"
#include "sample.h"

/* Besides the whole program, a function is listed if any of the first three fields picks it. */
typedef struct pk_overlap_options {
    size_t size;
    const char *function;       /* its name, or context, contains this */
    uint64_t value_cutoff;      /* with has_value_cutoff: its largest test count reaches this */
    uint64_t similarity_cutoff; /* samples: its similarity, in millionths, is below this */
    const pk_sample_read_options *reading; /* samples; may be NULL */
    const pk_hotness *hotness;             /* samples; may be NULL */
    bool has_value_cutoff;
    bool context_sensitive;  /* instrumentation: the context-sensitive records, not the others */
    bool summary_by_context; /* samples: as in pk_sample_write_options */
    bool reserved[5];
} pk_overlap_options;

/* How alike two instrumentation profiles are, in counters and in value profiles. */
PK_API pk_error *pk_instr_overlap(const pk_env *env, const pk_input *base, const pk_input *test,
                                  const pk_overlap_options *options, pk_output *output);
/* How alike two sample profiles are, overall and in what is hot. */
PK_API pk_error *pk_sample_overlap(const pk_env *env, const pk_input *base, const pk_input *test,
                                   const pk_overlap_options *options, pk_output *output);

typedef struct pk_order_options {
    size_t size;
    uint64_t test_traces; /* keep the last so many traces aside, and score the order on them */
    bool reserved[8];
} pk_order_options;

/* Lists the functions of the profile's temporal traces in an order that touches few pages early. */
PK_API pk_error *pk_instr_order(const pk_env *env, const pk_instr_profile *profile,
                                const pk_order_options *options, pk_output *output);

typedef struct pk_supplement_options {
    size_t size;
    uint64_t cold_count;   /* what is cold in the instrumentation profile; 0: by its summary */
    double max_zero_share; /* of a function's counters, to scale rather than mark it; else 0.7 */
    uint32_t min_counters; /* smaller functions are left alone; else 10 */
    bool has_max_zero_share, has_min_counters;
    bool reserved[2];
} pk_supplement_options;

/*
 * Raises the functions that are cold in `profile` but warm or hot in `samples`: their counters are
 * scaled up or, if too many are zero, the function is just marked warm or hot. `profile` must come
 * from pk_instr_merge_result(), and no other thread may use it meanwhile.
 */
PK_API pk_error *pk_instr_supplement(const pk_env *env, pk_instr_profile *profile,
                                     const pk_sample_profile *samples,
                                     const pk_supplement_options *options);

#endif
