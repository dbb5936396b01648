/* Regular expressions in LLVM's dialect, and the files of -name-allowlist. */
#ifndef CLI_COV_PATTERNS_H
#define CLI_COV_PATTERNS_H

#include "common/cli.h"

/* Matches if any of its members does. {0} matches nothing. */
struct patterns {
    struct os_regex **regexes;
    size_t count;
    struct words exact; /* sorted */
};

/* An expression that LLVM refuses matches nothing there. Here it also gets a warning. */
void patterns_add(struct patterns *patterns, const char *option, struct words expressions);
/* The "allowlist_fun:GLOB" lines of a special case list. */
void patterns_add_allowlist(struct patterns *patterns, const char *path);
/* The text ends in a NUL. */
bool patterns_match(const struct patterns *patterns, const char *text);

#endif
