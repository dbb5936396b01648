/* Finding programs and profiles by their content, in files and beneath directories. */
#ifndef OPS_COV_REPORT_LOAD_INPUTS_H
#define OPS_COV_REPORT_LOAD_INPUTS_H

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/str.h"
#include "base/u64_map.h"

struct found_file {
    const char *path;
    uint64_t identity; /* the same for all names of the file */
    uint64_t modified;
    struct str build_id; /* of a program; empty if it has none */
    bool is_named;       /* it was given, and not found in a directory */
    bool is_raw;         /* of a profile */
};

typedef VEC(struct found_file) found_files;

/* {0} is empty. No file is listed twice. */
struct inputs {
    found_files programs, profiles;
    size_t empty_profiles; /* .profraw files without content */
    struct u64_map seen;   /* the identities of the listed files, and of searched directories */
    struct arena arena;
};

void inputs_free(struct inputs *inputs);

enum wanted { PROGRAMS = 1, PROFILES = 2 };

/* Adds a file, which must be a program or a coverage profile, or what a directory has of `wanted`.
 */
MUST_USE pk_error *inputs_add(const pk_env *env, struct inputs *inputs, const char *path,
                              unsigned wanted);
/* Adds a file if it is an instrumented program, or those beneath a directory. It need not exist. */
MUST_USE pk_error *inputs_search(const pk_env *env, struct inputs *inputs, const char *path);

#endif
