/* `show` for sample profiles. */
#ifndef CLI_SHOW_SAMPLE_H
#define CLI_SHOW_SAMPLE_H

#include "sample_options.h"
#include "show.h"

struct show_sample_flags {
    struct sample_reading_flags reading;
    bool sections;
};

void show_sample_add_options(struct options *options, struct show_sample_flags *flags);
pk_error *show_sample(const struct show_request *request, const struct show_sample_flags *flags);

#endif
