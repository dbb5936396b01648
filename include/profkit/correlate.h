/* Finding the names of raw profiles that hold only counters. Include <profkit.h>. */
#ifndef PROFKIT_CORRELATE_H
#define PROFKIT_CORRELATE_H

#include "core.h"

/* Where the compiler's -profile-correlate put the functions' names and hashes. */
typedef enum pk_correlation_kind {
    PK_CORRELATE_ANY, /* as the raw profile says */
    PK_CORRELATE_DEBUG_INFO,
    PK_CORRELATE_BINARY,
} pk_correlation_kind;

typedef struct pk_correlator_options {
    size_t size;
    const char *const *debug_info_files; /* programs or their separate debug files */
    size_t debug_info_file_count;
    const char *const *binary_files; /* programs that still have their profile sections */
    size_t binary_file_count;
    const char *const *directories; /* searched for .build-id/ab/cdef.debug */
    size_t directory_count;
    pk_correlation_kind kind; /* of the files that are found by build id */
    uint32_t max_warnings;    /* for each file; 0 is no limit */
    bool debuginfod; /* then ask the servers in $DEBUGINFOD_URLS; else no network is used */
    bool reserved[7];
} pk_correlator_options;

/* Matches raw profiles to programs by build id. Any number of merges may use one at once. */
typedef struct pk_correlator pk_correlator;

/*
 * Reads the named files now, and copies the options. The caller frees *correlator with
 * pk_correlator_free(), which accepts NULL, after the merges that use it.
 */
PK_API pk_error *pk_correlator_new(const pk_env *env, const pk_correlator_options *options,
                                   pk_correlator **correlator);
PK_API void pk_correlator_free(pk_correlator *correlator);

typedef struct pk_debug_info_show_options {
    size_t size;
    uint32_t max_warnings; /* 0 is no limit */
    bool yaml;             /* describe each function, in place of all else */
    bool names, counters_size;
    bool reserved[1];
} pk_debug_info_show_options;

/* Appends to `output` what the debug info of a program says about its counters. */
PK_API pk_error *pk_debug_info_show(const pk_env *env, const char *path,
                                    const pk_debug_info_show_options *options, pk_output *output);

#endif
