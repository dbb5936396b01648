/* Finding the known word that a mistyped one was meant to be. */
#ifndef CLI_COMMON_SUGGEST_H
#define CLI_COMMON_SUGGEST_H

#include <stddef.h>

/* Set `typed` and `size`, and consider each known word. `best` stays NULL if none is near. */
struct suggestion {
    const char *typed;
    size_t size;
    const char *best;
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *known);

#endif
