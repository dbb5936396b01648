/* A merge's account of what it read, skipped and lost. Include <profkit.h>. */
#ifndef PROFKIT_ACCOUNT_H
#define PROFKIT_ACCOUNT_H

#include "core.h"

typedef struct pk_account pk_account;

typedef struct pk_account_options {
    size_t size;
    double max_skipped; /* with the flag below: a number of inputs, or a percentage of them */
    bool has_max_skipped, max_is_percentage;
    bool counts_only;  /* costs no time or memory, but leaves nothing to write */
    bool strict;       /* any skipped input, conflict or overflow fails the check */
    pk_speller *spell; /* for the messages, or NULL */
    bool reserved[8];
} pk_account_options;

/* The caller frees *account with pk_account_free(), which accepts NULL. */
PK_API pk_error *pk_account_new(const pk_account_options *options, pk_account **account);
PK_API void pk_account_free(pk_account *account);

/* For the options of one merge, of either kind. They belong to the account. */
PK_API const pk_merge_events *pk_account_events(pk_account *account);

/* How many inputs have been reported, and how many of those added nothing. */
PK_API size_t pk_account_inputs(const pk_account *account);
PK_API size_t pk_account_skipped(const pk_account *account);
/*
 * Fails if more inputs were skipped than the options allow. Call it before committing the output.
 */
PK_API pk_error *pk_account_check(const pk_account *account);

/* Appends the account as JSON to an output. `failure` is why the merge failed, or NULL. */
PK_API pk_error *pk_account_write(const pk_account *account, const pk_error *failure,
                                  pk_output *output);

#endif
