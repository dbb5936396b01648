/* Finding one profile's names in another. A name known only by its MD5 matches its plain form. */
#ifndef MODEL_NAME_MATCH_H
#define MODEL_NAME_MATCH_H

#include "base/names.h"

/* Borrowed arrays. An MD5-only name has its key, in decimal, as its text. */
struct name_list {
    const struct str *texts;
    const uint64_t *keys;
    size_t count;
};

static inline struct name_list name_list_of(const struct names *names)
{
    return (struct name_list){names->texts.items, names->keys.items, names_count(names)};
}

/* For each of `from`, the first index in `to` that has that name, or NO_NAME. Free *matches. */
MUST_USE pk_error *match_names(const pk_env *env, struct name_list from, struct name_list to,
                               name_id **matches);

#endif
