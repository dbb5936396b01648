/*
 * The calling contexts of a context-sensitive profile, as a trie that follows a compiler's inlining
 * decisions. Include <profkit.h>.
 *
 * A tracker changes only its own copies, so several may share one module. Each is for one thread at
 * a time. Contexts belong to the tracker and can be passed to it until it is freed.
 */
#ifndef PROFKIT_LOOKUP_CONTEXTS_H
#define PROFKIT_LOOKUP_CONTEXTS_H

#include "lookup_sample.h"

typedef struct pk_contexts pk_contexts;
typedef struct pk_context pk_context;

/*
 * Fails unless the profile has PK_SAMPLE_CONTEXTS or is empty. The module must outlive *contexts.
 * Free it with pk_contexts_free(), which accepts NULL.
 */
PK_API pk_error *pk_contexts_new(const pk_sample_module *module, pk_contexts **contexts);
PK_API void pk_contexts_free(pk_contexts *contexts);

typedef struct pk_context_info {
    pk_symbol function;
    pk_context *caller;      /* NULL for a base context, which stands for any caller */
    pk_sample_location site; /* in the caller */
    /*
     * NULL if it only leads to other contexts, or was merged into one. A promotion may change it.
     */
    const pk_sample_node *samples;
    bool inlined;
} pk_context_info;

/* All zero for NULL. */
PK_API pk_context_info pk_context_describe(const pk_contexts *contexts, const pk_context *context);

/* ---- Walking. These give NULL if there is no such context, and allocate nothing ---- */

/* The context after `calls`, outermost first, from the base context of `function`. */
PK_API pk_context *pk_context_find(const pk_contexts *contexts, pk_symbol function,
                                   const pk_call *calls, size_t count);
/* `caller` may be NULL, and `callee` PK_HOTTEST. */
PK_API pk_context *pk_context_callee(const pk_contexts *contexts, const pk_context *caller,
                                     pk_sample_location site, pk_symbol callee);
/*
 * The callee of `caller` that follows `previous`, or with NULL the first, by site and name. With a
 * NULL caller these are the base contexts. `previous` must not have been promoted meanwhile.
 */
PK_API pk_context *pk_context_next(const pk_contexts *contexts, const pk_context *caller,
                                   const pk_context *previous);

/* ---- Deciding. After running out of memory, the tracker can only be freed ---- */

/* The call was inlined, so its samples stay out of the callee's base context. Accepts NULL. */
PK_API void pk_context_mark_inlined(pk_context *context);
/*
 * The call was not inlined: moves the context, with all beneath it, into its function's base
 * context, which *base receives. Warns if a count saturates, or if samples are left out because
 * their checksum differs from the base's.
 */
PK_API pk_error *pk_context_promote(const pk_env *env, pk_contexts *contexts, pk_context *context,
                                    pk_context **base);
/* Promotes each context of the function that is not marked inlined. *base may receive NULL. */
PK_API pk_error *pk_contexts_promote_all(const pk_env *env, pk_contexts *contexts,
                                         pk_symbol function, pk_context **base);

#endif
