#include "show_sample.h"

void show_sample_add_options(struct options *options, struct show_sample_flags *flags) {}

pk_error *show_sample(const struct show_request *request, const struct show_sample_flags *flags)
{
    cli_fail("sample profiles are not supported");
}
