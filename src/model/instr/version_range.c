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
    if (hash >> 60)
        return false;
    /* Taking 1 from a code of 0, or of over 32, leaves its top bit set. */
    unsigned bits = hash ? 64 - (unsigned)__builtin_clzll(hash) : 0;
    uint64_t ones = UINT64_C(0x041041041041041) & ((UINT64_C(1) << bits) - 1);
    return !((hash - ones) & ones << 5);
}

bool is_rust_name(struct str name)
{
    /* The legacy scheme is C++'s, with a last component of "h" and 16 hex digits. */
    const size_t legacy_suffix = strlen("17h0123456789abcdefE");
    if (name.size > 2 && str_starts_with(name, STR("_R")))
        return name.data[2] && strchr("CINMXY", name.data[2]);
    return name.size > legacy_suffix && str_starts_with(name, STR("_ZN")) &&
           str_ends_with(name, STR("E")) &&
           str_starts_with(str_from(name, name.size - legacy_suffix), STR("17h"));
}

static void add_digest(struct clear_digests *digests, uint64_t hash)
{
    if (digests->count == COUNT_OF(digests->items))
        return;
    for (size_t i = 0; i < digests->count; i++)
        if (digests->items[i] == hash)
            return;
    digests->items[digests->count++] = hash;
}

static void add_digests(struct clear_digests *digests, const struct clear_digests *more)
{
    for (size_t i = 0; i < more->count; i++)
        add_digest(digests, more->items[i]);
}

void version_observe(struct version_evidence *evidence, const struct observed_function *function)
{
    evidence->records = true;
    evidence->bitmaps |= function->bitmap_size != 0;
    evidence->vtables |= function->vtable_sites != 0;
    struct hash_evidence *hashes = &evidence->object;
    hashes->has_rust_name |= function->is_rust;
    if (evidence->flags & PK_INSTR_IR || function->is_rust)
        return;
    if (is_short_hash(function->hash)) {
        hashes->has_short = true;
        return;
    }
    hashes->has_long = true;
    hashes->has_digest_of_one_counter |= function->counter_count == 1;
    hashes->surplus_of_clear += function->hash >> 60 ? -1 : 1;
    if (function->hash >> 60)
        hashes->has_top_bits = true;
    /* A small number was typed by someone, and is no digest. */
    else if (function->hash > UINT32_MAX)
        add_digest(&hashes->digests, function->hash);
}

static void keep_object(struct version_evidence *evidence)
{
    const struct hash_evidence *object = &evidence->object;
    struct hash_evidence *all = &evidence->all;
    evidence->has_v3_object |= object->has_short && object->has_top_bits;
    all->surplus_of_clear += object->surplus_of_clear;
    all->has_long |= object->has_long;
    all->has_top_bits |= object->has_top_bits;
    all->has_rust_name |= object->has_rust_name;
    add_digests(&all->digests, &object->digests);
    evidence->has_clear_object |= object->digests.count && !object->has_top_bits;
}

/*
 * A #[no_mangle] function of Rust has a plain name, so its object must give it away. That has no
 * short hash, and it has a mangled name or, less surely, a digest for a function without branches.
 */
void version_end_object(struct version_evidence *evidence)
{
    const struct hash_evidence *object = &evidence->object;
    bool seems_rust = object->has_top_bits && object->has_digest_of_one_counter;
    if (object->has_short || !(object->has_rust_name || seems_rust))
        keep_object(evidence);
    else if (!object->has_rust_name)
        evidence->has_doubtful_top_bits = true;
    evidence->object = (struct hash_evidence){0};
}

static void confine(struct version_range *range, uint8_t floor, uint8_t ceiling)
{
    version_range_combine(range, &(struct version_range){.floor = floor, .ceiling = ceiling});
}

/* Raw version 10 and text come from clang 19 to 22 alike: only the hashes tell. */
static void judge_by_hashes(struct version_range *range, const struct version_evidence *evidence)
{
    const struct hash_evidence *hashes = &evidence->all;
    /* Top bits in an object with no short hash may still be rustc's. */
    range->is_clang_19_to_21 = evidence->has_v3_object;
    range->may_be_v4 = hashes->has_top_bits ? evidence->has_clear_object : hashes->has_long;
    if (hashes->has_top_bits)
        return;
    range->is_likely_v4 = hashes->digests.count >= DIGESTS_THAT_SUGGEST_V4;
    if (hashes->digests.count == DIGESTS_THAT_PROVE_V4)
        confine(range, HASH_V4, 0);
    if (evidence->format == INSTR_RAW)
        range->digests = hashes->digests;
}

