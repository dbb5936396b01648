/* `merge` for sample profiles. */
#ifndef CLI_PROFDATA_MERGE_SAMPLE_H
#define CLI_PROFDATA_MERGE_SAMPLE_H

#include "common/sample_options.h"
#include "profdata/merge.h"

struct merge_sample_flags {
    struct sample_reading_flags reading;
    pk_sample_transform_options transform;
    pk_sample_write_options write;
    const char *symbol_list, *gcov_version;
    int layout;
    bool drop_symbols, vtables, has_vtables;
};

void merge_sample_add_options(struct options *options, struct merge_sample_flags *flags);
pk_error *merge_sample(const struct merge_request *request, const struct merge_sample_flags *flags);

#endif
