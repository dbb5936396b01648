/*
 * The header of a perf.data file: where its records are, their layouts, and build ids.
 *
 *     header      "PERFILE2", its own size, the size of an event's entry,
 *                 (offset, size) of the events, of the records and of an unused table,
 *                 256 bits that say which features are present
 *     events      for each: perf_event_attr, and (offset, size) of the ids that its records have
 *     records     type:32, misc:16, size:16, body
 *     features    (offset, size) for each bit that is set, then the contents. Bit 2 is a list of
 *                 records with a path and its build id. Bit 24 says that more records are in the
 *                 files data.0, data.1 and so on.
 *
 * Numbers have 64 bits unless shown, and the byte order of the machine that recorded. Written to a
 * pipe, the header ends after its own size, and events and build ids come as records.
 *
 * The event's sample_type says which of these fields the body of a sample has:
 *
 *     identifier, ip, pid:32 tid:32, time, addr, id, stream id, cpu, period, counter values,
 *     n and n frames, size:32 and raw bytes, n [hardware index] and n branches (from, to, flags)
 *
 * With sample_id_all, each other record of the kernel's ends in a trailer with those among:
 *
 *     pid:32 tid:32, time, id, stream id, cpu, identifier
 *
 * A record of `perf record -z` holds a stretch of one zstd stream of further records. An AUXTRACE
 * record is followed by a hardware trace that its size does not include.
 */
#ifndef FORMATS_PERF_DATA_HEADER_H
#define FORMATS_PERF_DATA_HEADER_H

#include "base/cursor.h"
#include "base/input_file.h"
#include "base/names.h"
#include "base/u64_map.h"
#include "formats/perf/record_files.h"

/* What the records of one event hold. */
struct event_layout {
    uint64_t fields;        /* PERF_SAMPLE_* */
    uint64_t read_format;   /* PERF_FORMAT_* */
    uint64_t branch_filter; /* PERF_SAMPLE_BRANCH_* */
    uint64_t event;         /* see perf_event_key() */
    uint64_t period;        /* for samples that do not give theirs */
    bool has_trailer;       /* other records end in a sample's identifying fields */
    bool has_stacks, traces_branches;
};

/* {0} is empty. */
struct perf_data {
    struct record_files records;
    VEC(struct event_layout) layouts;
    bool defers_stacks; /* the kernel wrote call stacks apart from their samples */
    bool is_timed;      /* every record has a time; otherwise their order stands for it */

    struct u64_map layout_of_id;
    struct names paths;
    VEC(struct str) build_ids; /* for each path */
    struct arena arena;
};

MUST_USE pk_error *perf_data_read_header(struct perf_data *data, const struct input_file *infile);
void perf_data_free(struct perf_data *data);

/* A piped recording has records in place of a header. These take their bodies. */
MUST_USE pk_error *perf_data_add_piped_event(struct perf_data *data, struct cursor body);
MUST_USE pk_error *perf_data_add_build_id(struct perf_data *data, uint16_t misc,
                                          struct cursor body);

/* Empty if the header has none for this file. */
struct str perf_data_build_id(const struct perf_data *data, struct str path);

#endif