static void place_hashes(struct version_range *range, const struct version_evidence *evidence)
{
    const struct hash_evidence *hashes = &evidence->all;
    bool is_raw = evidence->format == INSTR_RAW;
    if (is_raw && evidence->version == 5) {
        range->native = HASH_V3_COMPLETE;
        range->is_clang_10_to_12 = true;
        confine(range, HASH_V2, HASH_V3_COMPLETE);
        return;
    }
    if (range->native && range->native < HASH_V3_COMPLETE) {
        confine(range, range->native, range->native);
        return;
    }
    if (range->native)
        confine(range, HASH_V3_COMPLETE, 0);
    /*
     * llvm-profdata 22 labels older hashes 13, and top bits give that away. But they may also be
     * those of Rust's plain names, and an indexed file no longer says which object they come from.
     */
    bool label_says_v4 = range->native >= HASH_V4;
    if (hashes->has_top_bits &&
        !(label_says_v4 && (hashes->has_rust_name || hashes->surplus_of_clear >= 0)))
        confine(range, 0, HASH_V4 - 1);
    else if (label_says_v4 && (hashes->has_top_bits ? hashes->digests.count : hashes->has_long))
        confine(range, HASH_V4, 0);
    if (!range->native || (is_raw && evidence->version == 10))
        judge_by_hashes(range, evidence);
}

struct version_range version_conclude(struct version_evidence *evidence)
{
    keep_object(evidence);
    evidence->all.has_top_bits |= evidence->has_doubtful_top_bits && !evidence->has_clear_object;
    struct version_range range = {0};
    uint8_t label = (uint8_t)MAX(evidence->version, OLDEST_WRITTEN);
    if (evidence->format == INSTR_RAW)
        range.native = native_for_raw[evidence->version];
    else if (evidence->format == INSTR_INDEXED && evidence->records)
        range.native = label;
    else if (evidence->format == INSTR_INDEXED)
        range.guess = label;
    else if (evidence->records)
        range.guess = WITH_VTABLES;
    if (!(evidence->flags & PK_INSTR_IR) && evidence->records)
        place_hashes(&range, evidence);
    if (evidence->bitmaps && range.native)
        confine(&range, MIN(range.native, WITH_VTABLES),
                range.native == WITH_BITMAPS ? WITH_BITMAPS : 0);

    if (evidence->vtables || evidence->flags & PK_INSTR_MEMPROF)
        range.needed = WITH_VTABLES;
    else if (evidence->bitmaps)
        range.needed = WITH_BITMAPS;
    else if (evidence->flags & PK_INSTR_TEMPORAL)
        range.needed = WITH_TRACES;
    else if (evidence->flags & PK_INSTR_CONTEXT_SENSITIVE)
        range.needed = HASH_V2;
    /* Of the compilers that write raw version 8, only the one that loads traces makes them. */
    if (evidence->format == INSTR_RAW)
        range.native = MAX(range.native, range.needed);
    return range;
}

/* Reading a name costs a cache miss, so that is left out once it can tell nothing new. */
static bool name_matters(const struct version_evidence *evidence, uint64_t hash)
{
    const struct hash_evidence *hashes = &evidence->object;
    if (evidence->flags & PK_INSTR_IR)
        return false;
    if (hash >> 60)
        return !hashes->has_top_bits || (evidence->version >= HASH_V4 && !hashes->has_rust_name);
    return hashes->digests.count < DIGESTS_THAT_PROVE_V4 && !is_short_hash(hash);
}

struct version_range version_range_of(const pk_instr_profile *profile)
{
    struct version_evidence evidence = {
        .format = profile->format, .version = profile->version, .flags = profile->flags};
    os_read_lock(&profile->dictionary->lock);
    for (size_t i = 0; i < profile->records.count; i++) {
        const struct instr_record *record = &profile->records.items[i];
        bool needs_name = name_matters(&evidence, record->hash);
        version_observe(&evidence,
                        &(struct observed_function){
                            record->hash, record->counter_count, record->bitmap_size,
                            record->site_counts[PK_VALUE_VTABLE],
                            needs_name && is_rust_name(instr_name(profile, record->name))});
    }
    os_read_unlock(&profile->dictionary->lock);
    return version_conclude(&evidence);
}

