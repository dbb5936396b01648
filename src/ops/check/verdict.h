/* The results of a check, and how they are printed. */
#ifndef OPS_CHECK_VERDICT_H
#define OPS_CHECK_VERDICT_H

#include "ops/check/staleness.h"

/* In the order in which they run. */
enum check_id {
    CHECK_STRUCTURE,
    CHECK_COUNTS,
    CHECK_LARGEST,
    CHECK_COMPILERS,
    CHECK_BINARY,
    CHECK_TOTAL,
    CHECK_COVERED,
    CHECK_IDS
};

struct finding {
    struct buffer message; /* empty if the check did not run */
    bool failed;
    bool is_measured; /* then it has the two below */
    double percent, min_percent;
};

/* {0} is empty. */
struct verdict {
    struct weights profile; /* only the path, if the structure check failed */
    struct finding findings[CHECK_IDS];
    struct staleness staleness;
    struct buffer notes; /* on the binary check, a line each */
    size_t top;
};

/* The weight that the binaries could judge. The shares of what they lose are of this. */
uint64_t verdict_checked_weight(const struct verdict *verdict);
bool verdict_is_sound(const struct verdict *verdict);
void verdict_render_text(const struct verdict *verdict, struct buffer *to);
void verdict_render_json(const struct verdict *verdict, struct buffer *to);
void verdict_free(struct verdict *verdict);

#endif
