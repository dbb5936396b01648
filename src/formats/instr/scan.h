/* Every format hands out its records in chunks, so that a listing need not hold them all. */
#ifndef FORMATS_INSTR_SCAN_H
#define FORMATS_INSTR_SCAN_H

#include "model/instr/profile.h"

/* Some consecutive records of a file. All of it is valid until the worker's next chunk. */
struct instr_chunk {
    const struct instr_record *records;
    size_t count;
    const struct str *texts; /* each record's `name` is an index into these */
    const uint64_t *keys;    /* as stored, unchecked; only of an indexed file */
};

typedef pk_error *chunk_visitor(void *context, const struct instr_chunk *chunk, unsigned worker);

struct instr_scan {
    /*
     * With this, the names go to the profile's dictionary, where each `name` is an id and `texts`
     * is not set, and what the records point to stays valid in the profile's arena. Without, call
     * targets, vtables and traces mean nothing, and half of the time is saved.
     */
    bool keeps;
    /*
     * `visit` runs on any worker, or is NULL; then `in_order` runs on the same one, in file order.
     */
    chunk_visitor *visit, *in_order;
    void *context;
};

/* Hands out records that are in memory. */
MUST_USE pk_error *scan_records(const pk_env *env, struct instr_chunk all,
                                const struct instr_scan *scan);

#endif
