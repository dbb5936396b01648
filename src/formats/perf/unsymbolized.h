/*
 * llvm-profgen's unsymbolized profiles. Each block is an optional "[CONTEXT]" line, a number of
 * "FIRST-LAST:COUNT" ranges and a number of "FROM->TO:COUNT" branches, with addresses in hex.
 */
#ifndef FORMATS_PERF_UNSYMBOLIZED_H
#define FORMATS_PERF_UNSYMBOLIZED_H

#include "base/buffer.h"

struct address_count {
    uint64_t from, to, count;
};

struct unsymbolized_visitor {
    /* Starts a block. The text is without brackets, and its data is NULL if there is none. */
    pk_error *(*on_context)(void *context, struct str text);
    pk_error *(*on_count)(void *context, bool is_branch, struct address_count count);
    void *context;
};

bool is_unsymbolized_profile(struct str start);
MUST_USE pk_error *unsymbolized_parse(struct str text, const struct unsymbolized_visitor *visitor);

/* Appends the ranges or the branches of a block. */
void unsymbolized_render(struct buffer *to, bool in_context, bool is_branch,
                         const struct address_count *counts, size_t count);

#endif
