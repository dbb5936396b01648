/* Text that Windows tools saved as UTF-16. */
#ifndef BASE_UTF16_H
#define BASE_UTF16_H

#include "base/buffer.h"

/* Appends the text, which starts with a byte order mark, as UTF-8 without the mark. */
MUST_USE pk_error *utf16_to_utf8(struct str text, struct buffer *to);

#endif
