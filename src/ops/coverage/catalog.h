/*
 * The distinct function records of many programs, still encoded.
 *
 * The test programs of one project repeat most of each other's records, and the instances of a
 * template repeat one body. So each core reads one program's sections and takes a 64-bit digest of
 * each body, and only what is new is copied before the sections are dropped. Memory then grows with
 * the code, and not with the number of programs.
 */
#ifndef OPS_COVERAGE_CATALOG_H
#define OPS_COVERAGE_CATALOG_H

#include "base/u64_map.h"
#include "formats/coverage/body.h"
#include "os/thread.h"

struct catalog_body {
    uint64_t digest;
    struct encoded_body encoded;
    const struct cov_body *decoded;                /* or NULL */
    const char *fault;                             /* why it could not be decoded, or NULL */
    const uint32_t *chosen_files;                  /* those that its scopes are in, each once */
    uint32_t chosen_file_count, first_chosen_file; /* most have only the one */
    uint32_t file;                                 /* that of the main scope, or NO_INDEX */
    bool is_never_entered, has_trouble;
};

struct catalog_record {
    uint64_t key, hash, digest;
    uint32_t body;
    uint32_t program, latest_program; /* the first and the last that have it */
};

/* A translation unit's paths, as indices into the map's. */
struct unit_paths {
    uint64_t key;
    uint64_t built; /* when the newest program that has it was written */
    size_t count;
    uint32_t ids[];
};

/* Start as {.map = map}. The map gets the programs, the paths and the chunks of names. */
struct catalog {
    struct cov_map *map;
    const char *compilation_dir; /* or NULL */
    bool has_mapping;
    VEC(struct catalog_record) records; /* in order of arrival */
    VEC(struct catalog_body) bodies;
    VEC(struct unit_paths *) units;

    struct hash_index record_index, body_index, unit_index, path_index;
    struct u64_map known_chunks;
    struct os_mutex paths_lock; /* of units, the map's paths, their indices and paths_arena */
    struct arena arena, paths_arena;
};

void catalog_free(struct catalog *catalog);

/* There are no architectures, or one for all programs, or one for each. */
MUST_USE pk_error *catalog_add(const pk_env *env, struct catalog *catalog, const pk_input *programs,
                               size_t count, const char *const *architectures,
                               size_t architecture_count);

/* Makes the map's files from the paths that bodies use. */
MUST_USE pk_error *catalog_make_files(struct catalog *catalog, const pk_coverage_options *options);
/* Then decodes the bodies that the chosen files need, and makes the map's functions. */
MUST_USE pk_error *catalog_make_functions(const pk_env *env, struct catalog *catalog);

#endif
