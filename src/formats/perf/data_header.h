/* The header of a perf.data file: where its records are, their layouts, and build ids. */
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
    bool has_trailer;       /* other records end in a sample's identifying fields */
    bool has_stacks, traces_branches;
};

/* {0} is empty. */
struct perf_data {
    struct record_files records;
    VEC(struct event_layout) layouts;
    bool layouts_differ;
    bool is_timed; /* every record has a time; otherwise their order stands for it */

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
