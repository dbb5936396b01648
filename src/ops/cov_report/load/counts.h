/* Reading many profiles one by one, as fast as a merge reads them. */
#ifndef OPS_COV_REPORT_LOAD_COUNTS_H
#define OPS_COV_REPORT_LOAD_COUNTS_H

#include "base/per_worker.h"
#include "formats/instr/name_cache.h"
#include "ops/instr/layout_cache.h"

struct counts_worker {
    struct layout_user layouts;
    struct raw_reader reader;
    struct raw_runs runs;
    pk_instr_profile *scratch;
};

/* {0} is closed. It must not be moved while open. */
struct counts_reader {
    struct dictionary *dictionary;
    struct memory_budget memory;
    struct layout_cache layouts;
    struct name_cache names;
    PER_WORKER(struct counts_worker) workers;
};

/* For env's workers. counts_reader_close() is needed even if this fails. */
MUST_USE pk_error *counts_reader_open(const pk_env *env, struct counts_reader *reader);
void counts_reader_close(struct counts_reader *reader);

/* `key` is that of the function's name. */
typedef pk_error *counts_visitor(void *context, uint64_t key, const struct instr_record *record);

/* Visits the records of a profile that have a count. */
MUST_USE pk_error *read_counts(struct counts_reader *reader, unsigned worker, const char *path,
                               counts_visitor *visit, void *context);

#endif
