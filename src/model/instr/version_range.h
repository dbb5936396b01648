/*
 * Which indexed versions keep a profile's meaning. The version is more than a layout: clang picks
 * its front-end hash function by it, and llvm-cov the meaning of MC/DC bitmaps.
 */
#ifndef MODEL_INSTR_VERSION_RANGE_H
#define MODEL_INSTR_VERSION_RANGE_H

#include "base/error.h"

enum { NEWEST_INDEXED_VERSION = 14, OLDEST_TARGET_LLVM = 4 };

/* All but `hashes_unsure` are indexed versions. {0} says nothing. */
struct version_range {
    uint8_t native;     /* what the compiler that made the profile loads; 0 if unknown */
    uint8_t guess;      /* what the hashes suggest, if it is unknown */
    uint8_t floor;      /* below this, hashes or bitmaps change their meaning */
    uint8_t ceiling;    /* and above this; 0 if none */
    uint8_t needed;     /* below this, the format has no room for some of the data */
    bool hashes_unsure; /* front-end hashes of clang 10, 11 or 12, which nothing tells apart */
};

enum instr_format { INSTR_BUILT, INSTR_RAW, INSTR_INDEXED, INSTR_TEXT };

/* So many V3 hashes all lack their top four bits once in 16^8 profiles. */
enum { HASHES_THAT_PROVE_V4 = 8 };

/* What one input shows of its compiler. Start with the first three set, and observe each record. */
struct version_evidence {
    enum instr_format format;
    uint64_t version, flags;
    bool records, top_bits, long_hash, bitmaps, vtables;
    size_t digests;
    uint64_t seen[HASHES_THAT_PROVE_V4];
};

void version_observe(struct version_evidence *evidence, uint64_t hash, uint32_t bitmap_size,
                     uint32_t vtable_sites);
struct version_range version_conclude(const struct version_evidence *evidence);

struct pk_instr_profile;

/* Both, for a profile as it was read. */
struct version_range version_range_of(const struct pk_instr_profile *profile);
void version_range_combine(struct version_range *total, struct version_range other);
/* The version to write, for a target LLVM or, with 0, for the inputs' compiler. May warn. */
MUST_USE pk_error *version_choose(const pk_env *env, struct version_range versions,
                                  uint32_t target_llvm, uint32_t *version);

/* The oldest LLVM that loads an indexed version. */
uint32_t oldest_llvm_for(uint32_t indexed_version);

#endif
