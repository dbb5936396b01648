#include "merge_sample.h"

void merge_sample_add_options(struct options *options, struct merge_sample_flags *flags) {}

pk_error *merge_sample(const struct merge_request *request, const struct merge_sample_flags *flags)
{
    cli_fail("sample profiles are not supported");
}
