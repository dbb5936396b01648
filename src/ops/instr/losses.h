/* Telling the user of conflicts and overflows. */
#ifndef OPS_INSTR_LOSSES_H
#define OPS_INSTR_LOSSES_H

#include "ops/instr/combine.h"
#include "ops/instr/ledger.h"

/*
 * Passes the loss to the merge's events and warns of it. `advised` makes LLVM's hint appear once.
 */
MUST_USE pk_error *report_loss(const struct ledger *ledger, const struct loss *loss, bool *advised);

#endif
