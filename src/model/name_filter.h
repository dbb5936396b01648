/* The --function and --no-function filters of a merge: POSIX extended regular expressions. */
#ifndef MODEL_NAME_FILTER_H
#define MODEL_NAME_FILTER_H

#include "base/error.h"
#include "base/str.h"
#include "os/regex.h"

/* {0} keeps everything. Matching takes a lock inside libc, so give each thread its own. */
struct name_filter {
    struct os_regex *keep, *drop;
};

/* A NULL or empty pattern is no filter. name_filter_free() is needed even if this fails. */
MUST_USE pk_error *name_filter_init(struct name_filter *filter, const char *keep, const char *drop);
bool name_filter_keeps(const struct name_filter *filter, struct str name);
/* LLVM's line on how many functions a filter left out. */
MUST_USE pk_error *name_filter_report(const pk_env *env, size_t dropped, size_t total);
void name_filter_free(struct name_filter *filter);

#endif
