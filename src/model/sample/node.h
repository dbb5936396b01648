/* The samples of one function: a tree of flat sorted arrays, which makes a merge a linear zip. */
#ifndef MODEL_SAMPLE_NODE_H
#define MODEL_SAMPLE_NODE_H

#include "base/names.h"
#include "profkit/sample.h"

/* line offset << 32 | discriminator, so that locations order as numbers. */
typedef uint64_t sample_loc;

/* LLVM's binary readers refuse a larger offset. */
enum { SAMPLE_MAX_LINE = 0xffff };

static inline sample_loc sample_loc_of(uint32_t line, uint32_t discriminator)
{
    return (uint64_t)line << 32 | discriminator;
}

static inline uint32_t sample_loc_line(sample_loc loc)
{
    return (uint32_t)(loc >> 32);
}

static inline uint32_t sample_loc_discriminator(sample_loc loc)
{
    return (uint32_t)loc;
}

static inline sample_loc sample_loc_from_public(pk_sample_location location)
{
    return sample_loc_of(location.line, location.discriminator);
}

static inline pk_sample_location sample_loc_to_public(sample_loc loc)
{
    return (pk_sample_location){sample_loc_line(loc), sample_loc_discriminator(loc)};
}

struct sample_record {
    sample_loc loc;
    uint64_t count;
    name_id name; /* 0 for a line */
    pk_sample_record_kind kind;
};

typedef VEC(struct sample_record) sample_records;

/*
 * In a tidy node, records rise by (loc, kind, name), inlinees rise by (site, name) and are tidy,
 * and neither repeats. A location that has calls always has a line too. Trees are at most
 * PK_SAMPLE_MAX_DEPTH deep, so walks may recurse.
 */
struct pk_sample_node {
    sample_loc site; /* in the parent; 0 at the top */
    uint64_t total, head, checksum;
    struct sample_record *records;
    pk_sample_node *inlinees;
    uint32_t record_count, inlinee_count;
    name_id name;
    uint32_t attributes; /* pk_sample_attribute */
};

enum sample_function_flag {
    SAMPLE_OVERFLOWED = 1,
    SAMPLE_CONFLICTED = 2, /* samples with another checksum were left out */
    SAMPLE_NO_MEMORY = 4,
    SAMPLE_IS_FLAT = 8,       /* a split layout set the function apart */
    SAMPLE_HAS_CHECKSUM = 16, /* text gave one, even if 0 */
    SAMPLE_ADVISES = 32,      /* text said that a node should be inlined */
};

/* A look-up in a hash table costs about as much as this many steps of a zip. */
enum { SAMPLE_STEPS_PER_LOOKUP = 16 };

/* One thread's memory for trees, and the flags raised since sample_take_flags() last ran. */
struct sample_work {
    struct arena arena;
    int64_t excess_steps; /* that zips took beyond what hash look-ups would have cost */
    uint32_t flags;
};

/* Moves the flags into *flags. Fails if memory ran out, which leaves the trees incomplete. */
static inline MUST_USE pk_error *sample_take_flags(struct sample_work *work, uint32_t *flags)
{
    uint32_t taken = work->flags;
    work->flags = 0;
    *flags |= taken;
    return taken & SAMPLE_NO_MEMORY ? error_no_memory() : NULL;
}

/* *sum += count * weight, saturating. */
static inline void sample_count_add(struct sample_work *work, uint64_t *sum, uint64_t count,
                                    uint64_t weight)
{
    if (UNLIKELY(__builtin_mul_overflow(count, weight, &count) ||
                 __builtin_add_overflow(*sum, count, sum))) {
        *sum = UINT64_MAX;
        work->flags |= SAMPLE_OVERFLOWED;
    }
}

static inline int sample_record_compare(const struct sample_record *a,
                                        const struct sample_record *b)
{
    if (a->loc != b->loc)
        return a->loc < b->loc ? -1 : 1;
    return COMPARE((uint64_t)a->kind << 32 | a->name, (uint64_t)b->kind << 32 | b->name);
}

