/* Interned names with their MD5 keys. Texts whose keys collide stay two names. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/str.h"

enum { MAX_NAME_SIZE = 16 << 20 };

MUST_USE pk_error *name_check_size(struct str text);

/* Dense, in order of arrival. */
typedef uint32_t name_id;
#define NO_NAME NO_INDEX

/* {0} is empty. It borrows the texts: keep them in an arena or an input file that outlives it. */
struct names {
    VEC(struct str) texts;
    VEC(uint64_t) keys;
    struct hash_index index;
};

static inline size_t names_count(const struct names *names)
{
    return names->texts.count;
}

static inline struct str names_text(const struct names *names, name_id name)
{
    return names->texts.items[name];
}

static inline uint64_t names_key(const struct names *names, name_id name)
{
    return names->keys.items[name];
}

MUST_USE bool names_reserve(struct names *names, size_t extra);
/* `key` is md5_key(text). With an arena, a new text is copied there. */
MUST_USE pk_error *names_intern(struct names *names, struct str text, uint64_t key,
                                struct arena *copy_to, name_id *name);
/* These give NO_NAME if there is none. Of colliding names, names_find_key() gives the least. */
name_id names_find(const struct names *names, struct str text, uint64_t key);
name_id names_find_key(const struct names *names, uint64_t key);
void names_free(struct names *names);

#endif
