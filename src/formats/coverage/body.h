/* Decoding the body of a function record. */
#ifndef FORMATS_COVERAGE_BODY_H
#define FORMATS_COVERAGE_BODY_H

#include "model/coverage/map.h"

/* A body whose paths have been looked up, so that it means the same in every program. */
struct encoded_body {
    const uint32_t *paths; /* of each scope */
    struct str rest;       /* expressions and regions */
    uint32_t scope_count;
};

typedef VEC(uint32_t) path_ids;

/*
 * Reads the start of a record, and puts unit_paths[i] for each path index i into `paths`. If the
 * start is damaged, the body has no scopes.
 */
MUST_USE pk_error *body_split(struct str bytes, const uint32_t *unit_paths, size_t unit_path_count,
                              path_ids *paths, struct encoded_body *body);
/* Whether the function's first region has the constant 0 for its count. */
bool body_is_never_entered(const struct encoded_body *body);

/* What a thread reuses from body to body. {0} is empty. */
struct body_decoder {
    VEC(struct cov_region) regions;
    VEC(struct cov_branch) branches;
    VEC(struct cov_step) steps;
    VEC(struct expression) expressions;
    VEC(uint32_t) stack;
    VEC(struct scope_link) links;
    VEC(struct mcdc_event) events;
};

void body_decoder_free(struct body_decoder *decoder);

/* Sets either *body, or *fault to a static text that says what is wrong. Fails only on memory. */
MUST_USE pk_error *body_decode(struct body_decoder *decoder, const struct encoded_body *encoded,
                               struct arena *arena, const struct cov_body **body,
                               const char **fault);

#endif
