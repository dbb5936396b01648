/*
 * GCC's gcov format for AutoFDO. Fields have 32 bits unless marked, and those in brackets exist
 * only in version 3. Totals are not stored.
 *
 *     header        magic, version, 0
 *     [summary      TAG_SUMMARY, 5 * u64, u64 n, n * (cutoff, u64 least count, u64 counts)]
 *     names         TAG_NAMES, length, [n, n * file string], n, n * (string, [file])
 *     functions     TAG_FUNCTIONS, length, n, n * (u64 head count, [u64 timestamp], body)
 *     trailer       TAG_MODULES and TAG_WORKING_SET, which the reader ignores
 *
 *     body          name, l, i, l * line, i * (location, body)
 *     line          location, n, u64 count, n * (CALL_HISTOGRAM, u64 name, u64 count)
 *     location      line offset << 16 | discriminator
 *     string        length, text, NUL; see gcc_strings_are_padded()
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
