/* Following renamed C++ symbols, as clang's -fprofile-remapping-file does. Include <profkit.h>. */
#ifndef PROFKIT_REMAP_H
#define PROFKIT_REMAP_H

#include "core.h"

/*
 * Rules that declare fragments of Itanium-mangled names equivalent. It is immutable, so any number
 * of threads and readers may share it. Matching a name takes up to 256 KiB of stack.
 */
typedef struct pk_remapper pk_remapper;

/*
 * Reads "name|type|encoding FRAGMENT FRAGMENT" lines and keeps nothing of the input.
 * The caller frees *remapper with pk_remapper_free(), which accepts NULL.
 */
PK_API pk_error *pk_remapper_open(const pk_input *rules, pk_remapper **remapper);
PK_API void pk_remapper_free(pk_remapper *remapper);

/* Whether two symbols mean the same under the rules. Allocates nothing. */
PK_API bool pk_remapper_equivalent(const pk_remapper *remapper, const char *first,
                                   const char *second);

#endif
