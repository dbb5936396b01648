/* What an instrumented program needs of LLVM_PROFILE_FILE; pattern.h has the reasons. */
#ifndef OPS_COLLECT_NEEDS_H
#define OPS_COLLECT_NEEDS_H

#include "base/error.h"

struct needs {
    bool is_instrumented;
    bool continuous;   /* it was built with -fprofile-continuous */
    bool cannot_merge; /* its runtime cannot add to a file that exists */
    bool writes_early; /* it calls __llvm_profile_write_file() */
    bool is_stripped;  /* so that cannot be seen */
    bool forks;
    uint32_t clang; /* the release that built it, or 0 */
};

/* A file that cannot be read as a program needs nothing. Fails only if memory runs out. */
MUST_USE pk_error *find_needs(const char *path, struct needs *needs);

#endif
