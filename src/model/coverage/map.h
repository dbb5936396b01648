/*
 * The coverage mappings of a set of programs, without counts.
 *
 * A function is a name, a structural hash and a body. A body holds the regions, and the instances
 * of a template mostly share one. Its regions lie in scopes, which LLVM calls file ids: one for the
 * function's own text, and one for each macro expansion or #include within that text.
 *
 * A region names a value by its index in an array that counts.h fills for each function that ran:
 * 0 is always zero, then come the expressions, then the counters.
 */
#ifndef MODEL_COVERAGE_MAP_H
#define MODEL_COVERAGE_MAP_H

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/per_worker.h"
#include "base/str.h"
#include "profkit/coverage.h"

enum { MAX_SOURCE_LINES = 10000000, MAX_EXPANSION_DEPTH = 2000 };

/* A line and a column, which compare as one number. */
typedef uint64_t cov_place;

static inline cov_place place_at(uint32_t line, uint32_t column)
{
    return (uint64_t)line << 32 | column;
}

static inline uint32_t line_of(cov_place place)
{
    return (uint32_t)(place >> 32);
}

static inline uint32_t column_of(cov_place place)
{
    return (uint32_t)place;
}

static inline pk_source_range range_between(cov_place start, cov_place end)
{
    return (pk_source_range){line_of(start), column_of(start), line_of(end), column_of(end)};
}

/* LLVM's numbers, which the mapping and the JSON export hold. */
enum region_kind {
    REGION_CODE,
    REGION_EXPANSION,
    REGION_SKIPPED,
    REGION_GAP,
    REGION_BRANCH,
    REGION_DECISION,
    REGION_CONDITION, /* a branch within an MC/DC decision */
};

struct cov_region {
    cov_place start, end;
    uint32_t value;
    uint32_t kind : 3;      /* up to REGION_GAP */
    uint32_t expanded : 29; /* the scope of an expansion, else 0 */
};

/* A side whose value is 0 is folded: the compiler knows that it cannot be taken. */
struct cov_branch {
    cov_place start, end;
    uint32_t values[2]; /* true, then false */
    bool is_condition;
};

struct cov_scope {
    uint32_t path; /* an index into the map's paths */
    uint32_t first_region, first_branch;
    uint32_t site; /* the region that expands to this scope, or NO_INDEX */
    /*
     * The scope at the top of the chain of sites, and the site in it. Clang writes no site for a
     * macro that is only another macro, so the top may not be the main scope.
     */
    uint32_t top, top_site;
    uint64_t trail; /* a hash of that chain, by which instances agree on an expansion */
};

/* values[target] = values[left] + or - values[right] */
struct cov_step {
    uint32_t target, left, right;
    bool subtracts;
};

/* A node of a decision's binary decision diagram. Arrays are indexed by the condition's result. */
struct cov_condition {
    uint32_t branch;
    uint32_t id;      /* the compiler's number for it */
    int32_t next[2];  /* an index into the decision's conditions, or -1 where the decision ends */
    uint32_t bits[2]; /* what that edge adds to the number of a test vector */
};

struct cov_decision {
    cov_place start, end;
    const struct cov_condition *conditions; /* the first is evaluated first */
    uint32_t condition_count, scope;
    uint32_t first_bit, bit_count; /* its test vectors in the function's bitmap */
    bool is_llvm_18; /* then a vector's bit is not its number, but the set of its true conditions */
};

struct cov_body {
    const struct cov_scope *scopes; /* and one more, where the last one's arrays end */
    const struct cov_region *regions;
    const struct cov_branch *branches;
    const struct cov_step *steps; /* each after those that it needs */
    const struct cov_decision *decisions;
    uint32_t scope_count, step_count, decision_count;
    uint32_t main_scope; /* the function's own text; it has a region */
    uint32_t first_counter, counter_count;
    uint32_t entry_value; /* that of the first region */
    cov_place start, end; /* of the regions of the main scope */
    bool lost_decisions;  /* some contradict their conditions, and are left out */
};

struct cov_function {
    uint64_t key, hash;
    const struct cov_body *body; /* NULL if no chosen file needs it, or if it is damaged */
    struct str name;             /* empty until the names are loaded */
    uint32_t file;               /* that of the main scope, even without a body */
    bool is_placeholder;         /* the compiler made no code for it, so it has no counters */
};

/* A path as a compiler recorded it. */
struct cov_path {
    const char *text;
    uint32_t file;
};

struct cov_file {
    struct str path;           /* one of its recorded paths; NUL-terminated */
    const char *local_path;    /* where to read it */
    const uint32_t *functions; /* all with a scope in it, rising; none if it is not chosen */
    uint32_t function_count;
    bool is_chosen;
    uint64_t built, modified; /* of its newest program, and its own: nanoseconds; 0 if unknown */
};

struct record_run {
    uint32_t first, end;
};

struct cov_program {
    const char *path;
    pk_bytes binary_id;
    uint64_t modified;
    const struct record_run
        *runs; /* its records; programs share whole libraries, so runs are long */
    size_t run_count;
};

typedef PER_WORKER(struct arena) cov_arenas;

/* {0} is empty. */
struct cov_map {
    VEC(struct cov_function) functions; /* those of one name follow each other, by file */
    struct hash_index by_key;           /* the first function of each name */
    struct cov_file *files;             /* in bytewise order of their paths */
    size_t file_count;
    VEC(struct cov_path) paths;
    VEC(struct cov_program) programs;
    uint32_t *function_of_record; /* NO_INDEX for a placeholder whose real function is known */
    const struct cov_body **body_of_record; /* its own, which its function may not have chosen */
    VEC(struct str) name_chunks;            /* the programs' names, still compressed */
    bool has_names;
    struct arena arena;
    cov_arenas worker_arenas; /* one step of loading fills the blocks that the step before began */
};

void cov_map_free(struct cov_map *map);

/* The first function with this name key, or NO_INDEX. */
static inline uint32_t cov_map_find(const struct cov_map *map, uint64_t key)
{
    uint32_t at;
    (void)HASH_FIND(&map->by_key, key, at, map->functions.items[at].key == key);
    return at;
}

/* The same for many keys, whose cache misses then overlap. */
void cov_map_find_all(const struct cov_map *map, const uint64_t *keys, size_t count,
                      uint32_t *firsts);

static inline uint32_t cov_scope_file(const struct cov_map *map, const struct cov_scope *scope)
{
    return map->paths.items[scope->path].file;
}

/* Whether the region is the one expansion that leads into its scope. */
static inline bool cov_region_expands(const struct cov_body *body, const struct cov_region *region)
{
    return region->kind == REGION_EXPANSION &&
           body->scopes[region->expanded].site == (uint32_t)(region - body->regions);
}

/* Each declares `each`, which points to one item of the scope after another. */
#define FOR_EACH_REGION(each, body, scope)                                                         \
    for (const struct cov_region *                                                                 \
             each = (body)->regions + (body)->scopes[scope].first_region,                          \
            *each##_end = (body)->regions + (body)->scopes[(scope) + 1].first_region;              \
         each < each##_end; each++)
#define FOR_EACH_BRANCH(each, body, scope)                                                         \
    for (const struct cov_branch *                                                                 \
             each = (body)->branches + (body)->scopes[scope].first_branch,                         \
            *each##_end = (body)->branches + (body)->scopes[(scope) + 1].first_branch;             \
         each < each##_end; each++)

/* Calls `visit` for each function of a program. */
void cov_program_visit(const struct cov_map *map, size_t program,
                       void (*visit)(void *context, uint32_t function), void *context);

#endif
