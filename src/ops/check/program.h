/* What the binaries of a program tell about the functions that a profile names. */
#ifndef OPS_CHECK_PROGRAM_H
#define OPS_CHECK_PROGRAM_H

#include "ops/check/line_alignment.h"
#include "ops/weights/weights.h"

/* The best means that both the profile and a binary have. */
enum match_method {
    MATCH_HASHES,
    MATCH_PROBES,
    MATCH_LINES,
    MATCH_DEBUG_NAMES,
    MATCH_SYMBOLS,
    MATCH_METHODS
};

enum function_flags {
    HAS_HASH = 1,         /* or a probe checksum */
    HAS_CONTEXT_HASH = 2, /* of the context-sensitive pass */
    HAS_LINES = 4,
    HAS_NAME = 8, /* as a symbol or in DWARF, in a binary without hashes or checksums */
    LACKS_START_LINE = 16,
    IS_STATIC_SOMEWHERE = 32, /* some instrumented function is FILE;NAME for this name */
};

/* {0} is empty. Before reading, enter the key of each name of interest in `functions`. */
struct program {
    struct u64_map functions; /* name key -> function_flags. An entry's index is its function id */
    struct u64_map shapes;    /* has shape_key() for each hash or probe checksum */
    struct anchors anchors;

    bool used[MATCH_METHODS];
    bool lacks_start_lines; /* some DWARF is that of -gline-tables-only alone */
    uint32_t hash_kinds;    /* HAS_HASH and HAS_CONTEXT_HASH, of any function */
    uint32_t clang;         /* the newest release that compiled a part of it, or 0 */
};

/* The counters of an IR record must also agree in number. Others give 0 for that. */
static inline uint64_t shape_key(uint32_t function, uint64_t hash, uint32_t counter_count)
{
    return hash_pair(hash, (uint64_t)function << 32 | counter_count);
}

/* A function's id, or NO_INDEX if it is of no interest. */
static inline uint32_t program_find(const struct program *program, uint64_t key)
{
    const struct u64_map *map = &program->functions;
    uint32_t at;
    return HASH_FIND(&map->index, hash_u64(key), at, map->entries.items[at].key == key) ? at
                                                                                        : NO_INDEX;
}

static inline uint32_t program_flags(const struct program *program, uint32_t function)
{
    return function == NO_INDEX ? 0 : (uint32_t)program->functions.entries.items[function].value;
}

/* May run on many threads at once. */
static inline void program_set_flags(struct program *program, uint32_t function, uint32_t flags)
{
    uint64_t *set = function == NO_INDEX ? NULL : &program->functions.entries.items[function].value;
    if (set && ~__atomic_load_n(set, __ATOMIC_RELAXED) & flags)
        __atomic_fetch_or(set, flags, __ATOMIC_RELAXED);
}

/* Adds one executable or shared library. */
MUST_USE pk_error *program_read(const pk_env *env, const char *path, const struct weights *profile,
                                struct program *program);
/* Fails if the binary's hashes are the front end's and the profile's are IR's, or the reverse. */
MUST_USE pk_error *program_require_kind(const char *path, const struct weights *profile);
void program_free(struct program *program);

#endif
