/* One of the binaries for which the inputs are read. */
#ifndef OPS_GEN_INPUT_COUNTING_H
#define OPS_GEN_INPUT_COUNTING_H

#include "base/name_pool.h"
#include "ops/gen/counts/address_counts.h"

struct counting {
    const pk_env *env;
    const pk_gen_options *options;
    const struct binary *binary;
    struct name_pool *names;

    /* The results. */
    struct address_counts *counts;
    pk_gen_report *report;
    pk_sample_profile **given; /* in place of all counts, if the inputs are sample profiles */
    bool is_skipped;           /* it has no samples, and the options allow that */
};

#endif
