/* Splitting a line at blanks. */
#ifndef BASE_WORDS_H
#define BASE_WORDS_H

#include "base/str.h"

/* Takes the first word of a trimmed text, and leaves *rest trimmed. Empty at the end. */
static inline struct str str_take_word(struct str *rest)
{
    size_t size = 0;
    while (size < rest->size && !is_blank(rest->data[size]))
        size++;
    struct str word = str_before(*rest, size);
    *rest = str_trim(str_from(*rest, size));
    return str_trim_end(word);
}

#endif
