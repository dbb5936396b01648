/* `show` for sample profiles. */
#ifndef CLI_PROFDATA_SHOW_SAMPLE_H
#define CLI_PROFDATA_SHOW_SAMPLE_H

#include "common/sample_options.h"
#include "profdata/show.h"

struct show_sample_flags {
    struct sample_reading_flags reading;
    bool sections;
};

void show_sample_add_options(struct options *options, struct show_sample_flags *flags);
pk_error *show_sample(const struct show_request *request, const struct show_sample_flags *flags);

#endif
