#include "os/regex.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Windows has none of its own, but libiberty, which demangles for us, has. */
#ifdef _WIN32
#include <libiberty/xregex.h>
#else
#include <regex.h>
#endif

struct os_regex {
    regex_t native;
};

int os_regex_compile(const char *pattern, bool ignores_case, struct os_regex **regex,
                     char reason[OS_REGEX_REASON_SIZE])
{
    if (!(*regex = malloc(sizeof **regex)))
        return ENOMEM;
    int result = regcomp(&(*regex)->native, pattern,
                         REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    if (!result)
        return 0;
    regerror(result, &(*regex)->native, reason, OS_REGEX_REASON_SIZE);
    free(*regex);
    *regex = NULL;
    return result == REG_ESPACE ? ENOMEM : EINVAL;
}

/* regexec() wants a NUL. Like regexec() itself, this finds no match when memory runs out. */
bool os_regex_matches(const struct os_regex *regex, const char *text, size_t size)
{
    char room[4096];
    char *copy = size < sizeof room ? room : malloc(size + 1);
    if (!copy)
        return false;
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    bool matches = regexec(&regex->native, copy, 0, NULL, 0) == 0;
    if (copy != room)
        free(copy);
    return matches;
}

void os_regex_free(struct os_regex *regex)
{
    if (regex)
        regfree(&regex->native);
    free(regex);
}
