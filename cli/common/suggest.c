#include "common/suggest.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_WORD = 64, SHORTEST_ABBREVIATION = 3 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits that turn one word into the other, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i && j)
                best = least(edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                             1 + least(edits[i - 1][j], edits[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_size][b_size];
}

void suggestion_consider(struct suggestion *suggestion, const char *known)
{
    size_t size = suggestion->size;
    if (size > LONGEST_WORD || strlen(known) > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, size, known, strlen(known));
    bool abbreviates =
        size >= SHORTEST_ABBREVIATION && strncmp(known, suggestion->typed, size) == 0;
    bool is_near = abbreviates || distance <= (size + 1) / 4;
    if (is_near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
