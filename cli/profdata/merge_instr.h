/* `merge` for instrumentation and MemProf profiles. */
#ifndef CLI_PROFDATA_MERGE_INSTR_H
#define CLI_PROFDATA_MERGE_INSTR_H

#include "common/sample_options.h"
#include "profdata/correlate.h"
#include "profdata/merge.h"
#include "profdata/merge_memprof.h"

struct merge_instr_flags {
    pk_instr_merge_options merge;
    bool previous_version;
    const char *supplement_path;
    pk_supplement_options supplement;
    struct memprof_flags memprof;
    struct correlate_flags correlate;
};

void merge_instr_add_options(struct options *options, struct merge_instr_flags *flags);
pk_error *merge_instr(const struct merge_request *request, struct merge_instr_flags *flags,
                      const struct sample_reading_flags *reading);

#endif
