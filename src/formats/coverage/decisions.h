/* Giving each MC/DC decision of a body its conditions, which the mapping only lists near it. */
#ifndef FORMATS_COVERAGE_DECISIONS_H
#define FORMATS_COVERAGE_DECISIONS_H

#include "model/coverage/map.h"

/* A decision or a condition, as the record has it. */
struct mcdc_event {
    cov_place start, end;
    uint32_t scope;
    uint32_t branch; /* NO_INDEX for a decision */
    uint32_t numbers[3];
};

/* Sets the decisions of a body that is complete otherwise. The events are in the record's order. */
MUST_USE pk_error *assemble_decisions(const struct mcdc_event *events, size_t count,
                                      struct arena *arena, struct cov_body *body);

#endif
