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

typedef struct pk_remap_options {
    size_t size;
    uint32_t target_llvm; /* as when a profile is written */
    bool list_renames;    /* write "OLD NEW" lines for pk_name_map_read() instead of the profile */
    bool reserved[3];
} pk_remap_options;

/* What became of the names in a profile. */
typedef struct pk_remap_report {
    uint64_t unchanged; /* they are among the symbols */
    uint64_t renamed;
    uint64_t unmatched; /* no symbol is equivalent, so they stay as they are */
} pk_remap_report;

/*
 * Rewrites a profile of either kind, giving each function, inlined callee and call target the name
 * of the equivalent one among `symbols`, which has a symbol or a line of nm's output on each line.
 * Appends to an output, which the caller commits. `report` may be NULL. Nothing is kept, and calls
 * with different outputs may run at once.
 */
PK_API pk_error *pk_remap_profile(const pk_env *env, const pk_remapper *remapper,
                                  const pk_input *profile, const pk_input *symbols,
                                  const pk_remap_options *options, pk_output *output,
                                  pk_remap_report *report);

#endif
