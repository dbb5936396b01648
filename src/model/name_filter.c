#include "model/name_filter.h"

#include "base/buffer.h"

#include <errno.h>

static pk_error *compile(struct os_regex **regex, const char *pattern)
{
    if (!pattern || !*pattern)
        return NULL;
    /* A name that MSVC mangled starts with ? and stands for itself. */
    SCOPED(buffer_free) struct buffer literal = {0};
    for (const char *at = pattern; *pattern == '?' && *at; at++)
        buffer_printf(&literal, "%s%c", strchr("()^$|*+?.[]\\{}", *at) ? "\\" : "", *at);
    TRY(buffer_check(&literal));
    char reason[OS_REGEX_REASON_SIZE];
    int failure = os_regex_compile(literal.data ? literal.data : pattern, false, regex, reason);
    if (failure != EINVAL)
        return failure ? error_no_memory() : NULL;
    return error_remedy(
        error_new(PK_INVALID_ARGUMENT, "'%s' is not a regular expression: %s", pattern, reason),
        "put a backslash before characters such as ( [ * that stand for themselves");
}

pk_error *name_filter_init(struct name_filter *filter, const char *keep, const char *drop)
{
    *filter = (struct name_filter){0};
    TRY(compile(&filter->keep, keep));
    return compile(&filter->drop, drop);
}

bool name_filter_keeps(const struct name_filter *filter, struct str name)
{
    return (!filter->keep || os_regex_matches(filter->keep, name.data, name.size)) &&
           !(filter->drop && os_regex_matches(filter->drop, name.data, name.size));
}

pk_error *name_filter_report(const pk_env *env, size_t dropped, size_t total)
{
    return warn(env,
                error_new(PK_INFO, "%zu of %zu functions in the original profile are filtered.",
                          dropped, total));
}

void name_filter_free(struct name_filter *filter)
{
    os_regex_free(filter->keep);
    os_regex_free(filter->drop);
    *filter = (struct name_filter){0};
}
