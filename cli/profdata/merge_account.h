/* `merge --report` and `--max-skipped`. */
#ifndef CLI_PROFDATA_MERGE_ACCOUNT_H
#define CLI_PROFDATA_MERGE_ACCOUNT_H

#include "profdata/merge.h"

struct merge_account {
    const char *report, *max_skipped;
    bool json;
    pk_account *account;
    pk_output *output;
};

void merge_account_add_options(struct options *options, struct merge_account *account);
/* Sets the request's events. */
void merge_account_open(struct merge_account *account, struct merge_request *request);
/*
 * Commits the merge's output if all is well, and writes the report in any case. Exits on failure.
 */
void merge_account_close(struct merge_account *account, const struct merge_request *request,
                         pk_error *failure);

#endif
