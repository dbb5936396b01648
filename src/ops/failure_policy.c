#include "ops/failure_policy.h"

pk_error *failure_policy_skip(struct failure_policy *policy, pk_error *reason, bool is_other_kind)
{
    pk_code code = pk_error_code(reason);
    /* A killed program leaves an empty file, which LLVM accepts in every mode. */
    if (code == PK_EMPTY)
        policy->empty++;
    else if (is_other_kind || error_is_shortage(reason) ||
             (policy->mode == PK_FAIL_IF_ANY && (policy->stops_at_first || code == PK_NOT_FOUND)))
        return reason;
    else
        policy->bad++;
    return warn(policy->env, error_as_loss(reason));
}

pk_error *failure_policy_conclude(const struct failure_policy *policy)
{
    if (!policy->bad || policy->mode == PK_FAIL_NEVER ||
        (policy->mode == PK_FAIL_IF_ALL && policy->merged))
        return NULL;
    pk_error *error =
        error_new(PK_MALFORMED, "%zu of %zu inputs cannot be read, so nothing was written",
                  policy->bad, policy->merged + policy->bad + policy->empty);
    error = error_remedy(error, policy->merged
                                    ? SETTING(failure_mode) "=all skips them and merges the rest"
                                    : "see the warnings");
    return error_headline(error, "no profile can be merged");
}
