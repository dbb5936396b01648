/* The listings of `show` for sample profiles. */
#ifndef OPS_SAMPLE_SHOW_H
#define OPS_SAMPLE_SHOW_H

#include "base/output.h"
#include "model/sample/profile.h"

/* Prints the functions at these indices, in this order. */
MUST_USE pk_error *sample_list_functions(const pk_env *env, const pk_sample_profile *profile,
                                         const uint32_t *order, size_t count,
                                         pk_sample_listing listing, pk_output *output);

/* Where a function was inlined, and its calling contexts, hottest first. Nothing if it has none. */
MUST_USE pk_error *sample_list_callers(const pk_sample_profile *profile, name_id name,
                                       const char *asked_for, struct buffer *to);

/* What LLVM prints for a function that the profile does not have. */
void sample_list_absent_function(struct buffer *to);

/* The section table of an ext-binary file. */
MUST_USE pk_error *sample_show_sections(const pk_env *env, const pk_input *input,
                                        pk_output *output);

#endif
