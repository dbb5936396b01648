/*
 * The numbers in a perf.data file, under the names that Linux's perf_event.h and the perf tool give
 * them. They stand here so that recordings can be read on any system.
 */
#ifndef FORMATS_PERF_PERF_ABI_H
#define FORMATS_PERF_PERF_ABI_H

#include <stdint.h>

enum perf_record_type {
    PERF_RECORD_MMAP = 1,
    PERF_RECORD_LOST = 2,
    PERF_RECORD_COMM = 3,
    PERF_RECORD_FORK = 7,
    PERF_RECORD_SAMPLE = 9,
    PERF_RECORD_MMAP2 = 10,
    PERF_RECORD_LOST_SAMPLES = 13,
    PERF_RECORD_HEADER_ATTR = 64,
    PERF_RECORD_HEADER_TRACING_DATA = 66,
    PERF_RECORD_HEADER_BUILD_ID = 67,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
};

/* What these bits of a record's header mean depends on its type. */
enum perf_record_misc {
    PERF_RECORD_MISC_MMAP_DATA = 1 << 13,
    PERF_RECORD_MISC_COMM_EXEC = 1 << 13,
    PERF_RECORD_MISC_FORK_EXEC = 1 << 13,
    PERF_RECORD_MISC_MMAP_BUILD_ID = 1 << 14,
    PERF_RECORD_MISC_BUILD_ID_SIZE = 1 << 15,
    PERF_RECORD_MISC_LOST_SAMPLES_BPF = 1 << 15,
};

enum perf_sample_field {
    PERF_SAMPLE_IP = 1 << 0,
    PERF_SAMPLE_TID = 1 << 1,
    PERF_SAMPLE_TIME = 1 << 2,
    PERF_SAMPLE_ADDR = 1 << 3,
    PERF_SAMPLE_READ = 1 << 4,
    PERF_SAMPLE_CALLCHAIN = 1 << 5,
    PERF_SAMPLE_ID = 1 << 6,
    PERF_SAMPLE_CPU = 1 << 7,
    PERF_SAMPLE_PERIOD = 1 << 8,
    PERF_SAMPLE_STREAM_ID = 1 << 9,
    PERF_SAMPLE_RAW = 1 << 10,
    PERF_SAMPLE_BRANCH_STACK = 1 << 11,
    PERF_SAMPLE_IDENTIFIER = 1 << 16,
};

enum perf_read_field {
    PERF_FORMAT_TOTAL_TIME_ENABLED = 1 << 0,
    PERF_FORMAT_TOTAL_TIME_RUNNING = 1 << 1,
    PERF_FORMAT_ID = 1 << 2,
    PERF_FORMAT_GROUP = 1 << 3,
    PERF_FORMAT_LOST = 1 << 4,
};

enum perf_branch_flag {
    PERF_SAMPLE_BRANCH_ANY = 1 << 3,
    /* ANY_CALL, ANY_RETURN, IND_CALL, ABORT_TX; COND; IND_JUMP, CALL */
    PERF_SAMPLE_BRANCH_SOME_KINDS = 0xf << 4 | 1 << 10 | 3 << 12,
    PERF_SAMPLE_BRANCH_CALL_STACK = 1 << 11,
    PERF_SAMPLE_BRANCH_HW_INDEX = 1 << 17,
};

enum { PERF_TYPE_HARDWARE = 0, PERF_TYPE_SOFTWARE = 1, PERF_COUNT_SW_TASK_CLOCK = 1 };

/* The start of perf_event_attr. */
struct perf_attributes {
    uint32_t type, size;
    uint64_t config, period, sample_type, read_format, flags;
    uint64_t unused[3];
    uint64_t branch_sample_type;
};

enum { PERF_ATTR_SIZE_VER0 = 64 };

#define PERF_ATTR_FREQ (UINT64_C(1) << 10)
#define PERF_ATTR_SAMPLE_ID_ALL (UINT64_C(1) << 18)
#define PERF_ATTR_EXCLUDE_CALLCHAIN_USER (UINT64_C(1) << 22)
#define PERF_ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)

/* From here up, an entry of a call chain is no address. It says whose frames follow. */
#define PERF_CONTEXT_MAX ((uint64_t)-4095)

/* Samples with the same key have periods in the same unit. 0 stands for an unknown event. */
static inline uint64_t perf_event_key(uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_HARDWARE)
        config = (uint32_t)config; /* the upper half names a kind of core */
    if (type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_TASK_CLOCK)
        config = 0; /* nanoseconds, as cpu-clock has */
    return ((uint64_t)(type + 1) << 48) ^ config;
}

#endif
