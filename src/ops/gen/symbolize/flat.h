/* Profiles without calling contexts: one inline tree for each function, made on all cores. */
#ifndef OPS_GEN_SYMBOLIZE_FLAT_H
#define OPS_GEN_SYMBOLIZE_FLAT_H

#include "ops/gen/symbolize/locator.h"

/* Adds the functions in any order, with the locator's names. */
MUST_USE pk_error *flat_make_functions(struct locator *locator, const struct address_counts *counts,
                                       bool zero_all_functions, pk_sample_profile *profile);

#endif
