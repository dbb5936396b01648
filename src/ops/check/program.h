/* What a binary tells about the functions that a profile may name. */
#ifndef OPS_CHECK_PROGRAM_H
#define OPS_CHECK_PROGRAM_H

#include "ops/weights/weights.h"

/* The best means that both the profile and the binary have. */
enum match_method { MATCH_HASHES, MATCH_PROBES, MATCH_LINES, MATCH_DEBUG_NAMES, MATCH_SYMBOLS };

/* {0} is empty. */
struct program {
    enum match_method method;
    /* Name key -> whether it has any traits. */
    struct u64_map functions;
    /* trait_key() of a function's hash, probe checksum, or each line offset that has code. */
    struct u64_map traits;
};

static inline uint64_t trait_key(uint64_t name_key, uint64_t trait)
{
    return hash_pair(name_key, trait);
}

/* A compiler ignores a record whose hash or number of counters differs. */
static inline uint64_t shape_trait(uint64_t hash, uint32_t counter_count)
{
    return hash_pair(hash, counter_count);
}

MUST_USE pk_error *program_read(const pk_env *env, const char *path, const struct weights *profile,
                                struct program *program);
void program_free(struct program *program);

#endif
