/* `merge` for sample profiles. */
#ifndef CLI_MERGE_SAMPLE_H
#define CLI_MERGE_SAMPLE_H

#include "merge.h"

struct merge_sample_flags {
    bool unused;
};

/* Also sets the defaults. */
void merge_sample_add_options(struct options *options, struct merge_sample_flags *flags);
pk_error *merge_sample(const struct merge_request *request, const struct merge_sample_flags *flags);

#endif
