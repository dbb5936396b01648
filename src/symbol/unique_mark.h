/* -funique-internal-linkage-names puts a mark, and the MD5 of the file's name, after a symbol. */
#ifndef SYMBOL_UNIQUE_MARK_H
#define SYMBOL_UNIQUE_MARK_H

#include "base/str.h"

#define UNIQUE_MARK STR(".__uniq.")

/* Where it starts, or name.size. */
static inline size_t find_unique_mark(struct str name)
{
    const char *mark =
        name.size ? memmem(name.data, name.size, UNIQUE_MARK.data, UNIQUE_MARK.size) : NULL;
    return mark ? (size_t)(mark - name.data) : name.size;
}

#endif
