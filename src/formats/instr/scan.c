#include "formats/instr/scan.h"

#include "base/parallel.h"

enum { RECORDS_PER_CHUNK = 1024 };

struct chunking {
    struct instr_chunk all;
    const struct instr_scan *scan;
};

static pk_error *pass_chunk(const struct chunking *job, chunk_visitor *visitor, size_t index,
                            unsigned worker)
{
    size_t first = index * RECORDS_PER_CHUNK;
    struct instr_chunk chunk = {job->all.records + first,
                                MIN(job->all.count - first, RECORDS_PER_CHUNK), job->all.texts,
                                NULL};
    return visitor ? visitor(job->scan->context, &chunk, worker) : NULL;
}

static pk_error *visit_chunk(void *context, size_t index, unsigned worker)
{
    const struct chunking *job = context;
    return pass_chunk(job, job->scan->visit, index, worker);
}

static pk_error *deliver_chunk(void *context, size_t index, unsigned worker)
{
    const struct chunking *job = context;
    return pass_chunk(job, job->scan->in_order, index, worker);
}

pk_error *scan_records(const pk_env *env, struct instr_chunk all, const struct instr_scan *scan)
{
    return parallel_pipeline(threads_if(scan->visit, env),
                             (all.count + RECORDS_PER_CHUNK - 1) / RECORDS_PER_CHUNK, visit_chunk,
                             deliver_chunk, &(struct chunking){all, scan});
}