static inline int sample_inlinee_compare(const pk_sample_node *a, const pk_sample_node *b)
{
    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->name, b->name);
}

MUST_USE pk_error *sample_too_deep(void);

/*
 * A tree lies mostly in one stretch of memory. Fetch the next one's start while walking this one.
 */
static ALWAYS_INLINE void sample_prefetch(const pk_sample_node *node)
{
    enum { LINES = 12 };
    __builtin_prefetch(node->records);
    for (size_t i = 0; i < LINES && node->inlinees; i++)
        __builtin_prefetch((const char *)node->inlinees + (i * CACHE_LINE));
}

/* A tree lies in the order of a walk, but the walk's jumps hide that from the processor. */
static ALWAYS_INLINE void sample_read_ahead(const pk_sample_node *node)
{
    enum { DISTANCE = 1024 };
    uintptr_t newest = MAX((uintptr_t)node->records, (uintptr_t)node->inlinees);
    for (size_t i = 0; i < 3; i++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the tree */
        __builtin_prefetch((const void *)(newest + DISTANCE + (i * CACHE_LINE)));
}

/* ---- Changing trees. Check sample_take_flags() afterwards ---- */

/* Four sizes for each power of two, so that an array which keeps growing moves only rarely. */
static inline size_t sample_capacity_for(size_t count)
{
    return LIKELY(count <= 8) ? count : align_up(count, power_of_two_at_least(count) / 8);
}

/*
 * An array of a tree, with the room to grow that sample_node_add() counts on. NULL for no items, or
 * when memory runs out.
 */
static inline void *sample_alloc(struct sample_work *work, size_t count, size_t item_size)
{
    if (!count)
        return NULL;
    void *items = count <= UINT32_MAX
                      ? arena_alloc(&work->arena, sample_capacity_for(count), item_size)
                      : NULL;
    if (UNLIKELY(!items))
        work->flags |= SAMPLE_NO_MEMORY;
    return items;
}

/* Sorts the records and adds up equal ones. Gives how many are left. */
size_t sample_records_tidy(struct sample_work *work, struct sample_record *records, size_t count);
/* Makes a node tidy whose inlinees each are. */
void sample_node_tidy_top(struct sample_work *work, pk_sample_node *node);
/* Makes any tree tidy, after replacing each name by new_names[name] unless that is NULL. */
void sample_node_tidy(struct sample_work *work, pk_sample_node *node, const name_id *new_names);

/*
 * The sum of tidy nodes that lie `stride` bytes apart, which it leaves unchanged but may share
 * arrays with. The first gives the site, name and attributes, and the first checksum wins.
 */
pk_sample_node sample_nodes_sum(struct sample_work *work, const pk_sample_node *first, size_t count,
                                size_t stride);
/* Adds the total and head count. False, with a conflict flagged, if the checksums differ. */
bool sample_add_totals(struct sample_work *work, pk_sample_node *to, const pk_sample_node *from,
                       uint64_t weight);
/* Adds a tidy node to one from sample_alloc(), by the rules of a sum. The two share nothing. */
void sample_node_add(struct sample_work *work, pk_sample_node *to, const pk_sample_node *from,
                     uint64_t weight);
pk_sample_node sample_node_copy(struct sample_work *work, const pk_sample_node *from,
                                uint64_t weight);

/* ---- Searching tidy trees ---- */

/* The index of the first record, or inlinee, at or after the location. */
size_t sample_first_record_at(const pk_sample_node *node, sample_loc loc);
size_t sample_first_inlinee_at(const pk_sample_node *node, sample_loc site);
/* These give NULL if there is none. */
struct sample_record *sample_find_record(const pk_sample_node *node, sample_loc loc,
                                         pk_sample_record_kind kind, name_id name);
pk_sample_node *sample_find_inlinee(const pk_sample_node *node, sample_loc site, name_id name);

/* How often the node was entered. Only a context-sensitive profile's head counts are trusted. */
uint64_t sample_head_estimate(const pk_sample_node *node, bool has_contexts);
/* The largest count of a line in the tree. */
uint64_t sample_max_count(const pk_sample_node *node);

#endif
