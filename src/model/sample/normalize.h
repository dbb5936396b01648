/* Bringing a profile into the one order that its users rely on. */
#ifndef MODEL_SAMPLE_NORMALIZE_H
#define MODEL_SAMPLE_NORMALIZE_H

#include "base/name_pool.h"
#include "model/sample/profile.h"

/*
 * Normalizes a profile whose names (which may repeat, or have NULL data if unused), functions,
 * records and inlinees are in any order. What repeats adds up, and an MD5-only name joins its plain
 * alias. Set the flags first. Overflows and conflicts are left in the functions' flags.
 */
MUST_USE pk_error *sample_normalize(const pk_env *env, pk_sample_profile *profile);
/* The same, and quicker if the names are in order, for trees that are tidy already. */
MUST_USE pk_error *sample_normalize_tidy(const pk_env *env, pk_sample_profile *profile);
/* The same for a profile that has no names yet, and whose trees use the pool's ids. */
MUST_USE pk_error *sample_normalize_with_pool(const pk_env *env, pk_sample_profile *profile,
                                              struct name_pool *pool);

/* Replaces each name by new_names[name], and makes the trees tidy. */
MUST_USE pk_error *sample_renumber(const pk_env *env, pk_sample_profile *profile,
                                   const name_id *new_names);

/* Whether they rise strictly. */
MUST_USE pk_error *sample_functions_check_sorted(const pk_env *env,
                                                 const sample_functions *functions,
                                                 bool *is_sorted);
/* Sorts functions with tidy trees and adds up those that repeat, in the workers' arenas. */
MUST_USE pk_error *sample_functions_sort_and_sum(const pk_env *env, sample_functions *functions,
                                                 const sample_workers *workers);

/*
 * Writes up to SAMPLE_FRAME_KEY_SIZE bytes for each frame, and returns their end. Runs on any
 * thread.
 */
typedef char *sample_key_writer(const void *context, const struct sample_function *function,
                                char *to);
enum { SAMPLE_FRAME_KEY_SIZE = sizeof(name_id) + sizeof(sample_loc) };
/* Fills `order` with the indices of the contexts, in bytewise order of their keys. */
MUST_USE pk_error *sample_order_contexts(const pk_env *env, const sample_functions *contexts,
                                         sample_key_writer *write, const void *context,
                                         uint32_t *order);

/* Sorts the symbol list and drops repeats. Its texts belong in profile->texts. */
MUST_USE pk_error *sample_sort_symbols(const pk_env *env, pk_sample_profile *profile);

/* May replace *text by a new name that lives until the next call. Runs on one thread. */
typedef pk_error *sample_renamer(void *context, struct str *text, uint64_t key);
/* Renames functions, frames, inlinees, call targets and vtables, and normalizes the profile again.
 */
MUST_USE pk_error *sample_rename(const pk_env *env, pk_sample_profile *profile,
                                 sample_renamer *rename, void *context);

/* Undoes sample_origins_qualify() in a normalized profile, but where a lesser file has the name. */
MUST_USE pk_error *sample_join_namesakes(const pk_env *env, pk_sample_profile *profile);

#endif
