/* A sample profile in memory. */
#ifndef MODEL_SAMPLE_PROFILE_H
#define MODEL_SAMPLE_PROFILE_H

#include "base/buffer.h"
#include "base/per_worker.h"
#include "model/sample/node.h"
#include "model/sample/origins.h"

/* Functions per task: in passes over whole trees, and in those that do little for each. */
enum { SAMPLE_GRAIN = 64, SAMPLE_LIGHT_GRAIN = 4096 };

struct sample_frame {
    sample_loc site; /* where it calls the next frame; 0 in the leaf */
    name_id name;
};

struct sample_function {
    pk_sample_node node;
    struct sample_frame *frames; /* only with PK_SAMPLE_CONTEXTS: outermost first, node.name last */
    uint32_t frame_count;
    uint32_t flags; /* enum sample_function_flag */
    uint32_t entry; /* while a binary file is read: its index among the names or contexts */
};

typedef PER_WORKER(struct sample_work) sample_workers;
typedef VEC(struct sample_function) sample_functions;
typedef VEC(struct str) sample_texts;
/* Where each chunk of work starts, and then where the last one ends. */
typedef VEC(size_t) sample_cuts;

/* Functions are numbered in 32 bits. */
MUST_USE pk_error *sample_check_function_count(size_t count);

/* Appends a copy in the arena. False when memory runs out. */
MUST_USE bool sample_texts_add(sample_texts *texts, struct arena *arena, struct str text);

/*
 * In a normalized profile (see normalize.h) the trees are tidy, no function repeats, functions are
 * in sample_function_compare() order, and name ids are in LLVM's order of names, so comparing ids
 * is comparing names. Some names may be unused. A name known only by its MD5 has that in decimal as
 * its text.
 */
struct pk_sample_profile {
    sample_functions functions;
    struct str *names;
    uint64_t *keys; /* the MD5 of each name */
    size_t name_count;
    sample_texts symbols; /* sorted, without repeats */
    struct sample_origins origins;
    sample_texts unkept; /* names the parts of the inputs that the model has no place for */
    uint32_t flags;      /* pk_sample_flag */

    bool was_nested; /* its inlinees were contexts, so PK_SAMPLE_WAS_INLINED says nothing new */
    bool has_stored_summary; /* read from one binary file and unchanged since */
    pk_summary stored_summary;

    struct arena texts;
    sample_workers workers; /* own the trees; MAX_WORKERS, as a later call may bring more threads */
};

/* An empty profile, for pk_sample_free(). */
MUST_USE pk_error *sample_profile_new(pk_sample_profile **profile);

/* For SCOPED. */
static inline void sample_profile_release(pk_sample_profile **profile)
{
    pk_sample_free(*profile);
}

/* Hands a SCOPED profile to its new owner. */
static inline pk_sample_profile *sample_profile_move(pk_sample_profile **profile)
{
    pk_sample_profile *moved = *profile;
    *profile = NULL;
    return moved;
}

void sample_workers_free(sample_workers *workers);

static inline struct sample_work *sample_work_of(const pk_sample_profile *profile, unsigned worker)
{
    return per_worker_at(&profile->workers, worker);
}

static inline pk_sample_name sample_public_name(const pk_sample_profile *profile, name_id name)
{
    return (pk_sample_name){profile->names[name].data, profile->names[name].size,
                            profile->keys[name]};
}

enum { SAMPLE_NAMES_AHEAD = 8 };

/* Names that were sorted after reading lie all over memory. Fetches one for a loop over them. */
static ALWAYS_INLINE void sample_prefetch_name(const pk_sample_profile *profile, size_t name)
{
    for (size_t at = 0; name < profile->name_count && at < (size_t)3 * CACHE_LINE; at += CACHE_LINE)
        __builtin_prefetch(profile->names[name].data + MIN(at, profile->names[name].size));
}

/* Whether the text is the decimal MD5 of a name rather than a name. */
bool sample_text_is_key(struct str text, uint32_t flags, uint64_t *key);

static inline bool sample_name_is_key(const pk_sample_profile *profile, name_id name)
{
    uint64_t key;
    return sample_text_is_key(profile->names[name], profile->flags, &key);
}

/* LLVM's order: bytewise, but in an MD5 profile the keys come first, in numeric order. */
int sample_name_compare(struct str a, struct str b, uint32_t flags);
/* The name, or else its MD5-only alias, or NO_NAME. */
name_id sample_find_name(const pk_sample_profile *profile, struct str text);

/* By name, or by context: frame by frame, and a prefix first. */
int sample_function_compare(const struct sample_function *a, const struct sample_function *b);
/* Of the name or context, for a hash_index. */
uint32_t sample_function_hash(const struct sample_function *function);
/* Searches sorted functions for the key's name or context. NULL if there is none. */
struct sample_function *sample_find_function(const sample_functions *functions,
                                             const struct sample_function *key);

/* The order of every listing: indices by falling total, then by name. The caller frees *order. */
MUST_USE pk_error *sample_order_by_total(const sample_functions *functions, uint32_t **order);

/* "LINE" or "LINE.DISCRIMINATOR". */
enum { MAX_SAMPLE_LOC_SIZE = 21 };

static inline char *put_sample_loc(char *to, sample_loc loc)
{
    to = put_decimal(to, sample_loc_line(loc));
    if (!sample_loc_discriminator(loc))
        return to;
    *to++ = '.';
    return put_decimal(to, sample_loc_discriminator(loc));
}

void sample_render_loc(struct buffer *to, sample_loc loc);
/* The function's name, or its context as "main:3 @ f:1.2 @ g". */
void sample_render_function_name(struct buffer *to, const struct str *names,
                                 const struct sample_function *function);

/*
 * Copies the calls that follow records[line] into `calls`, by falling count and then by name, as
 * every listing has them. False when memory runs out.
 */
MUST_USE bool sample_calls_by_count(const pk_sample_node *node, size_t line, sample_records *calls);

#endif
