/* POSIX extended regular expressions over bytes, which is LLVM's dialect. */
#ifndef OS_REGEX_H
#define OS_REGEX_H

#include <stdbool.h>
#include <stddef.h>

struct os_regex;

enum { OS_REGEX_REASON_SIZE = 128 };

/* ENOMEM, or EINVAL with a reason. *regex is NULL on failure. */
int os_regex_compile(const char *pattern, bool ignores_case, struct os_regex **regex,
                     char reason[OS_REGEX_REASON_SIZE]);
/* Whether it matches anywhere in the text. Threads may share a regex, but may wait their turn. */
bool os_regex_matches(const struct os_regex *regex, const char *text, size_t size);
/* Accepts NULL. */
void os_regex_free(struct os_regex *regex);

#endif
