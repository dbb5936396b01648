#include "ops/instr/losses.h"

static const struct {
    const char *headline, *items, *outcome;
} conflicts[] = {
    [LOST_COUNTERS] = {"function basic block count change detected (counter mismatch)", "counters",
                       "its counts are left out"},
    [LOST_BITMAP] = {"function bitmap size change detected (bitmap size mismatch)", "bitmap bytes",
                     "its counters are added, but not its bitmap"},
    [SITES_DIFFER] = {"function value site count change detected (counter mismatch)", "value sites",
                      "its counters are added, but not its values"},
};

static pk_error *describe_conflict(const struct ledger *ledger, const struct loss *loss,
                                   const char *name)
{
    const char *kept_path = ledger->paths.items[origin_first_input(loss->kept)];
    const char *outcome = loss->kept_size && loss->other_size ? conflicts[loss->kind].outcome
                                                              : "all that either has is kept";
    pk_error *warning;
    if (loss->kept_size == loss->other_size)
        warning =
            error_new(PK_CONFLICT, "only one of this file and %s has real counts for it, so %s",
                      kept_path, outcome);
    else
        warning =
            error_new(PK_CONFLICT, "it has %u %s here and %u in %s, so %s%s", loss->other_size,
                      conflicts[loss->kind].items, loss->kept_size, kept_path, outcome,
                      loss->other.records > 1 ? " (here and in the later records like it)" : "");
    warning = error_remedy(error_headline(warning, "%s: %s", name, conflicts[loss->kind].headline),
                           "merge only the runs of one build");
    return error_in_file(warning, ledger->paths.items[origin_first_input(loss->other)]);
}

static pk_error *describe_overflow(const struct ledger *ledger, const struct loss *loss,
                                   const char *name)
{
    pk_error *warning =
        error_new(PK_OVERFLOW, "a sum stops at the largest count that a profile holds");
    warning = error_remedy(error_headline(warning, "%s: counter overflow", name),
                           "check the weights and the inputs");
    return error_in_file(warning, ledger->paths.items[loss->other.last_input]);
}

pk_error *report_loss(const struct ledger *ledger, const struct loss *loss, bool *advised)
{
    struct str text = dictionary_text(ledger->dictionary, loss->name);
    AUTO_FREE char *name = str_duplicate(text);
    TRY_ALLOC(name);
    if (loss->kind == REPEATED_SIZE) {
        /* Nothing is lost, but scripts take these words as a sign of a damaged run. */
        pk_error *repeat = error_new(PK_MALFORMED,
                                     "an input lists one memory-operation size of '%s' twice at a "
                                     "site, and the two are added",
                                     name);
        return warn(
            ledger->env,
            error_remedy(error_headline(repeat, "invalid profile created"),
                         "if threads share the counters, compile with -fprofile-update=atomic"));
    }
    pk_error *warning = loss->kind == SATURATED ? describe_overflow(ledger, loss, name)
                                                : describe_conflict(ledger, loss, name);
    if (!*advised && (loss->kind == LOST_COUNTERS || loss->kind == SITES_DIFFER)) {
        warning = error_sequel(
            warning,
            "Make sure that all profile data to be merged is generated from the same binary.");
        *advised = true;
    }
    return ledger_report_loss(ledger, loss->name, warning);
}
