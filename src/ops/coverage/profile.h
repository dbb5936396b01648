/* Giving the counts of a profile to the functions of a map. */
#ifndef OPS_COVERAGE_PROFILE_H
#define OPS_COVERAGE_PROFILE_H

#include "formats/instr/indexed.h"
#include "model/coverage/counts.h"

/* An indexed file is scanned in chunks, and never held whole. Anything else is merged first. */
struct cov_profile {
    struct input_file infile;
    struct indexed_header header;   /* its version is 0 unless the file is scanned */
    const pk_instr_profile *merged; /* for a scanned file, all but its records; NULL for none */
    pk_instr_profile *owned;
    const char *path;  /* of its only file, or NULL */
    uint64_t modified; /* of that file, or 0 */
};

/* Takes `inputs` or `profile`, or neither. Start with {0}; close it even if this fails. */
MUST_USE pk_error *cov_profile_open(const pk_env *env, struct cov_profile *opened,
                                    const pk_input *inputs, size_t count,
                                    const pk_instr_profile *profile);
void cov_profile_close(struct cov_profile *profile);

/* Fills a new coverage, and warns of what does not belong together. */
MUST_USE pk_error *cov_profile_apply(const pk_env *env, struct cov_profile *profile,
                                     pk_coverage *coverage);

#endif
