#include "profdata/merge_account.h"

#include <string.h>

void merge_account_add_options(struct options *options, struct merge_account *account)
{
    OPTIONS_ADD(options,
                {.name = "max-skipped",
                 .text = &account->max_skipped,
                 .value_name = "N|N%",
                 .help = "Skip bad inputs, but fail beyond so many"},
                {.name = "report",
                 .text = &account->report,
                 .value_name = "FILE",
                 .help = "Write each input's fate, conflicts and overflows as JSON"},
                {.name = "json", .flag = &account->json, .help = "The same as --report=-"});
}

void merge_account_open(struct merge_account *account, struct merge_request *request)
{
    pk_account_options options = PK_OPTIONS(pk_account_options, .counts_only = !account->report,
                                            .strict = cli_is_strict(), .spell = cli_spell);
    if (account->max_skipped) {
        options.max_skipped = options_max_skipped(account->max_skipped, &options.max_is_percentage);
        options.has_max_skipped = true;
    }
    cli_check(pk_account_new(&options, &account->account));
    request->events = pk_account_events(account->account);
    if (account->report)
        account->output = cli_open_output(account->report);
}

void merge_account_close(struct merge_account *account, const struct merge_request *request,
                         pk_error *failure)
{
    if (!failure)
        failure = pk_account_check(account->account);
    if (!failure) {
        cli_check_strict();
        failure = pk_output_commit(request->output);
    }
    if (account->output) {
        cli_check(pk_account_write(account->account, failure, account->output));
        cli_check(pk_output_commit(account->output));
    }
    cli_check(failure);
    if (pk_account_skipped(account->account))
        cli_warn("skipped %zu of %zu inputs; their counts are not in the output",
                 pk_account_skipped(account->account), pk_account_inputs(account->account));
}