/* Of two upper bounds, where 0 stands for none. */
static uint8_t tighter(uint8_t a, uint8_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

void version_range_combine(struct version_range *total, const struct version_range *other)
{
    total->native = tighter(total->native, other->native);
    total->ceiling = tighter(total->ceiling, other->ceiling);
    total->guess = MAX(total->guess, other->guess);
    total->floor = MAX(total->floor, other->floor);
    total->needed = MAX(total->needed, other->needed);
    total->is_clang_10_to_12 |= other->is_clang_10_to_12;
    total->is_clang_19_to_21 |= other->is_clang_19_to_21;
    total->may_be_v4 |= other->may_be_v4;
    total->is_likely_v4 |= other->is_likely_v4;
    add_digests(&total->digests, &other->digests);
}

static pk_error *warn_of_mixed_compilers(const pk_env *env, const struct version_range *range,
                                         uint32_t version)
{
    bool is_sure = range->floor > version || (range->ceiling && range->ceiling < version);
    pk_error *warning = error_new(
        PK_NOTICE,
        "the inputs %s from compilers with different front-end hashes or MC/DC bitmaps, and no "
        "indexed version suits them all; with version %u, line coverage is whole, but "
        "-fprofile-instr-use and MC/DC miss some functions of LLVM %s %u",
        is_sure ? "come" : "seem to come", version,
        range->ceiling && range->ceiling < version ? "before" : "from",
        oldest_llvm_for(range->ceiling && range->ceiling < version ? range->ceiling + 1U
                        : is_sure                                  ? range->floor
                                                                   : HASH_V4));
    return warn(env, error_as_loss(error_remedy(warning, "merge each compiler's profiles apart")));
}

static pk_error *choose_for_target(const pk_env *env, const struct version_range *range,
                                   uint32_t target_llvm, uint32_t *version)
{
    if (target_llvm < OLDEST_TARGET_LLVM)
        return error_new(PK_UNSUPPORTED, "LLVM %u is older than the oldest target, %d", target_llvm,
                         OLDEST_TARGET_LLVM);
    uint8_t wanted = version_written_by(target_llvm);
    *version = wanted;
    if (wanted < range->needed)
        return error_remedy(
            error_new(PK_UNSUPPORTED,
                      "the format of LLVM %u has no room for this profile's bitmaps, "
                      "traces, vtables or MemProf data",
                      target_llvm),
            "write for LLVM %u or later", oldest_llvm_for(range->needed));
    if (range->ceiling && range->ceiling < range->floor)
        return warn_of_mixed_compilers(env, range, *version);
    *version = MAX(MAX(range->floor, range->needed), tighter(wanted, range->ceiling));
    if (*version <= wanted)
        return NULL;
    pk_error *warning =
        error_new(PK_NOTICE,
                  "LLVM %u will not load the output: its hashes or bitmaps are those "
                  "of indexed version %u, and an older label would change their meaning",
                  target_llvm, *version);
    return warn(env,
                error_remedy(warning, "use it with LLVM %u or later, or profile again with LLVM %u",
                             oldest_llvm_for(*version), target_llvm));
}

bool version_is_in_doubt(const struct version_range *range)
{
    return range->may_be_v4 && range->native == WITH_VTABLES && !range->ceiling &&
           range->floor < HASH_V4 && range->digests.count &&
           range->digests.count < DIGESTS_THAT_SUGGEST_V4;
}

static pk_error *warn_of_doubt(const pk_env *env, const char *doubt, const char *targets)
{
    return warn(env, error_remedy(error_new(PK_NOTICE, "%s", doubt),
                                  "name your compiler with " SETTING(target_llvm) "=%s", targets));
}

static pk_error *choose_for_producers(const pk_env *env, const struct version_range *range,
                                      uint32_t *version)
{
    /* What writes version 12 may be clang 22, which loads 13. */
    uint8_t loadable = range->native == WITH_VTABLES ? HASH_V4 : range->native;
    uint8_t highest = tighter(loadable, range->ceiling);
    /* With nothing to go by, the profile is empty, and every compiler should load it. */
    uint8_t wanted = range->native ? range->native : MAX(range->guess, OLDEST_WRITTEN);
    wanted = MAX(wanted, range->floor);
    if (range->may_be_v4 && wanted < HASH_V4)
        wanted = HASH_V4;
    if (loadable && loadable < range->needed) {
        *version = MAX(tighter(wanted, range->ceiling), range->needed);
        pk_error *warning =
            error_new(PK_NOTICE,
                      "some inputs come from an LLVM before %u, which will not load the output: "
                      "its format has "
                      "no room for the bitmaps, traces, vtables or MemProf data of the others",
                      oldest_llvm_for(range->needed));
        return warn(env, error_remedy(warning, "merge each compiler's profiles apart"));
    }
    *version = MAX(tighter(wanted, highest), range->needed);

    bool misses_v4 = *version < HASH_V4 && range->may_be_v4 &&
                     (range->is_likely_v4 || !range->is_clang_19_to_21);
    if (*version < range->floor || (range->ceiling && *version > range->ceiling) || misses_v4)
        return warn_of_mixed_compilers(env, range, *version);
    if (range->is_clang_10_to_12)
        return warn_of_doubt(env,
                             "raw version 5 comes from LLVM 10, 11 or 12, and this output suits 12",
                             "10, 11 or 12");
    if (version_is_in_doubt(range))
        return warn_of_doubt(env,
                             "the program is too small to tell clang 22 from 19, 20 or 21; the "
                             "output suits 22, and the older ones will refuse it",
                             "19, 20, 21 or 22");
    return NULL;
}

pk_error *version_choose(const pk_env *env, const struct version_range *range, uint32_t target_llvm,
                         uint32_t *version)
{
    return target_llvm ? choose_for_target(env, range, target_llvm, version)
                       : choose_for_producers(env, range, version);
}
