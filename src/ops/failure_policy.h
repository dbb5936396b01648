/* What an input that cannot be read does to a merge of either kind, by its failure mode. */
#ifndef OPS_FAILURE_POLICY_H
#define OPS_FAILURE_POLICY_H

#include "base/error.h"

/* Start with the first three set. The caller counts `merged`. */
struct failure_policy {
    const pk_env *env;
    pk_failure_mode mode;
    /* Under PK_FAIL_IF_ANY, LLVM stops at the first bad sample profile but lists all others. */
    bool stops_at_first;
    size_t merged, bad, empty;
};

/*
 * Takes the reason why an input adds nothing. Either warns of the loss, or gives the reason back if
 * the merge must stop. No mode excuses a shortage, or a sound profile of another kind.
 */
MUST_USE pk_error *failure_policy_skip(struct failure_policy *policy, pk_error *reason,
                                       bool is_other_kind);
/* After the last input: fails if the mode forbids what was skipped. */
MUST_USE pk_error *failure_policy_conclude(const struct failure_policy *policy);

#endif
