/* Finding the program that wrote a raw profile without names. */
#ifndef FORMATS_CORRELATE_CORRELATOR_H
#define FORMATS_CORRELATE_CORRELATOR_H

#include "formats/correlate/correlation.h"
#include "profkit/correlate.h"

struct nameless_profile {
    const pk_bytes *binary_ids;
    size_t binary_id_count;
    uint64_t counters_size; /* in bytes */
    bool by_debug_info;     /* its header says so */
};

/*
 * *found lives as long as the correlator, and is the same for all profiles of one program. With a
 * NULL correlator, the error asks for the program. May run on many threads at once.
 */
MUST_USE pk_error *correlator_find(pk_correlator *correlator, const pk_env *env,
                                   const struct nameless_profile *profile,
                                   const struct correlation **found);

#endif
