/* The profiles of a report: which of them count, their sum, and the builds that wrote them. */
#ifndef OPS_COV_REPORT_LOAD_PROFILES_H
#define OPS_COV_REPORT_LOAD_PROFILES_H

#include "model/instr/profile.h"
#include "ops/cov_report/load/inputs.h"

/* {0} is empty. */
struct runs {
    pk_instr_profile *sum;
    VEC(struct keyed) builds; /* the hash of a build id, and a profile that lists it; by profile */
    struct u64_map newest;    /* by the hash of a build id: when its newest profile was written */
    bool lacks_ids;           /* some profile lists none */
    struct u64_map functions; /* the sum's, once a program without a build id has needed them */
};

void runs_free(struct runs *runs);

static inline uint64_t hash_build_id(struct str id)
{
    return hash_bytes(id.data, id.size);
}

/* Removes each merged profile that is exactly the sum of some of the others. */
MUST_USE pk_error *drop_repeated_profiles(const pk_env *env, found_files *profiles);
/* Replaces the content. */
MUST_USE pk_error *runs_merge(const pk_env *env, struct runs *runs, const found_files *profiles);
/* Goes by the build id where that can tell, and else by whether the sum has all its functions. */
MUST_USE pk_error *runs_include(struct runs *runs, const struct found_file *program, bool *has_run);

#endif
