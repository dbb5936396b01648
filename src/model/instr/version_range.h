/*
 * Which indexed version to write. The version is more than a layout:
 *
 * - A compiler refuses any version newer than its own, so the oldest producer sets an upper bound.
 * - clang picks its front-end hash function by the version (PGOHashVersion in CodeGenPGO.cpp), and
 *   silently ignores each function whose hash then differs. llvm-cov likewise picks the meaning of
 *   MC/DC bitmaps by it.
 * - Old versions have no room for traces, bitmaps, vtables or MemProf data.
 *
 * Each input narrows a range of versions, and the ranges combine in any order.
 *
 * The hard case is raw version 10, which clang 19 to 22 all write. Clang 22 needs indexed version
 * 13, which the others refuse, and only the hashes tell them apart. A function with up to ten
 * statements has a short hash, which is the same for all. A longer one has an MD5 digest, whose top
 * four bits clang 22 clears. So one digest with top bits proves an older clang, while k digests
 * without them are wrong about clang 22 once in 16^k. rustc's hashes say nothing about clang.
 */
#ifndef MODEL_INSTR_VERSION_RANGE_H
#define MODEL_INSTR_VERSION_RANGE_H

#include "base/error.h"
#include "base/str.h"

enum { NEWEST_INDEXED_VERSION = 14, OLDEST_TARGET_LLVM = 4 };

/* So many digests without their top bits make clang 22 likely, and certain. */
enum { DIGESTS_THAT_SUGGEST_V4 = 3, DIGESTS_THAT_PROVE_V4 = 8 };

/* The first few distinct digests that lack their top four bits. */
struct clear_digests {
    uint64_t items[DIGESTS_THAT_PROVE_V4];
    uint8_t count;
};

/* {0} says nothing. */
struct version_range {
    uint8_t native;         /* what the oldest producer's own llvm-profdata writes; 0 if unknown */
    uint8_t guess;          /* what to write if no producer is known */
    uint8_t floor;          /* below this, hashes or bitmaps change their meaning */
    uint8_t ceiling;        /* and above this; 0 if none */
    uint8_t needed;         /* below this, the format has no room for some of the data */
    bool is_clang_10_to_12; /* their front-end hashes differ, and nothing tells which it is */
    bool is_clang_19_to_21; /* beyond doubt, for at least one input */
    bool may_be_v4, is_likely_v4; /* some hashes look like clang 22's */
    struct clear_digests digests; /* of raw inputs */
};

enum instr_format { INSTR_BUILT, INSTR_RAW, INSTR_INDEXED, INSTR_TEXT };

/* What the front-end hashes of some functions look like. */
struct hash_evidence {
    bool has_short, has_long, has_top_bits;
    bool has_rust_name, has_digest_of_one_counter;
    int64_t surplus_of_clear; /* long hashes without top bits, less those with */
    struct clear_digests digests;
};

/* What one input shows of its compiler. Start with the first three set, and observe each record. */
struct version_evidence {
    enum instr_format format;
    uint64_t version, flags;
    bool records, bitmaps, vtables;
    struct hash_evidence object; /* since the last version_end_object() */
    struct hash_evidence all;
    bool has_v3_object;         /* one with top bits and short hashes, which is surely clang's */
    bool has_clear_object;      /* one with digests, none of which has top bits */
    bool has_doubtful_top_bits; /* in an object that may be rustc's */
};

struct observed_function {
    uint64_t hash;
    uint32_t counter_count, bitmap_size, vtable_sites;
    bool is_rust;
};

/* Whether rustc mangled the name, in either of its schemes. */
bool is_rust_name(struct str name);

void version_observe(struct version_evidence *evidence, const struct observed_function *function);
/* Says that the functions since the last call were those of one object file, where that is known.
 */
void version_end_object(struct version_evidence *evidence);
struct version_range version_conclude(struct version_evidence *evidence);

struct pk_instr_profile;

/* Observes and concludes, for a profile as it was read. */
struct version_range version_range_of(const struct pk_instr_profile *profile);
void version_range_combine(struct version_range *total, const struct version_range *other);
/* Whether so few hashes speak for clang 22 that they may well be those of clang 19 to 21. */
bool version_is_in_doubt(const struct version_range *range);
/* The version to write, for a target LLVM or, with 0, for the inputs' compilers. May warn. */
MUST_USE pk_error *version_choose(const pk_env *env, const struct version_range *range,
                                  uint32_t target_llvm, uint32_t *version);

/* The oldest LLVM that loads an indexed version. */
uint32_t oldest_llvm_for(uint32_t indexed_version);

#endif
