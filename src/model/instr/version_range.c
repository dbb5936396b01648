#include "model/instr/version_range.h"

#include "model/instr/profile.h"

enum {
    OLDEST_WRITTEN = 4,   /* the first with a summary; its hashes are those of 1 to 3 */
    HASH_V2 = 5,          /* also the first with context-sensitive records */
    HASH_V3_COMPLETE = 7, /* V3, with counters for && and || */
    WITH_TRACES = 10,
    WITH_BITMAPS = 11, /* in the meaning that only LLVM 18 has */
    WITH_VTABLES = 12, /* and bitmaps in today's meaning */
    HASH_V4 = 13,      /* V3 without its top four bits */
};

static const struct {
    uint8_t llvm, version;
} first_writers[] = {{4, 4},   {6, 5},   {11, 6},  {12, 7},  {15, 8}, {16, 9},
                     {17, 10}, {18, 11}, {19, 12}, {22, 13}, {23, 14}};

static const uint8_t native_for_raw[] = {[4] = 5, [5] = 5,  [6] = 7,   [7] = 7,
                                         [8] = 7, [9] = 11, [10] = 12, [11] = 13};

uint32_t oldest_llvm_for(uint32_t indexed_version)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(first_writers) && first_writers[i].version < indexed_version)
        i++;
    return first_writers[i].llvm;
}

static uint8_t version_written_by(uint32_t llvm)
{
    size_t i = COUNT_OF(first_writers) - 1;
    while (i && first_writers[i].llvm > llvm)
        i--;
    return first_writers[i].version;
}

/* Up to ten statement codes of 6 bits, each from 1 to 32. It is the same in V3 and V4. */
static bool is_short_hash(uint64_t hash)
{
    for (; hash; hash >>= 6)
        if ((hash & 63) - 1 >= 32)
            return false;
    return true;
}

static inline void note_hash(struct version_evidence *evidence, uint64_t hash)
{
    evidence->top_bits |= hash >> 60 != 0;
    if (evidence->top_bits || evidence->digests == HASHES_THAT_PROVE_V4 || is_short_hash(hash))
        return;
    evidence->long_hash = true;
    for (size_t i = 0; i < evidence->digests; i++)
        if (evidence->seen[i] == hash)
            return;
    /* A small number was typed by someone, and is no digest. */
    if (hash > UINT32_MAX)
        evidence->seen[evidence->digests++] = hash;
}

static void confine(struct version_range *versions, uint8_t floor, uint8_t ceiling)
{
    version_range_combine(versions, (struct version_range){.floor = floor, .ceiling = ceiling});
}

static void place_hashes(struct version_range *versions, const struct version_evidence *evidence)
{
    uint8_t native = versions->native;
    bool is_raw = evidence->format == INSTR_RAW;
    if (is_raw && evidence->version == 5) {
        confine(versions, HASH_V2, HASH_V3_COMPLETE);
        versions->native = HASH_V3_COMPLETE;
        versions->hashes_unsure = true;
    } else if (native && native < HASH_V3_COMPLETE) {
        confine(versions, native, native);
    } else if (evidence->top_bits) {
        confine(versions, native ? HASH_V3_COMPLETE : 0, HASH_V4 - 1);
    } else if (!evidence->long_hash) {
        confine(versions, native ? HASH_V3_COMPLETE : 0, 0);
    } else if (native >= HASH_V4) {
        confine(versions, HASH_V4, 0);
    } else if (native && !(is_raw && evidence->version == 10)) {
        confine(versions, HASH_V3_COMPLETE, 0);
    } else {
        /* Raw version 10 and text come from clang 19 to 22 alike: only the hashes tell. */
        *(native ? &versions->native : &versions->guess) = HASH_V4;
        uint8_t otherwise = native ? HASH_V3_COMPLETE : 0;
        confine(versions, evidence->digests == HASHES_THAT_PROVE_V4 ? HASH_V4 : otherwise, 0);
    }
}

void version_observe(struct version_evidence *evidence, uint64_t hash, uint32_t bitmap_size,
                     uint32_t vtable_sites)
{
    evidence->records = true;
    evidence->bitmaps |= bitmap_size != 0;
    evidence->vtables |= vtable_sites != 0;
    if (!(evidence->flags & PK_INSTR_IR))
        note_hash(evidence, hash);
}

