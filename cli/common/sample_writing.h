/* What `merge` and `gen` share in choosing how to write a sample profile. */
#ifndef CLI_COMMON_SAMPLE_WRITING_H
#define CLI_COMMON_SAMPLE_WRITING_H

#include "common/cli.h"

/* The value of --gcov-version, which may be NULL. Exits on a mistake. */
uint32_t gcov_version_of(const char *text, pk_sample_format format);

#endif
