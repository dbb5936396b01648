#include "formats/instr/scan.h"

#include "base/parallel.h"

enum { RECORDS_PER_SLICE = 1024 };

struct slicing {
    struct instr_slice all;
    const struct instr_scan *scan;
};

static pk_error *pass_slice(const struct slicing *job, slice_visitor *visitor, size_t index,
                            unsigned worker)
{
    size_t first = index * RECORDS_PER_SLICE;
    struct instr_slice slice = {job->all.records + first,
                                MIN(job->all.count - first, RECORDS_PER_SLICE), job->all.texts,
                                NULL};
    return visitor ? visitor(job->scan->context, &slice, worker) : NULL;
}

static pk_error *visit_slice(void *context, size_t index, unsigned worker)
{
    const struct slicing *job = context;
    return pass_slice(job, job->scan->visit, index, worker);
}

static pk_error *deliver_slice(void *context, size_t index, unsigned worker)
{
    const struct slicing *job = context;
    return pass_slice(job, job->scan->in_order, index, worker);
}

pk_error *scan_records(const pk_env *env, struct instr_slice all, const struct instr_scan *scan)
{
    return parallel_pipeline(threads_if(scan->visit, env),
                             (all.count + RECORDS_PER_SLICE - 1) / RECORDS_PER_SLICE, visit_slice,
                             deliver_slice, &(struct slicing){all, scan});
}
