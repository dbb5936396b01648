/* Errors in instrumentation profiles, under the headlines that LLVM gives them. */
#ifndef FORMATS_INSTR_ERRORS_H
#define FORMATS_INSTR_ERRORS_H

#include "base/error.h"

#include <inttypes.h>

#define HEADLINE_MALFORMED "malformed instrumentation profile data"
#define HEADLINE_TRUNCATED "truncated profile data"
#define HEADLINE_BAD_HEADER "invalid instrumentation profile data (file header is corrupt)"

#define MALFORMED(...) error_headline(error_new(PK_MALFORMED, __VA_ARGS__), HEADLINE_MALFORMED)
/* For a fault whose reason LLVM also words: scripts match it right after the headline. */
#define MALFORMED_BECAUSE(reason, ...)                                                             \
    error_headline(error_new(PK_MALFORMED, __VA_ARGS__), HEADLINE_MALFORMED ": " reason)

static inline pk_error *cut_short(const char *headline, const char *section, uint64_t found,
                                  uint64_t needed)
{
    return error_headline(error_new(PK_TRUNCATED,
                                    "the file is cut short in its %s: it has %" PRIu64
                                    " bytes and needs at least %" PRIu64,
                                    section, found, needed),
                          "%s", headline);
}

#endif
