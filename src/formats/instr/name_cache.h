/*
 * Decoding a raw profile's names: inflating them, hashing each with MD5 and finding it in the
 * dictionary. That is most of the cost of a new binary. But programs that link the same library
 * hold the same chunks of names, byte for byte, so a merge decodes each chunk once.
 *
 * Threads share the work, too. Each claims the chunks that no other has, and waits for the others'
 * only when it has decoded its own, so no two can wait for each other.
 */
#ifndef FORMATS_INSTR_NAME_CACHE_H
#define FORMATS_INSTR_NAME_CACHE_H

#include "base/dictionary.h"
#include "formats/name_blob.h"
#include "os/thread.h"

struct decoded_name {
    uint64_t key;
    name_id id;
    uint32_t chunk : 31; /* which of the section's chunks, and so which object file, holds it */
    uint32_t is_rust : 1;
};

typedef VEC(struct decoded_name) decoded_name_list;

/* {0} is empty. It serves one dictionary. */
struct name_cache {
    struct os_mutex lock;
    struct os_condition decoded;
    VEC(struct name_group *) groups;
    struct hash_index index;
    size_t bytes;
};

void name_cache_free(struct name_cache *cache);

/*
 * Appends the names of a section, and adds them to the dictionary. The cache may be NULL.
 * `functions` is how many of the names are known to be distinct.
 */
MUST_USE pk_error *name_cache_decode(const pk_env *env, struct name_cache *cache,
                                     struct dictionary *dictionary, struct str section,
                                     size_t functions, decoded_name_list *names);
/* The same for texts, as of chunk 0. They are copied unless the dictionary keeps them already. */
MUST_USE pk_error *intern_names(const pk_env *env, struct dictionary *dictionary,
                                const str_list *texts, bool is_kept, decoded_name_list *names);

#endif
