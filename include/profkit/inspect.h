/*
 * Is a profile sound, what changed, and where is the weight? Include <profkit.h>.
 *
 * Each call takes either kind of profile and appends to an output that the caller commits. Inputs
 * are opened more than once, so a pipe must come from a pk_inputs. Nothing is kept after a call,
 * and calls with different outputs may run at once.
 */
#ifndef PROFKIT_INSPECT_H
#define PROFKIT_INSPECT_H

#include "core.h"

/* A threshold in percent. Unless it is set, the default applies. */
typedef struct pk_threshold {
    double percent;
    bool is_set;
} pk_threshold;

typedef struct pk_check_options {
    size_t size;
    const char *binary;       /* the program that the profile is meant for, or NULL */
    const pk_input *baseline; /* an earlier profile of the same kind, or NULL */
    uint64_t max_count;       /* a larger count is absurd; 0 means 2^56 */
    pk_threshold min_applied; /* of the weight, applying to the binaries: 95 */
    pk_threshold min_total;   /* of the baseline's total count: 50 */
    pk_threshold min_covered; /* of the baseline's number of functions that ran: 75 */
    uint32_t target_llvm;     /* this clang must be able to load the file; 0: any */
    uint32_t top;             /* name at most this many gone or changed functions; 0: all */
    bool json;
    bool reserved_before[7];
    /* The program's shared libraries, or its build for the other pass of a context-sensitive
     * profile. */
    const char *const *more_binaries;
    size_t more_binary_count;
    bool reserved[8];
} pk_check_options;

/*
 * Writes the result of each check, and sets *sound if all passed. A profile that cannot be read is
 * unsound. A binary or baseline that cannot be read is an error, and so is a threshold that is set
 * without the binary or baseline that it is for.
 */
PK_API pk_error *pk_check(const pk_env *env, const pk_input *profile,
                          const pk_check_options *options, pk_output *output, bool *sound);

typedef struct pk_diff_options {
    size_t size;
    uint32_t top; /* at most this many functions for each kind of change; 0: all */
    bool json;
    bool reserved[3];
} pk_diff_options;

/* Ranks the functions that changed their code or became hotter, colder, new or gone. */
PK_API pk_error *pk_diff(const pk_env *env, const pk_input *before, const pk_input *after,
                         const pk_diff_options *options, pk_output *output);

typedef struct pk_report_options {
    size_t size;
    const pk_input *baseline; /* an earlier profile of the same kind, or NULL */
    bool json;                /* the page's data instead of the page */
    bool reserved[7];
} pk_report_options;

/* Writes one HTML page that needs nothing else, and that is under 5 MB for any profile. */
PK_API pk_error *pk_report(const pk_env *env, const pk_input *profile,
                           const pk_report_options *options, pk_output *output);

#endif