struct version_range version_conclude(const struct version_evidence *evidence)
{
    struct version_range versions = {0};
    if (evidence->format == INSTR_RAW)
        versions.native = native_for_raw[evidence->version];
    else if (evidence->format == INSTR_INDEXED && evidence->records)
        versions.native = (uint8_t)MAX(evidence->version, OLDEST_WRITTEN);
    else if (evidence->format == INSTR_INDEXED)
        versions.guess = (uint8_t)MAX(evidence->version, OLDEST_WRITTEN);
    if (!(evidence->flags & PK_INSTR_IR) && evidence->records)
        place_hashes(&versions, evidence);
    if (evidence->bitmaps && versions.native)
        confine(&versions, MIN(versions.native, WITH_VTABLES),
                versions.native == WITH_BITMAPS ? WITH_BITMAPS : 0);

    if (evidence->vtables || evidence->flags & PK_INSTR_MEMPROF)
        versions.needed = WITH_VTABLES;
    else if (evidence->bitmaps)
        versions.needed = WITH_BITMAPS;
    else if (evidence->flags & PK_INSTR_TEMPORAL)
        versions.needed = WITH_TRACES;
    else if (evidence->flags & PK_INSTR_CONTEXT_SENSITIVE)
        versions.needed = HASH_V2;
    return versions;
}

struct version_range version_range_of(const pk_instr_profile *profile)
{
    struct version_evidence evidence = {
        .format = profile->format, .version = profile->version, .flags = profile->flags};
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        version_observe(&evidence, record->hash, record->bitmap_size,
                        record->site_counts[PK_VALUE_VTABLE]);
    }
    return version_conclude(&evidence);
}

void version_range_combine(struct version_range *total, struct version_range other)
{
    total->native = MAX(total->native, other.native);
    total->guess = MAX(total->guess, other.guess);
    total->floor = MAX(total->floor, other.floor);
    total->needed = MAX(total->needed, other.needed);
    if (other.ceiling && (!total->ceiling || other.ceiling < total->ceiling))
        total->ceiling = other.ceiling;
    total->hashes_unsure |= other.hashes_unsure;
}

static pk_error *warn_of_mixed_compilers(const pk_env *env, struct version_range versions,
                                         uint32_t version)
{
    pk_error *warning =
        error_new(PK_NOTICE,
                  "the inputs come from compilers with different front-end hashes or MC/DC bitmaps "
                  "(LLVM %u or later, and one "
                  "before %u); with indexed version %u, line coverage is whole but -fprofile-use "
                  "and MC/DC suit only one of them",
                  oldest_llvm_for(versions.floor), oldest_llvm_for(versions.ceiling + 1U), version);
    return warn(env, error_remedy(warning, "merge each compiler's profiles apart"));
}

pk_error *version_choose(const pk_env *env, struct version_range versions, uint32_t target_llvm,
                         uint32_t *version)
{
    if (target_llvm && target_llvm < OLDEST_TARGET_LLVM)
        return error_new(PK_UNSUPPORTED, "LLVM %u is older than the oldest target, %d", target_llvm,
                         OLDEST_TARGET_LLVM);
    uint32_t wanted = versions.native ? versions.native : versions.guess;
    if (target_llvm)
        wanted = version_written_by(target_llvm);
    else
        wanted = MAX(wanted ? wanted : WITH_VTABLES, versions.needed);
    if (wanted < versions.needed)
        return error_remedy(
            error_new(PK_UNSUPPORTED,
                      "the format of LLVM %u has no room for this profile's bitmaps, "
                      "traces, vtables or MemProf data",
                      target_llvm),
            "write for LLVM %u or later", oldest_llvm_for(versions.needed));

    if (versions.ceiling && versions.ceiling < versions.floor) {
        /* Every compiler involved loads the lower version, unless it has no room for the data. */
        *version =
            target_llvm || versions.needed > versions.ceiling || versions.ceiling < WITH_VTABLES
                ? wanted
                : versions.ceiling;
        return warn_of_mixed_compilers(env, versions, *version);
    }
    *version = MAX(MAX(versions.floor, versions.needed),
                   versions.ceiling ? MIN(wanted, versions.ceiling) : wanted);
    if (target_llvm && *version > wanted)
        return warn(env,
                    error_remedy(error_new(PK_NOTICE,
                                           "LLVM %u will not load the output: its hashes or "
                                           "bitmaps are those of indexed version %u, and an older "
                                           "label would change their meaning",
                                           target_llvm, *version),
                                 "use it with LLVM %u or later, or profile again with LLVM %u",
                                 oldest_llvm_for(*version), target_llvm));
    if (!target_llvm && versions.hashes_unsure)
        return warn(
            env,
            error_remedy(
                error_new(PK_NOTICE,
                          "raw version 5 comes from LLVM 10, 11 or 12, and this output suits 12"),
                "for the others, pass --target-llvm=10 or 11"));
    return NULL;
}
