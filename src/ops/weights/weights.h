/* A profile of either kind as a weight for each function: what check, diff and report stand on. */
#ifndef OPS_WEIGHTS_WEIGHTS_H
#define OPS_WEIGHTS_WEIGHTS_H

#include "base/json.h"
#include "ops/weights/load.h"

struct function_weight {
    /* The sum of its counters, or its own samples wherever it is inlined. */
    _Atomic uint64_t weight;
    _Atomic uint64_t max_count;
    _Atomic uint64_t checksum; /* of its probes, or 0; the largest, if its copies differ */
    _Atomic uint64_t parts; /* counters, or copies; 0 if the name is no function of the profile */
};

enum { FORMAT_NAME_SIZE = 32 };

/* {0} is empty. It borrows the input's path. */
struct weights {
    const char *path;
    char format[FORMAT_NAME_SIZE], kind[2 * FORMAT_NAME_SIZE];
    uint64_t version; /* of the format, or 0 */

    struct named_records instr;
    pk_sample_profile *samples; /* NULL for an instrumentation profile */
    struct name_list names;

    struct function_weight *of; /* by name */
    VEC(struct keyed)
    ranking;        /* names as values, heaviest first; without the unexecuted functions */
    size_t covered; /* how many of them have any weight */
    uint64_t total;
};

MUST_USE pk_error *weights_load(const pk_env *env, const pk_input *input, struct record_needs needs,
                                struct weights *weights);
/* For comparing with `like`, which must be of the same kind. */
MUST_USE pk_error *weights_load_like(const pk_env *env, const pk_input *input,
                                     const struct weights *like, struct weights *weights);
void weights_free(struct weights *weights);

static inline name_id weights_ranked(const struct weights *weights, size_t rank)
{
    return (name_id)weights->ranking.items[rank].value;
}

static inline size_t weights_function_count(const struct weights *weights)
{
    return weights->ranking.count + weights->instr.unexecuted.all.count;
}

static inline const char *weights_unit(const struct weights *weights)
{
    /* A sample profile's numbers are estimates of executions, far above the number of samples. */
    return weights->samples ? "units of weight" : "counts";
}

/* Whether an instrumentation profile has a function, after unexecuted_index(). */
bool weights_have_key(const struct weights *weights, uint64_t key);

/*
 * In an IR profile, clang 17 and older name a static function FILE:NAME, and later ones FILE;NAME.
 * Gives the key of the other spelling of a name that has a file.
 */
MUST_USE pk_error *key_of_other_spelling(struct str name, uint64_t *key);

/* clang 22 and newer write a front-end hash without its top four bits. */
enum { LLVM_WITH_CUT_HASHES = 22 };

static inline uint64_t cut_hash(uint64_t hash)
{
    return hash % (UINT64_C(1) << 60);
}

/* Such as "instrumentation profile (IR), indexed version 12". */
void weights_describe(const struct weights *weights, struct buffer *to);
/* The fields that name and size a profile, into an open object. */
void weights_render_json(const struct weights *weights, struct json *json);

/* The samples that are a node's own: its total without those of its inlinees. */
uint64_t own_weight(const pk_sample_node *node);

/* Nesting contexts can leave the same samples in the callee's own profile too. They count there. */
static inline bool is_counted_elsewhere(const pk_sample_node *inlinee)
{
    return inlinee->attributes & PK_SAMPLE_COPIED_TO_BASE;
}

/* A function's name, demangled and safe for one line of a terminal. */
void render_readable_name(struct str symbol, struct buffer *to);
/* The fields "name", demangled, and "symbol". */
void render_json_name(struct str symbol, struct json *json);

#endif
