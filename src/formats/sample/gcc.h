/*
 * GCC's gcov format for AutoFDO: 32-bit words and 64-bit counters. Totals are not stored, and a
 * location is line << 16 | discriminator. Version 3 adds a summary, source files and timestamps.
 */
#ifndef FORMATS_SAMPLE_GCC_H
#define FORMATS_SAMPLE_GCC_H

#include "profkit/sample.h"

#define GCC_MAGIC UINT32_C(0x67636461)
#define GCC_TAG_SUMMARY UINT32_C(0xa8000000)
#define GCC_TAG_NAMES UINT32_C(0xaa000000)
#define GCC_TAG_FUNCTIONS UINT32_C(0xac000000)
#define GCC_TAG_MODULES UINT32_C(0xae000000)
#define GCC_TAG_WORKING_SET UINT32_C(0xaf000000)
#define GCC_NO_FILE UINT32_MAX

enum { GCC_CALL_HISTOGRAM = 7, GCC_DEFAULT_VERSION = 2, GCC_VERSION_WITH_FILES = 3 };

static inline bool gcc_version_is_known(uint32_t version)
{
    return version == PK_GCOV_LEGACY || (version >= 1 && version <= GCC_VERSION_WITH_FILES);
}

/* Whether a string's length counts padded words rather than bytes. */
static inline bool gcc_strings_are_padded(uint32_t version)
{
    return version == PK_GCOV_LEGACY || version == 1;
}

#endif
