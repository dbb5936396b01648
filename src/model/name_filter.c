#include "model/name_filter.h"

#include "base/buffer.h"

static pk_error *compile(regex_t *regex, const char *pattern, bool *compiled)
{
    if (!pattern || !*pattern)
        return NULL;
    /* A name that MSVC mangled starts with ? and stands for itself. */
    SCOPED(buffer_free) struct buffer literal = {0};
    for (const char *at = pattern; *pattern == '?' && *at; at++)
        buffer_printf(&literal, "%s%c", strchr("()^$|*+?.[]\\{}", *at) ? "\\" : "", *at);
    TRY(buffer_check(&literal));
    int result = regcomp(regex, literal.data ? literal.data : pattern, REG_EXTENDED | REG_NOSUB);
    *compiled = result == 0;
    if (*compiled)
        return NULL;
    TRY_ALLOC(result != REG_ESPACE);
    char reason[128];
    regerror(result, regex, reason, sizeof reason);
    return error_remedy(
        error_new(PK_INVALID_ARGUMENT, "'%s' is not a regular expression: %s", pattern, reason),
        "put a backslash before characters such as ( [ * that stand for themselves");
}

pk_error *name_filter_init(struct name_filter *filter, const char *keep, const char *drop)
{
    *filter = (struct name_filter){0};
    TRY(compile(&filter->keep, keep, &filter->has_keep));
    return compile(&filter->drop, drop, &filter->has_drop);
}

static bool matches(const regex_t *regex, struct str name)
{
    /* re_search takes a length, where regexec wants a NUL. It does not change the pattern. */
    regoff_t size = (regoff_t)name.size;
    return re_search((regex_t *)regex, name.data, size, 0, size, NULL) >= 0;
}

bool name_filter_keeps(const struct name_filter *filter, struct str name)
{
    return (!filter->has_keep || matches(&filter->keep, name)) &&
           !(filter->has_drop && matches(&filter->drop, name));
}

pk_error *name_filter_report(const pk_env *env, size_t dropped, size_t total)
{
    return warn(env,
                error_new(PK_INFO, "%zu of %zu functions in the original profile are filtered.",
                          dropped, total));
}

void name_filter_free(struct name_filter *filter)
{
    if (filter->has_keep)
        regfree(&filter->keep);
    if (filter->has_drop)
        regfree(&filter->drop);
    *filter = (struct name_filter){0};
}
