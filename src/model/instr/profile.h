/* An instrumentation profile in memory: one input as it was read, or the result of a merge. */
#ifndef MODEL_INSTR_PROFILE_H
#define MODEL_INSTR_PROFILE_H

#include "base/dictionary.h"
#include "model/instr/version_range.h"
#include "model/summary.h"
#include "profkit/instr.h"

/* A site stores its number of values in one byte. */
enum { MAX_SITE_VALUES = 255 };

#define INSTR_ALL_FLAGS                                                                            \
    (PK_INSTR_LOOP_ENTRIES | PK_INSTR_IR | PK_INSTR_CONTEXT_SENSITIVE | PK_INSTR_ENTRY_FIRST |     \
     PK_INSTR_BYTE_COVERAGE | PK_INSTR_ENTRY_ONLY | PK_INSTR_MEMPROF | PK_INSTR_TEMPORAL)

/* In a first counter: the function has no counts, only this verdict from a sample profile. */
#define PSEUDO_COUNT_HOT UINT64_MAX
#define PSEUDO_COUNT_WARM (UINT64_MAX - 1)

struct instr_record {
    uint64_t hash;
    uint64_t *counters; /* at least one */
    uint8_t *bitmap;
    pk_value *values; /* by kind, then site */
    name_id name;
    uint32_t counter_count, bitmap_size, value_count;
    uint32_t site_counts[PK_VALUE_KINDS];
};

/* Functions in the order of their first call in one run. */
struct instr_trace {
    uint64_t weight;
    uint64_t *keys;
    size_t count;
};

/*
 * The names of the records that pk_instr_add() appended, which are the last ones. They are not in
 * the dictionary: the merge that any use of them starts with hashes them far faster, many at a
 * time.
 */
struct added_names {
    VEC(struct str) texts;
    struct os_mutex lock;
    struct u64_map by_key; /* of the first `hashed`, for pk_instr_name_of() */
    size_t hashed;
};

struct pk_instr_profile {
    struct dictionary *dictionary; /* may hold more names than the records use */
    VEC(struct instr_record) records;
    struct added_names *added; /* or NULL */
    /*
     * One record per function; by name, then by arrival; each site sorted and cut. Writers need it.
     */
    bool is_merged;
    uint64_t flags;
    enum instr_format format;
    uint64_t version; /* of that format */
    struct version_range versions;
    VEC(pk_bytes) binary_ids;
    VEC(name_id) vtable_names;
    VEC(struct instr_trace) traces;
    uint64_t traces_seen;    /* more than traces.count if they are a sample */
    struct memprof *memprof; /* or NULL */
    struct arena arena;      /* all that the above point to */
};

/* Frees all but the dictionary and the storage that the next input can reuse. */
void instr_profile_reset(pk_instr_profile *profile);
/* An empty profile on an existing dictionary. */
MUST_USE pk_error *instr_profile_new(struct dictionary *dictionary, pk_instr_profile **profile);

/* For SCOPED. */
static inline void instr_profile_release(pk_instr_profile **profile)
{
    pk_instr_free(*profile);
}

static inline struct str instr_name(const pk_instr_profile *profile, name_id name)
{
    return names_text(&profile->dictionary->names, name);
}

static inline size_t instr_added_count(const pk_instr_profile *profile)
{
    return profile->added ? profile->added->texts.count : 0;
}

/* Empty if the dictionary has no name with this key. */
struct str instr_name_of_key(const pk_instr_profile *profile, uint64_t key);

/* In a merged profile, the records of one name follow each other. */
static inline bool instr_starts_name(const struct instr_record *records, size_t index)
{
    return !index || records[index].name != records[index - 1].name;
}

static inline bool instr_is_pseudo(const struct instr_record *record)
{
    return record->counters[0] > PK_INSTR_MAX_COUNT;
}

/* Context-sensitive records are marked in their hash. */
static inline bool instr_has_context_bit(const struct instr_record *record)
{
    return record->hash >> 60 & 1;
}

static inline bool instr_value_is_name(uint32_t kind)
{
    return kind != PK_VALUE_MEMOP_SIZE;
}

struct site_values {
    pk_value *items;
    size_t count;
};

struct site_values instr_site(const struct instr_record *record, uint32_t kind, uint32_t site);
/* Whether any counter or bit is set. */
bool instr_has_run(const struct instr_record *record);
/* The saturating sum of the counters; 0 for a pseudo record. */
uint64_t instr_record_total(const struct instr_record *record);
void instr_summary_add(struct summary_builder *builder, const struct instr_record *record);
/*
 * The summary that an indexed file stores: of the records with the context bit, or of the others.
 */
MUST_USE pk_error *instr_summarize(const pk_env *env, const pk_instr_profile *profile,
                                   bool context_bit, pk_summary *summary);

/*
 * Whether counters under these flags mean the same. Context-sensitive and temporal data mix with
 * any.
 */
static inline bool instr_kinds_mix(uint64_t a, uint64_t b)
{
    return !((a ^ b) & INSTR_ALL_FLAGS &
             ~(PK_INSTR_CONTEXT_SENSITIVE | PK_INSTR_MEMPROF | PK_INSTR_TEMPORAL));
}

const char *instr_format_name(enum instr_format format);
/* Such as "front-end" or "IR, entry first"; a static string. */
const char *instr_kind_name(uint64_t flags);

#endif
