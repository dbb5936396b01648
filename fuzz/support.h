/* What every fuzz target needs. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include <profkit.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An error is as good an outcome as a result. */
static inline bool succeeds(pk_error *error)
{
    bool fine = !error;
    pk_error_free(error);
    return fine;
}

#endif
