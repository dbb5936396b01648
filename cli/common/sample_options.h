/* LLVM's hidden options for reading a sample profile, which several subcommands take. */
#ifndef CLI_COMMON_SAMPLE_OPTIONS_H
#define CLI_COMMON_SAMPLE_OPTIONS_H

#include "common/options.h"

/* {0} is the default. */
struct sample_reading_flags {
    int pass;
    bool flow_sensitive;
    uint64_t max_symbols;
    bool limit_symbols;
    bool contextless_summary, has_contextless_summary;
};

void sample_reading_add_options(struct options *options, struct sample_reading_flags *flags);
pk_sample_read_options sample_reading_options(const struct sample_reading_flags *flags);

static inline bool sample_summary_by_context(const struct sample_reading_flags *flags)
{
    return flags->has_contextless_summary && !flags->contextless_summary;
}

#endif
