/* Where each source file's page goes. */
#ifndef OPS_COVERAGE_HTML_PAGE_PATHS_H
#define OPS_COVERAGE_HTML_PAGE_PATHS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/str.h"

/*
 * Sets pages[i] to "coverage/PATH.html", NUL-terminated. No page lies outside "coverage", and no
 * two are equal, even on a file system that ignores case.
 */
MUST_USE pk_error *name_pages(const char *const *paths, size_t count, struct arena *arena,
                              struct str *pages);

#endif
