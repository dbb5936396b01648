/*
 * The state of one generation, and its passes. Inputs become counts by address; the binary's lines
 * or probes turn those into functions or into a tree of contexts; finishing makes that a profile.
 */
#ifndef OPS_GEN_GEN_H
#define OPS_GEN_GEN_H

#include "base/name_pool.h"
#include "object/probes.h"
#include "ops/gen/binary.h"
#include "ops/gen/context_tree.h"
#include "ops/gen/counts.h"
#include "ops/gen/paths.h"
#include "ops/gen/source.h"

/* A stack's items are call instructions, outermost first, and these two. */
#define OUTSIDE_FRAME NOT_CODE
#define UNKNOWN_CALL UINT32_MAX

/* The samples of a node of the context tree. */
struct context_samples {
    pk_sample_node node;
    bool exists;
    uint32_t marks;
};

struct gen {
    const pk_env *env;
    pk_gen_options options;
    pk_gen_report report;
    struct binary binary;
    struct name_pool *names;

    /* From the inputs. Without contexts, everything belongs to the empty stack. */
    pk_sample_profile *given; /* in place of all counts */
    struct paths stacks;      /* in depth-first order, once all inputs are read */
    struct counts by_stack, by_context;
    uint64_t impossible_ranges;
    bool has_given_contexts; /* an unsymbolized profile has named some */
    count_list vtable_uses;  /* `to` is the vtable's name */

    /* From the binary. */
    atomic_bool *is_profiled;   /* for each function */
    atomic_bool *is_sampled;    /* for each part: a range or a stack has some of it */
    struct part_source *source; /* for each part; loaded only for contexts */
    struct probes probes;
    struct inline_scope *probe_scopes; /* for each of the probes' scopes */
    struct source_worker *workers;

    struct context_tree tree;
    VEC(struct context_samples) samples; /* by context */
    pk_sample_profile *profile;
};

static inline uint32_t setting_or(pk_gen_setting setting, uint32_t fallback)
{
    return setting.is_set ? setting.value : fallback;
}

/* inputs.c: sets report.mode, and fills gen->given or the counts, of which by_stack is settled. */
MUST_USE pk_error *gen_read_inputs(struct gen *gen, const pk_input *inputs, size_t count);
ERROR_MAKER pk_error *lacks_debug_info(void);
/* vtables.c */
MUST_USE pk_error *gen_read_vtable_uses(struct gen *gen);

/* flat.c: fills gen->profile->functions. */
MUST_USE pk_error *gen_make_functions(struct gen *gen);

/* finish.c */
MUST_USE pk_error *gen_finish_functions(struct gen *gen);
/* Drops the functions whose total is below `least` or that are ambiguous, and finds the density. */
MUST_USE pk_error *gen_sift_functions(struct gen *gen, uint64_t least);
/* Raises each line to the sum of its calls, and makes the totals what the options ask for. */
void gen_even_out(const struct gen *gen, pk_sample_node *node);

struct thresholds {
    pk_summary summary;
    uint64_t hot, cold;
};

MUST_USE pk_error *gen_find_thresholds(const struct gen *gen, const sample_functions *functions,
                                       struct thresholds *found);

/* finish_contexts.c */
MUST_USE pk_error *gen_finish_contexts(struct gen *gen);

/* unsymbolized.c */
MUST_USE pk_error *gen_read_unsymbolized(struct gen *gen, struct input_file *source,
                                         uint64_t weight, bool *has_contexts);
MUST_USE pk_error *gen_write_unsymbolized(struct gen *gen, pk_output *output);

#endif
